#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/flow_decision.hpp>
#include <weir/flow_names.hpp>
#include <weir/flow_status.hpp>
#include <weir/future.hpp>
#include <weir/status.hpp>

namespace weir {

struct Services;

/// Whether an id whose run has closed, and is still kept, can be started again.
enum class Reuse { never, after_any_end, unless_completed };

/// Attributes and messages that a run has from its start.
class InitialState {
 public:
  struct Entry {
    Key key;
    std::string value;
    bool indexed = false;
  };

  template <class T>
  InitialState& set(const Attribute<T>& attribute, const std::type_identity_t<T>& value) {
    attributes.push_back({attribute.key(), Codec<T>::encode(value), attribute.indexed()});
    return *this;
  }
  template <class T>
  InitialState& publish(const Channel<T>& channel, const std::type_identity_t<T>& message) {
    messages.push_back({channel.key(), Codec<T>::encode(message)});
    return *this;
  }

  std::vector<Entry> attributes;
  std::vector<Entry> messages;
};

struct StartOptions {
  Duration delay = {};
  Reuse reuse = Reuse::never;
  /// A start with the request id of the id's latest run is a repeat, and gets the first answer.
  std::string request_id = {};
  InitialState initial = {};
};

struct CallOptions {
  /// For a day, a call on the same run with the same request id is a repeat, and gets the first answer.
  std::string request_id = {};
};

struct Started {
  std::string run_id = {};
  /// False if the id had a run already, which `run_id` then names.
  bool is_new = true;
};

/// A flow's latest run, by the names of its type and id, with encoded values. It needs only the store, so its
/// calls are acknowledged whether or not a host is up. Safe to copy and to use from any thread.
///
/// A future fails with NotFound if the id has no run, and with WrongState if the call needs an open one. A
/// wait fails with TimedOut after its limit, which does not affect the run.
class AnyFlow {
 public:
  /// Throws InvalidArgument for a name that is empty or too long.
  AnyFlow(std::shared_ptr<Services> services, std::string type, std::string id);

  const std::string& type() const { return type_; }
  const std::string& id() const { return id_; }

  Future<Started> start(std::string input, const StartOptions& options = {}) const;
  Future<void> publish(const Key& channel, std::string message, const CallOptions& options = {}) const;
  /// Publishes to the open run or, in the same step, to one that it starts.
  Future<Started> publish_or_start(const Key& channel, std::string message, std::string input,
                                   const StartOptions& options = {}) const;
  /// Needs a host. Fails with RpcFailed, or with OutcomeUnknown at the deadline.
  Future<std::string> call(const std::string& rpc, std::string request,
                           const CallOptions& options = {}) const;

  // These answer once the request is committed.

  /// Stops the live executions and sub-flows, runs the abort step, and ends the run.
  Future<void> cancel() const;
  /// Ends the run at once, without the abort step.
  Future<void> terminate() const;
  /// Lets running attempts finish, and starts none. Messages and timers accumulate.
  Future<void> pause() const;
  Future<void> resume() const;
  /// Reopens a failed run that was not compensated, from the executions that failed or were cut off.
  Future<void> retry() const;
  /// Fires a timer of a waiting execution, or of each if `execution_id` is empty; without an index, every
  /// timer.
  Future<void> fire_timer(std::string execution_id = {}, std::optional<std::size_t> index = {}) const;

  Future<FlowOutcome> outcome(Duration limit = forever) const;
  /// Waits until `count` executions of the step have returned a decision other than `fail`. WrongState if the
  /// run closes first.
  Future<void> wait_for_step(std::string step, std::size_t count = 1, Duration limit = forever) const;
  /// Waits until the attribute has this value. One that it has only for an instant can be missed.
  Future<void> wait_for_attribute(const Key& attribute, std::string value, Duration limit = forever) const;

  Future<FlowStatus> status() const;
  /// The latest entries, oldest first. `task` is the step execution's id.
  Future<std::vector<HistoryEntry>> history() const;
  Future<std::optional<std::string>> get(const Key& attribute) const;
  Future<std::vector<Pending<std::string>>> pending(const Key& channel, std::size_t limit = 1000) const;
  /// The entries after a position. If there are none, it waits for some, or for the run to close.
  Future<StreamPage<std::string>> read(const std::string& stream, StreamPosition after = {},
                                       Duration limit = forever) const;

 private:
  std::shared_ptr<Services> services_;
  std::string type_;
  std::string id_;
};

/// AnyFlow with the flow's types.
template <class In, class Out>
class FlowHandle : public AnyFlow {
  template <class T>
  using Same = std::type_identity_t<T>;

 public:
  using AnyFlow::AnyFlow;

  Future<Started> start(const In& input = {}, const StartOptions& options = {}) const {
    return AnyFlow::start(Codec<In>::encode(input), options);
  }

  template <class T>
  Future<void> publish(const Channel<T>& channel, const Same<T>& message,
                       const CallOptions& options = {}) const {
    return AnyFlow::publish(channel, Codec<T>::encode(message), options);
  }

  template <class T>
  Future<Started> publish_or_start(const Channel<T>& channel, const Same<T>& message, const In& input,
                                   const StartOptions& options = {}) const {
    return AnyFlow::publish_or_start(channel, Codec<T>::encode(message), Codec<In>::encode(input), options);
  }

  template <class Request, class Response>
  Future<Response> call(const Rpc<Request, Response>& rpc, const Same<Request>& request = {},
                        const CallOptions& options = {}) const {
    return AnyFlow::call(rpc.name, Codec<Request>::encode(request), options).then(Codec<Response>::decode);
  }

  /// The last output. Fails with RunFailed if the run ends otherwise.
  Future<Out> result(Duration limit = forever) const {
    return outcome(limit).then([](const FlowOutcome& ended) { return Codec<Out>::decode(ended.result()); });
  }

  template <class StepIn>
  Future<void> wait_for(const StepName<StepIn>& step, std::size_t count = 1, Duration limit = forever) const {
    return wait_for_step(step.name, count, limit);
  }

  template <class T>
  Future<void> wait_for(const Attribute<T>& attribute, const Same<T>& value, Duration limit = forever) const {
    return wait_for_attribute(attribute, Codec<T>::encode(value), limit);
  }

  template <class T>
  Future<std::optional<T>> get(const Attribute<T>& attribute) const {
    return AnyFlow::get(attribute).then(detail::decode_optional<T>);
  }

  template <class T>
  Future<std::vector<Pending<T>>> pending(const Channel<T>& channel, std::size_t limit = 1000) const {
    return AnyFlow::pending(channel, limit).then([](const std::vector<Pending<std::string>>& encoded) {
      std::vector<Pending<T>> messages;
      messages.reserve(encoded.size());
      for (const auto& [id, bytes] : encoded) messages.push_back({id, Codec<T>::decode(bytes)});
      return messages;
    });
  }

  template <class T>
  Future<StreamPage<T>> read(const FlowStream<T>& stream, StreamPosition after = {},
                             Duration limit = forever) const {
    return AnyFlow::read(stream.name, after, limit).then([](const StreamPage<std::string>& encoded) {
      StreamPage<T> page{.next = encoded.next};
      for (const std::string& bytes : encoded.values) page.values.push_back(Codec<T>::decode(bytes));
      return page;
    });
  }
};

}  // namespace weir
