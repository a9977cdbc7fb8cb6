#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/failure.hpp>
#include <weir/time.hpp>

namespace weir {

using FailurePredicate = std::function<bool(const Failure&)>;

/// Matches the failures that were thrown as an `Exception`.
template <class Exception>
FailurePredicate errors_of_type() {
  return [](const Failure& failure) { return failure.is<Exception>(); };
}

inline constexpr int unlimited = std::numeric_limits<int>::max();

/// When to try again. The wait before retry n is `delay * backoff^(n-1)`, capped at `max_delay`, then
/// lengthened by a random fraction of at most `jitter`.
struct Retry {
  /// Includes the first, and may be `unlimited`. Unset, it is 3 for a task or an item.
  std::optional<int> attempts = {};
  Duration delay = std::chrono::seconds{1};
  double backoff = 2;
  Duration max_delay = std::chrono::minutes{1};
  double jitter = 0.2;
  /// Chooses the failures that are retried; all of them if null.
  FailurePredicate retry_if = nullptr;
  /// Failures that are never retried, whatever `retry_if` says.
  std::vector<FailurePredicate> ignore = {};
  /// Gives the jitter's numbers in [0, 1).
  std::function<double()> random = nullptr;

  /// Throws InvalidArgument, naming the field, for a value out of range.
  void validate() const;
};

/// Opens a breaker by the share of recent calls that failed or were slow.
struct BreakerWindow {
  /// The window is the last `calls` calls or, if that is 0, those of the last `period`.
  int calls = 0;
  Duration period = std::chrono::minutes{1};
  /// With fewer calls in the window, the breaker stays closed. A full window always has enough.
  int minimum_calls = 10;
  /// The breaker opens when a rate reaches its threshold.
  double failure_rate = 0.5;
  double slow_rate = 1;
  /// A call that takes longer is slow.
  Duration slow_after = forever;
};

/// Stops calling something that keeps failing. An open breaker admits no call. After `open_for` it admits
/// `trials` calls, and closes if they all succeed.
struct Breaker {
  /// Failures in a row that open it.
  int failures = 5;
  Duration open_for = std::chrono::seconds{30};
  int trials = 1;
  /// Used in place of `failures`.
  std::optional<BreakerWindow> window = {};
  /// Failures that count neither way.
  std::vector<FailurePredicate> ignore = {};
  bool enabled = true;

  /// Throws InvalidArgument, naming the field, for a value out of range.
  void validate() const;
};

/// What an operator can do to a breaker. One that was forced open stays so until it is reset.
enum class BreakerCommand { force_open, reset };

struct BreakerStatus {
  enum class Position { closed, open, half_open };
  Position position = Position::closed;
  /// When an open one admits a trial, which is `never` if it was forced open.
  Time until = {};
};

/// A policy's answer before a call.
struct Admission {
  /// If set, the call is not made, and the policy is asked again at this time. It is also asked again
  /// after any other call ends or a command arrives, so `never` waits for one of those.
  std::optional<Time> wait = {};
  /// Comes back in the call's result. A call that began without an admission has ticket 0.
  std::uint64_t ticket = 0;

  static Admission go(std::uint64_t ticket = 0) { return {.ticket = ticket}; }
  static Admission wait_until(Time time) { return {.wait = time}; }
};

/// How an admitted call ended.
struct CallResult {
  std::uint64_t ticket = 0;
  /// Counts the calls for one item or task, from 1.
  int attempt = 1;
  Time started = {};
  Time ended = {};
  std::optional<Failure> failure = {};
  /// The call was cut short by a stop. The verdict on it is not used.
  bool cancelled = false;
};

/// A policy's answer after a call. Without a `retry`, a success is done and a failure is final.
struct Verdict {
  std::optional<Duration> retry = {};

  static Verdict done() { return {}; }
  static Verdict retry_after(Duration delay) { return {.retry = delay}; }
  static Verdict give_up() { return {}; }
};

/// Decides whether calls are made and made again. A call is one item on a per-item task, and one attempt of
/// any other task. One object serves all of a task's workers, and is called by one thread at a time.
class CallPolicy {
 public:
  virtual ~CallPolicy() = default;

  virtual Admission before(Time /*now*/) { return Admission::go(); }
  /// Called once for each call that was admitted, unless the process dies.
  virtual Verdict after(const CallResult& result) = 0;
  virtual void on_command(BreakerCommand /*command*/, Time /*now*/) {}

  /// What must survive a crash. It is asked for after each of the calls above and stored when it differs,
  /// so keep it small. No call is in progress after `restore`, which is not called for empty bytes.
  virtual std::string save() const { return {}; }
  virtual void restore(std::string_view /*saved*/) {}
};

using PolicyFactory = std::function<std::unique_ptr<CallPolicy>()>;

/// Admits every call. It retries neither a cancelled call nor a failure that is not `retryable`.
std::unique_ptr<CallPolicy> make_retry(Retry retry, int default_attempts = 3);

/// Admits and records calls, and never asks for a retry. Null unless the breaker is `enabled`.
std::unique_ptr<CallPolicy> make_breaker(Breaker breaker);

/// A call needs the admission of both, and both learn its result. It is retried if either asks, after the
/// longer delay. Either may be null, and the result is null if both are.
std::unique_ptr<CallPolicy> combine(std::unique_ptr<CallPolicy> outer, std::unique_ptr<CallPolicy> inner);

}  // namespace weir
