#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/error.hpp>

#include "persistence/request.hpp"
#include "persistence/threading.hpp"

namespace weir::store {

/// The version of the stored layout, which docs/stores.md describes.
inline constexpr int format_version = 1;

/// Throws StoreRefused unless the store called `name`, whose format is `found`, can be used.
inline void check_format(const std::string& name, std::int64_t found) {
  if (found <= format_version) return;
  throw StoreRefused{"the store " + name + " has format version " + std::to_string(found) +
                     ", and this Weir knows only up to version " + std::to_string(format_version) +
                     ": use a newer Weir"};
}

/// How long a store remembers an answer that may be asked for again.
inline constexpr Millis answer_lifetime = std::chrono::milliseconds{std::chrono::hours{1}}.count();

/// The store is away or busy. The same batch may be sent again.
struct Outage : StoreError {
  using StoreError::StoreError;
};

struct Call {
  /// Unique within a Store.
  std::uint64_t id = 0;
  Request request;
  std::optional<Answer> answer = {};
};

/// Calls that share a round trip and a sync. When it is sent again it may have lost calls, never gained any.
struct Batch {
  /// Higher than that of every earlier batch.
  std::uint64_t number = 0;
  bool resent = false;
  std::vector<Call*> calls = {};
  /// Work for the caller's thread to do while the store is busy. A backend calls it before it first waits.
  std::function<void()> meanwhile = [] {};
};

struct LogName {
  Scope scope;
  std::string log;
  auto operator<=>(const LogName&) const = default;
};

/// Tells which logs have grown. It is of no more use once it has thrown.
class Feed {
 public:
  virtual ~Feed() = default;

  virtual void follow(const LogName& log) = 0;
  virtual void unfollow(const LogName& log) = 0;
  /// Waits for news, or until `interrupt` is raised. A log is also named once following it has taken effect.
  virtual std::vector<LogName> wait(const Signal& interrupt) = 0;
};

/// What differs between stores. Calls block, and end with Outage soon after `stop` is raised.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Connects, unless already connected. Throws Outage or StoreRefused.
  virtual void connect(const Signal& stop) = 0;

  /// Carries out the calls in order, at most once each, and gives each its answer when that is durable.
  /// If it throws Outage, the calls still without an answer are sent again.
  virtual void execute(const Batch& batch) = 0;

  /// Unlike the calls above, this comes from the thread that serves watches.
  virtual std::unique_ptr<Feed> open_feed(const Signal& stop) const = 0;

  /// Whether a feed tells of this backend's own appends without delay.
  virtual bool feed_is_prompt() const = 0;
};

}  // namespace weir::store
