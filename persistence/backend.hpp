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

/// Only the scopes of the calls that are still without an answer are away. Others may go ahead of them.
struct PartialOutage : Outage {
  using Outage::Outage;
};

/// The empty scope for a request that has none.
inline const Scope& scope_of(const Request& request) {
  static const Scope none;
  return std::visit(
      [](const auto& one) -> const Scope& {
        if constexpr (requires { one.scope; }) return one.scope;
        return none;
      },
      request);
}

struct Call {
  /// Unique within a Store.
  std::uint64_t id = 0;
  Request request;
  std::optional<Answer> answer = {};
  /// The number of the batch in which it was first sent, or zero. It is higher for each new batch.
  std::uint64_t batch = 0;
  /// The store's clock at that time, if the backend needs it.
  std::optional<Millis> first_sent = {};
};

/// Calls that share a round trip and a sync. When a scope's calls are sent again some may be gone, but none
/// has joined them.
struct Batch {
  std::vector<Call*> calls = {};
  /// Work for the caller's thread to do while the store is busy. A backend calls it before it first waits.
  std::function<void()> meanwhile = [] {};
  /// Tells why the backend is still waiting.
  std::function<void(const std::string&)> held_up = [](const std::string&) {};
  /// False once all the calls have failed by their deadlines.
  std::function<bool()> wanted = [] { return true; };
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

class Backend;

/// How to use a store whose servers fail, and fall behind, each on its own.
struct Lanes {
  /// A backend for each lane after the first.
  std::vector<std::shared_ptr<Backend>> others = {};
  /// Never changes for a scope, so that its calls stay in order.
  std::function<std::size_t(const Scope&)> lane_of = [](const Scope&) { return std::size_t{0}; };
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

  /// Called once, after the first answer and while no other call is in progress.
  virtual Lanes divide() const { return {}; }
};

}  // namespace weir::store
