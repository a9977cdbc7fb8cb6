#pragma once

// Event logs, and the events that go into them.

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/codec.hpp>
#include <weir/time.hpp>

namespace weir {

/// A place in a log, whose events are numbered from 1. Reading from it gives the events after `position`, so
/// the default precedes them all.
struct Token {
  std::uint64_t position = 0;

  /// Whether every event up to `other` is also up to this.
  bool covers(Token other) const { return position >= other.position; }
  auto operator<=>(const Token&) const = default;
};

using EventMetadata = std::map<std::string, std::string, std::less<>>;

template <class T>
struct Event {
  /// The entity that it is about, or empty. Processors keep the events of one key in order.
  std::string key = {};
  T value = {};
  EventMetadata metadata = {};
  /// The log sets these two. The time is the store's.
  Token token = {};
  Time time = {};
};

/// The name of a log, and the type of its events. It owns nothing, and a log exists once it is used. Any log
/// can be taken for one of std::string, whose values are the encoded bytes.
template <class T>
class Log {
 public:
  explicit Log(std::string name) : name_{std::move(name)} {}

  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// Where a processor begins, or is reset to.
struct LogStart {
  static LogStart beginning() { return {}; }
  static LogStart end() { return {.time = never}; }
  static LogStart after(Token token) { return {.token = token}; }
  /// With the first event that was appended at this time or later.
  static LogStart at(Time time) { return {.time = time}; }

  std::optional<Token> token = {};
  std::optional<Time> time = {};
};

/// How a pipeline reads a log.
struct LogSourceOptions {
  /// Names the processor that keeps the position, from run to run. If empty, it is "<pipeline>/<task>".
  std::string processor = {};
  /// These two count only the first time. Runs that go on at once share the segments.
  std::size_t segments = 1;
  LogStart start = {};
  /// Whether the source completes once the events that the log held at its start are finished.
  bool drain = false;
};

namespace detail {

/// An append as an encoded entry of an outbox. Throws InvalidArgument for one that is not valid.
std::string outgoing_append(const std::string& log, std::string_view key, std::string_view value,
                            const EventMetadata& metadata);

}  // namespace detail
}  // namespace weir
