#pragma once

// What an operator can see and do of a queue.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/future.hpp>
#include <weir/limits.hpp>
#include <weir/queue.hpp>

namespace weir {

struct Services;

/// At most `count` in any time of length `per`.
struct Rate {
  int count = 1;
  Duration per = std::chrono::seconds{1};
};

/// Holds back a key's messages after `failures` in a row. After `open_for` one goes, and closes it or not.
struct KeyBreaker {
  int failures = 5;
  Duration open_for = std::chrono::seconds{30};
};

/// These are stored with the queue, and bind every process. What is unset has no limit.
struct QueueSettings {
  /// The bytes of a message's payload and attributes.
  std::size_t max_size = limits::message_size.most;
  /// Messages that are delayed, ready or in flight. One more is refused with QueueFull.
  std::optional<int> max_depth = {};
  std::optional<int> max_in_flight = {};
  /// Of deliveries, the repeated ones included.
  std::optional<Rate> rate = {};
  std::optional<int> max_in_flight_per_key = {};
  std::optional<KeyBreaker> key_breaker = {};
  /// How long dead messages are kept. Consumers delete those that are older.
  Duration keep_dead = forever;
};

enum class MessageState { delayed, ready, in_flight, dead };
std::string_view to_string(MessageState state);

struct MessageInfo {
  std::string id = {};
  MessageState state = MessageState::ready;
  /// When it is due if it is delayed, when its lease ends if it is in flight, else when it entered its state.
  Time time = {};
  /// Whether it waits for an earlier message of its group, or for its key's limit or breaker.
  bool held_back = false;
  std::optional<std::string> payload = {};
  MessageAttributes attributes = {};
  /// A listing leaves out a payload and attributes that are large, and `peek` gives them.
  bool abridged = false;
  int priority = 5;
  std::string group = {};
  std::string key = {};
  Time enqueued = {};
  int deliveries = 0;
  std::string last_error = {};
};

struct MessagePage {
  std::vector<MessageInfo> messages = {};
  /// Gives the next page to `list`. Empty on the last.
  std::string next = {};
};

/// A queue as of one moment.
struct QueueStats {
  std::uint64_t ready = 0;
  std::uint64_t delayed = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t dead = 0;
  /// Those of the ready and delayed that wait for their group or their key.
  std::uint64_t held_back = 0;
  Duration oldest_ready_age = Duration::zero();

  // Totals since the queue was first used.
  std::uint64_t acknowledged = 0;
  std::uint64_t failures = 0;
  std::uint64_t expiries = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t deaths = 0;

  bool paused = false;
  std::optional<Time> suspended_until = {};
  QueueSettings settings = {};

  std::uint64_t depth() const { return ready + delayed + in_flight; }
};

/// One queue, through the store alone. Safe to copy and to use from any thread.
class QueueHandle {
 public:
  /// Throws InvalidArgument for an empty or overlong name.
  QueueHandle(std::shared_ptr<Services> services, std::string name);

  const std::string& name() const { return name_; }

  /// As in Client.
  Future<Enqueued> enqueue(Envelope message) const;
  Future<std::vector<Enqueued>> enqueue_all(std::vector<Envelope> messages) const;

  Future<QueueStats> stats() const;
  /// Ready and delayed messages come by priority and then by time, and those that are held back last.
  Future<MessagePage> list(MessageState state, std::size_t limit = 50, std::string page = {}) const;
  /// Fails with NotFound if the message is done, was deleted or never was.
  Future<MessageInfo> peek(std::string id) const;
  /// Set once nothing is ready, delayed or in flight. It has no deadline.
  Future<void> drained() const;

  /// Replaces all the settings. Fails with InvalidArgument.
  Future<void> configure(const QueueSettings& settings) const;
  /// Changes some of them, as they are at that moment. `change` may be called again, and must not block.
  Future<void> reconfigure(std::function<void(QueueSettings&)> change) const;
  /// Stops new deliveries everywhere. Enqueues and handlers carry on.
  Future<void> pause() const;
  /// Does so for a time.
  Future<void> suspend(Duration duration) const;
  /// Ends a pause and a suspension.
  Future<void> resume() const;

  // These answer with the number of messages that they changed. Each message is changed atomically.

  /// Makes those of the messages that are dead ready again, with all their deliveries to come. With a rate,
  /// they come due one after another.
  Future<std::size_t> redrive(std::vector<std::string> ids, std::optional<Rate> rate = {}) const;
  /// Those that are dead now.
  Future<std::size_t> redrive_all(std::optional<Rate> rate = {}) const;
  /// Deletes messages. The handler of one in flight is told to stop, and the message goes when that has
  /// ended.
  Future<std::size_t> remove(std::vector<std::string> ids) const;
  /// Deletes those that are in this state now.
  Future<std::size_t> purge(MessageState state) const;

 private:
  std::shared_ptr<Services> services_;
  std::string name_;
};

}  // namespace weir
