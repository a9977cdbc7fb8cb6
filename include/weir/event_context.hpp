#pragma once

#include <any>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/flow.hpp>
#include <weir/progress.hpp>
#include <weir/queue.hpp>

namespace weir {

namespace processor {
class Batch;
}

/// What one call of a processor's handler can know and do. Copies may be used from any thread. Once the
/// handler has returned, they still give the facts in the first group, and everything else throws WrongState.
///
/// Writes are staged, and later events read them. They commit together with the segment's token, exactly
/// once, and not at all if the handler throws. They need the default progress strategy.
class EventContext {
  template <class T>
  using Same = std::type_identity_t<T>;

 public:
  EventContext(const EventContext&) = default;
  EventContext& operator=(const EventContext&) = default;

  /// The sequencing key, which is the event's own unless the processor's options say otherwise.
  const std::string& key() const { return key_; }
  Token token() const { return token_; }
  /// When the event was appended, on the store's clock.
  Time time() const { return time_; }
  Segment segment() const { return segment_; }
  /// Whether the processor had passed this event before a reset.
  bool is_replay() const { return replay_; }
  /// The same whenever this event is handled again, unless the processor's state has been cleared since.
  std::string idempotency_key() const;

  /// The event as it is stored, with its own key and its metadata.
  Event<std::string> event() const;
  /// In a replay: what the reset was given.
  std::optional<std::string> reset_context() const;
  /// The token of the batch's last event. A batch in which this is asked for is never cut short, so a handler
  /// may gather events and flush there.
  Token batch_end() const;

  // Keyed state, which clients can read. An event reaches the entries of its own sequencing key, and naming
  // another throws InvalidArgument. The first read that misses memory fetches for the whole batch.

  template <class T>
  std::optional<T> get(const AttributeMap<T>& map, std::string_view key) const {
    const std::optional<std::string> bytes = read(map.name(), key);
    if (!bytes) return std::nullopt;
    return detail::decode_stored<T>(*bytes, "the keyed state", map.name());
  }
  template <class T>
  void set(const AttributeMap<T>& map, std::string_view key, const Same<T>& value) const {
    write(map.name(), key, Codec<T>::encode(value));
  }
  template <class T>
  void erase(const AttributeMap<T>& map, std::string_view key) const {
    write(map.name(), key, std::nullopt);
  }

  // Effects on other work. They are delivered in order after the commit. A refusal shows in the status.

  template <class T>
  void append(const Log<T>& log, std::string_view key, const Same<T>& value,
              const EventMetadata& metadata = {}) const {
    post(detail::outgoing_append(log.name(), key, Codec<T>::encode(value), metadata));
  }
  template <class T>
  void enqueue(const Queue<T>& queue, const Same<T>& payload, const EnqueueOptions& options = {}) const {
    post(detail::outgoing_enqueue(queue.name(), queue.message(payload, options)));
  }
  template <class In, class Out>
  void start(const Flow<In, Out>& flow, const std::string& id, const Same<In>& input) const {
    start_flow(flow.name(), id, Codec<In>::encode(input));
  }

  // Progress.

  /// What the strategy gave for this batch. Throws WrongState unless that is a `Handle`.
  template <class Handle>
  Handle checkpoint_handle() const {
    const std::any given = any_checkpoint_handle();
    if (const auto* handle = std::any_cast<Handle>(&given)) return *handle;
    throw WrongState{"the processor's progress strategy gives no checkpoint handle of this type"};
  }
  /// Under `progress::deferred`: the event is not finished until the result is.
  Deferral defer() const { return checkpoint_handle<DeferredProgress>().defer(token_); }

  // Stopping. The token is raised at a shutdown, at the batch's timeout and when the claim is in doubt. A
  // handler that has looked at it, and returns after it was raised, is not taken to have finished unless it
  // says so.

  std::stop_token stop_token() const;
  bool stop_requested() const { return stop_token().stop_requested(); }
  /// Says that the handler has done all of its work, and is about to return.
  void finish() const;

 private:
  friend class processor::Batch;
  EventContext(std::shared_ptr<processor::Batch> batch, Segment segment)
      : batch_{std::move(batch)}, segment_{segment} {}

  std::optional<std::string> read(const std::string& map, std::string_view key) const;
  void write(const std::string& map, std::string_view key, std::optional<std::string> value) const;
  void post(const std::string& outgoing) const;
  void start_flow(const std::string& type, const std::string& id, std::string input) const;
  std::any any_checkpoint_handle() const;

  std::shared_ptr<processor::Batch> batch_;
  Segment segment_;
  std::string key_;
  Token token_;
  Time time_;
  bool replay_ = false;
};

}  // namespace weir
