#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/detail/invocation.hpp>
#include <weir/event_log.hpp>
#include <weir/flow_decision.hpp>
#include <weir/flow_names.hpp>
#include <weir/queue.hpp>

namespace weir {

template <class In, class Out>
class Flow;

/// What one call of a flow's handler can know and do. Copies may be used from any thread until the handler
/// has returned; after that every method throws Error.
///
/// Writes are staged, and the handler reads its own. They commit together with what it returns, and not at
/// all if it fails, times out or is cancelled. A read of something that is not in memory waits for the store.
class Context {
  template <class T>
  using Same = std::type_identity_t<T>;

 public:
  explicit Context(std::shared_ptr<detail::Invocation> invocation) : call_{std::move(invocation)} {}

  std::string flow_id() const { return call_->info().flow_id; }
  std::string run_id() const { return call_->info().run_id; }
  Time flow_started() const { return call_->info().flow_started; }
  /// The step's name and a count, as in "ship-1". Empty in an RPC.
  std::string execution_id() const { return call_->info().execution_id; }
  /// The id of the execution that scheduled this one, or empty.
  std::string scheduled_by() const { return call_->info().scheduled_by; }
  /// From 1, for this method. An attempt that a crash cut off has used its number.
  int attempt() const { return call_->info().attempt; }
  Time first_attempt() const { return call_->info().first_attempt; }
  /// The same in every attempt of this method of this execution, and in no other.
  std::string idempotency_key() const { return call_->info().idempotency_key; }

  // Attributes. If a handler reads one and writes it while another changes it, the handler is run again.

  template <class T>
  std::optional<T> get(const Attribute<T>& attribute) const {
    return decoded<T>(call_->get(attribute.key()), "attribute", attribute.key().name);
  }
  template <class T>
  void set(const Attribute<T>& attribute, const Same<T>& value) const {
    call_->set(attribute.key(), Value::of(value), attribute.indexed());
  }
  template <class T>
  void erase(const Attribute<T>& attribute) const {
    call_->set(attribute.key(), std::nullopt, attribute.indexed());
  }
  /// Sets it to `function(std::optional<T>)`. If another handler changes it meanwhile, only the function is
  /// called again, which may be after this handler has returned: let it capture by value.
  template <class T, class Function>
  void update(const Attribute<T>& attribute, Function function) const {
    auto updater = [function = std::move(function),
                    name = attribute.key().name](const std::optional<std::string>& bytes) {
      return Codec<T>::encode(function(decoded<T>(bytes, "attribute", name)));
    };
    call_->update(attribute.key(), std::move(updater), value_type<T>(), attribute.indexed());
  }

  template <class T>
  std::optional<T> get(const AttributeMap<T>& map, std::string instance) const {
    return get(map[std::move(instance)]);
  }
  template <class T>
  void set(const AttributeMap<T>& map, std::string instance, const Same<T>& value) const {
    set(map[std::move(instance)], value);
  }
  template <class T>
  void erase(const AttributeMap<T>& map, std::string instance) const {
    erase(map[std::move(instance)]);
  }
  /// In order of their bytes.
  template <class T>
  std::vector<std::string> instances(const AttributeMap<T>& map) const {
    return call_->instances(map.name());
  }

  // Channels.

  template <class T>
  void publish(const Channel<T>& channel, const Same<T>& message) const {
    call_->publish(channel.key(), Value::of(message));
  }
  template <class T>
  std::size_t size(const Channel<T>& channel) const {
    return call_->size(channel.key());
  }
  /// The oldest messages that no wait has taken. They stay in the channel.
  template <class T>
  std::vector<Pending<T>> pending(const Channel<T>& channel,
                                  std::size_t limit = std::numeric_limits<std::size_t>::max()) const {
    std::vector<Pending<T>> messages;
    for (const auto& [id, bytes] : call_->pending(channel.key(), limit)) {
      messages.push_back({id, detail::decode_stored<T>(bytes, "a message of channel", channel.key().name)});
    }
    return messages;
  }
  /// For RPCs alone. If the message is no longer pending at the commit, the RPC fails.
  template <class T>
  void remove_message(const Channel<T>& channel, std::uint64_t id) const {
    call_->remove_message(channel.key(), id);
  }

  // What met the wait, for execute. Timers and sub-flows are each counted from 0, as the wait names them.

  bool timer_fired() const { return call_->timer_fired(std::nullopt); }
  bool timer_fired(std::size_t index) const { return call_->timer_fired(index); }
  /// The messages that the wait took from the channel.
  template <class T>
  std::vector<T> received(const Channel<T>& channel) const {
    std::vector<T> messages;
    for (const std::string& bytes : call_->received(channel.key())) {
      messages.push_back(detail::decode_stored<T>(bytes, "a message of channel", channel.key().name));
    }
    return messages;
  }
  /// With its last output alone. Nothing if it has not ended.
  std::optional<FlowOutcome> sub_flow_outcome(std::size_t index = 0) const {
    return call_->sub_flow_outcome(index);
  }
  /// Throws RunFailed if it did not complete, and WrongState if it has not ended.
  template <class In, class Out>
  Out sub_flow_result(const Flow<In, Out>& flow, std::size_t index = 0) const {
    const std::optional<FlowOutcome> outcome = sub_flow_outcome(index);
    if (!outcome) throw WrongState{"the sub-flow has not ended"};
    return detail::decode_stored<Out>(outcome->result(), "the result of sub-flow", flow.name());
  }

