#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/event_log.hpp>
#include <weir/future.hpp>

namespace weir {

struct Services;

struct LogStatus {
  /// The log holds the events after `trimmed`, up to and including `end`.
  Token trimmed = {};
  Token end = {};
  std::vector<std::string> processors = {};
};

/// What a trim may drop. With neither bound, that is all that every processor has passed.
struct TrimOptions {
  std::optional<Token> through = {};
  /// Only events that were appended before this time.
  std::optional<Time> before = {};
  /// Also drops what a processor has not passed. Its segments then halt with an error, until it is reset.
  bool force = false;
};

/// A log whose values are bytes. Safe to copy and to use from any thread. Futures fail as a Client's do.
class AnyLog {
 public:
  using Events = std::vector<Event<std::string>>;

  /// Throws InvalidArgument for an empty or overlong name.
  AnyLog(std::shared_ptr<Services> services, std::string name);

  const std::string& name() const { return name_; }

  /// Appends all of the events, with no other between them, or none. It answers with the last one's token.
  /// Throws InvalidArgument if there is none, or one is not valid.
  Future<Token> append(const Events& events) const;

  /// Some of the events after a token, or after those that were trimmed. Empty only at the log's end.
  Future<Events> read(Token after = {}, std::size_t limit = 1000) const;
  /// Like `read`, but waits for an event, without a deadline.
  Future<Events> follow(Token after, std::size_t limit = 1000) const;

  /// The token from which reading begins there. Fails with InvalidArgument for one that the log lacks.
  Future<Token> find(LogStart start) const;
  Future<LogStatus> status() const;

  /// Drops the oldest events, and answers with the token up to which they are gone. Unless it is forced, it
  /// stops at the lowest token that any processor has stored.
  Future<Token> trim(TrimOptions options = {}) const;

 private:
  std::shared_ptr<Services> services_;
  std::string name_;
};

namespace detail {

template <class T>
Event<std::string> encode_event(const Event<T>& event) {
  return {event.key, Codec<T>::encode(event.value), event.metadata};
}

template <class T>
Event<T> decode_event(Event<std::string> event) {
  return {std::move(event.key), Codec<T>::decode(event.value), std::move(event.metadata), event.token,
          event.time};
}

}  // namespace detail

/// The same with the values' type. Reading fails with DecodeError at an event of another.
template <Storable T>
class LogHandle : public AnyLog {
 public:
  using AnyLog::AnyLog;

  Future<Token> append(const std::vector<Event<T>>& events) const {
    Events encoded;
    encoded.reserve(events.size());
    for (const Event<T>& event : events) encoded.push_back(detail::encode_event(event));
    return AnyLog::append(encoded);
  }
  Future<std::vector<Event<T>>> read(Token after = {}, std::size_t limit = 1000) const {
    return AnyLog::read(after, limit).then(decode);
  }
  Future<std::vector<Event<T>>> follow(Token after, std::size_t limit = 1000) const {
    return AnyLog::follow(after, limit).then(decode);
  }

 private:
  static std::vector<Event<T>> decode(Events encoded) {
    std::vector<Event<T>> events;
    events.reserve(encoded.size());
    for (auto& event : encoded) events.push_back(detail::decode_event<T>(std::move(event)));
    return events;
  }
};

}  // namespace weir
