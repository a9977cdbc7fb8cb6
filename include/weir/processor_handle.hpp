#pragma once

// Reading and steering a processor through the store, from any process.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/flow_names.hpp>
#include <weir/future.hpp>
#include <weir/segment.hpp>

namespace weir {

struct Services;

struct SegmentStatus {
  Segment segment = {};
  /// Empty if nobody holds its claim.
  std::string owner = {};
  Token stored = {};
  /// The events of all keys after the stored token, and the age of the oldest.
  std::uint64_t lag = 0;
  Duration lag_age = {};
  /// While it replays: the last event that is flagged.
  std::optional<Token> replay_until = {};
  /// Failures in a row, the last one's cause, and when it may be claimed again.
  std::uint32_t failures = 0;
  std::string error = {};
  std::optional<Time> retry_at = {};
  /// Its dead letters.
  std::size_t parked = 0;
};

struct ProcessorStatus {
  std::string name = {};
  std::string log = {};
  Token end = {};
  /// The processes that run it, by the names under which they hold claims.
  std::vector<std::string> instances = {};
  /// In order of id.
  std::vector<SegmentStatus> segments = {};
  /// Splits and merges that have been asked for, and are not done yet.
  std::size_t pending_changes = 0;
  /// The handlers' effects that their receivers refused, such as a start of a flow under an id that is taken.
  std::uint64_t refusals = 0;
  std::string last_refusal = {};
};

/// An event that was set aside.
struct EventLetter {
  Event<std::string> event = {};
  /// Its sequencing key.
  std::string key = {};
  /// Nothing if it was only parked behind an earlier letter.
  std::optional<std::string> cause = {};
  Time parked = {};
  Time last_tried = {};
  /// For the processor's `letter_policy` to fill.
  EventMetadata diagnostics = {};
};

struct ResetOptions {
  LogStart to = {};
  /// Goes to the reset hook, and to the handler with each replayed event.
  std::optional<std::string> context = {};
  /// With neither, the keyed state is cleared if the handler will see every event again: from the beginning
  /// of a log that was never trimmed. Any other reset that goes back is then refused if there is some.
  bool keep_state = false;
  bool clear_state = false;
};

inline constexpr Duration default_release_ban = std::chrono::seconds{10};

/// A processor by name. Safe to copy and to use from any thread. Futures fail as a Client's do, and with
/// NotFound if no such processor has been started.
class AnyProcessor {
 public:
  /// Throws InvalidArgument for an empty or overlong name.
  AnyProcessor(std::shared_ptr<Services> services, std::string name);
  virtual ~AnyProcessor() = default;

  const std::string& name() const { return name_; }

  Future<ProcessorStatus> status() const;

  /// Set once every segment, whoever holds it, has stored a token that covers the events that the log has
  /// now, and the effects have been delivered. It has no deadline.
  virtual Future<void> caught_up() const;

  /// The keyed state as last committed.
  template <class T>
  Future<std::optional<T>> get(const AttributeMap<T>& map, std::string key) const {
    return read(map.name(), std::move(key)).then(detail::decode_optional<T>);
  }
  /// Up to `limit` entries, of the keys after `after` in order of their bytes.
  template <class T>
  Future<std::map<std::string, T>> entries(const AttributeMap<T>& map, std::string after = {},
                                           std::size_t limit = 1000) const {
    return read_page(map.name(), std::move(after), limit).then([](const Entries& page) {
      std::map<std::string, T> decoded;
      for (const auto& [key, bytes] : page) decoded.emplace_hint(decoded.end(), key, Codec<T>::decode(bytes));
      return decoded;
    });
  }

  // Each of these three stores a request, for which the holders give their claims up. The answer is true once
  // it is done. It is false if it still waits at the deadline, or for an instance to bring the lagging half
  // of a merge level; it then stands. They fail with WrongState if it is refused, or that half fails.

  Future<bool> split(std::uint32_t segment) const;
  /// With its sibling.
  Future<bool> merge(std::uint32_t segment) const;
  /// Splits the largest segments, or merges the smallest. It replaces splits and merges that still wait.
  Future<bool> scale(std::size_t segments) const;

  /// Has the holder give the segment up, and leave it alone for a time. The answer is false if it had none.
  Future<bool> release(std::uint32_t segment, Duration ban = default_release_ban) const;

  /// Moves every token. Fails with WrongState, and changes nothing, unless the processor is stopped
  /// everywhere and permits it. Its reset hook is called by the next instance to start, before any event.
  virtual Future<void> reset(const ResetOptions& options = {}) const;

  /// Forgets a stopped processor, with its state and letters, so that it no longer holds back trimming.
  Future<void> remove() const;

  /// The keys that have dead letters, the least recently tried first.
  Future<std::vector<std::string>> parked_keys() const;
  /// The first `limit` of a key's, in order.
  Future<std::vector<EventLetter>> letters(std::string key, std::size_t limit = 1024) const;
  /// Has the key's holder handle its letters in order, until one fails. The answer is whether there were some
  /// and all are gone. Fails with WrongState if the processor is not running, and with TimedOut if the retry
  /// has not ended by the deadline.
  Future<bool> retry_letters(std::string key) const;
  /// The same for the least recently tried key whose first letter passes the filter, if there is one.
  Future<bool> retry_next_letters(std::function<bool(const EventLetter&)> filter = nullptr) const;
  /// Deletes one of a key's letters, or all. The answer is false if there was none.
  Future<bool> discard_letters(std::string key, std::optional<Token> event = {}) const;

 protected:
  const std::shared_ptr<Services>& services() const { return services_; }

 private:
  using Entries = std::vector<std::pair<std::string, std::string>>;

  Future<std::optional<std::string>> read(std::string map, std::string key) const;
  Future<Entries> read_page(std::string map, std::string after, std::size_t limit) const;

  std::shared_ptr<Services> services_;
  std::string name_;
};

}  // namespace weir
