#pragma once

// Queues, and the messages that go into them.

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/codec.hpp>
#include <weir/error.hpp>
#include <weir/time.hpp>

namespace weir {

namespace queue {
struct Draft;
}

using MessageAttributes = std::map<std::string, std::string, std::less<>>;

struct EnqueueOptions {
  /// Counted on the store's clock.
  Duration delay = Duration::zero();
  /// In place of `delay`. A time that has passed means now.
  std::optional<Time> due = {};
  /// From 0, which is served first, to 9.
  int priority = 5;
  /// The messages of one group are in flight one at a time, in the order of their enqueueing.
  std::string group = {};
  /// What the queue's per-key limit and breaker count the message under, such as its tenant.
  std::string key = {};
  /// While an earlier message holds this key, nothing is added. It does so until it is done, dead or deleted.
  std::string deduplicate = {};
  /// Makes the message hold that key for exactly this long instead.
  std::optional<Duration> window = {};
  /// Makes the message hold that key while it is delayed, when a duplicate replaces it and restarts the
  /// delay.
  bool debounce = false;
  /// In place of the consumer's `retry.attempts`.
  std::optional<int> max_deliveries = {};
  MessageAttributes attributes = {};
};

/// An encoded message with its options. If they are not valid, enqueueing it fails.
class Envelope {
 public:
  explicit Envelope(std::optional<std::string> payload, const EnqueueOptions& options = {});

  const queue::Draft& draft() const { return *draft_; }

 private:
  std::shared_ptr<const queue::Draft> draft_;
};

/// The name of a queue, and the type of its payloads. It owns nothing, and a queue exists once it is used.
template <class T>
class Queue {
 public:
  explicit Queue(std::string name) : name_{std::move(name)} {}

  const std::string& name() const { return name_; }
  Envelope message(const T& payload, const EnqueueOptions& options = {}) const {
    return Envelope{Codec<T>::encode(payload), options};
  }

 private:
  std::string name_;
};

/// What became of an enqueue.
struct Enqueued {
  /// The message's, or that of the earlier one whose duplicate it is.
  std::string id = {};
  bool duplicate = false;
  /// In a batch: what enqueueing this message alone would have failed with.
  std::exception_ptr error = nullptr;
};

/// The queue is at its `max_depth`. Nothing was stored.
struct QueueFull : Error {
  using Error::Error;
};

/// The store did not answer by the deadline. If it has the message, then under this id.
struct EnqueueUnknown : OutcomeUnknown {
  EnqueueUnknown(const std::string& cause, std::string message_id)
      : OutcomeUnknown{"message " + message_id + " may or may not have been enqueued: " + cause},
        id{std::move(message_id)} {}
  std::string id;
};

namespace detail {

/// An enqueue as an encoded entry of an outbox. Throws InvalidArgument for one that is not valid.
std::string outgoing_enqueue(const std::string& queue, const Envelope& message);

}  // namespace detail
}  // namespace weir