  /// Passes a value from wait-for to execute of the same execution.
  template <class T>
  void set_local(const std::string& key, const T& value) const {
    call_->set_local(key, Value::of(value).bytes);
  }
  template <class T>
  std::optional<T> local(const std::string& key) const {
    return decoded<T>(call_->local(key), "local", key);
  }

  /// Adds an entry to the run's history.
  template <class T = Nothing>
  void record(const std::string& event, const T& payload = {}) const {
    call_->record(event, Value::of(payload));
  }

  // Failure.

  /// Whether wait-for used up its attempts, and the step proceeds.
  bool wait_for_failed() const { return call_->info().wait_for_failed; }
  /// The final error of wait-for in that case, and otherwise that of the step that this one recovers.
  std::optional<Failure> recovery_error() const { return call_->info().recovery_error; }
  /// In the abort step and those that follow it: the end that the run is coming to.
  std::optional<FlowOutcome> aborting() const { return call_->info().aborting; }
  /// In a flow with an abort step: the executions that began before the abort, oldest first.
  std::vector<BegunExecution> begun_executions() const { return call_->begun_executions(); }

  // Progress. These are not staged, and are errors in an RPC.

  /// Shows that the attempt is alive, and offers the value to later ones. It is best effort, and does not
  /// wait.
  template <class T>
  void heartbeat(const T& value) const {
    call_->heartbeat(Value::of(value).bytes, false);
  }
  /// Clears the value.
  void heartbeat() const { call_->heartbeat(std::nullopt, false); }
  /// A heartbeat that returns once its value is durable. Throws Stopped if the attempt is stopped first.
  template <class T>
  void checkpoint(const T& value) const {
    call_->heartbeat(Value::of(value).bytes, true);
  }
  /// The value that an earlier attempt of this method left.
  template <class T>
  std::optional<T> last_heartbeat() const {
    return decoded<T>(call_->heartbeat_value(), "the heartbeat of", execution_id());
  }
  /// Counts as a heartbeat that keeps the value.
  template <class T>
  void write(const FlowStream<T>& stream, const Same<T>& value) const {
    call_->write(stream.name, Value::of(value));
  }

  // Stopping. What a handler returns after its token was raised is discarded.

  std::stop_token stop_token() const { return call_->stop_token(); }
  bool stop_requested() const { return stop_reason() != StopReason::none; }
  StopReason stop_reason() const { return call_->stop_reason(); }
  /// Holds the thread, and throws Stopped as soon as the token is raised. For a long wait, use a timer.
  void sleep_for(Duration duration) const { call_->sleep_for(duration); }

  // Effects on other flows. Each happens exactly once if this handler commits; a refusal goes in the history.

  template <class In, class Out>
  void start(const Flow<In, Out>& flow, const std::string& id, const Same<In>& input) const {
    call_->start_flow(flow.name(), id, Codec<In>::encode(input));
  }
  template <class In, class Out, class T>
  void publish(const Flow<In, Out>& flow, const std::string& id, const Channel<T>& channel,
               const Same<T>& message) const {
    call_->publish_to(flow.name(), id, channel.key(), Codec<T>::encode(message));
  }

  /// Happens exactly once if this handler commits, whatever the queue's own limits on depth and size.
  template <class T>
  void enqueue(const Queue<T>& queue, const Same<T>& payload, const EnqueueOptions& options = {}) const {
    call_->post(detail::outgoing_enqueue(queue.name(), queue.message(payload, options)));
  }

  /// Happens exactly once if this handler commits.
  template <class T>
  void append(const Log<T>& log, std::string_view key, const Same<T>& value,
              const EventMetadata& metadata = {}) const {
    call_->post(detail::outgoing_append(log.name(), key, Codec<T>::encode(value), metadata));
  }

  // For RPCs, which return no decision.

  template <class In>
  void start_step(const StepName<In>& step, const Same<In>& input = {}) const {
    call_->steer(go_to(step, input));
  }
  template <class In>
  void cancel_step(const StepName<In>& step) const {
    call_->steer(dead_end().cancelling(step));
  }

 private:
  template <class T>
  static std::optional<T> decoded(const std::optional<std::string>& bytes, std::string_view what,
                                  std::string_view name) {
    if (!bytes) return std::nullopt;
    return detail::decode_stored<T>(*bytes, what, name);
  }

  std::shared_ptr<detail::Invocation> call_;
};

}  // namespace weir
