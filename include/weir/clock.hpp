#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <weir/time.hpp>

namespace weir {

namespace detail {
class TimerQueue;
}

/// A pending call from a Clock. Destroying or replacing it cancels the call, unless that has begun.
class Timer {
 public:
  Timer() = default;
  Timer(Timer&&) noexcept = default;
  Timer& operator=(Timer&& other) noexcept;
  ~Timer();

 private:
  friend class detail::TimerQueue;
  std::weak_ptr<detail::TimerQueue> queue_;
  std::pair<Time, std::uint64_t> key_;
};

/// The source of time and of timers for a Runtime. Safe to use from any thread.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Never goes back.
  virtual Time now() const = 0;
  /// The time of day, which may jump. It is the clock of a SQLite store.
  virtual Time wall() const = 0;
  /// Calls `callback` once `now()` reaches `due`, never from within this call. It must not block.
  [[nodiscard]] virtual Timer at(Time due, std::function<void()> callback) = 0;

  [[nodiscard]] Timer after(Duration delay, std::function<void()> callback) {
    return at(later(now(), delay), std::move(callback));
  }

  /// Like `after`, for a routine look that does no harm if it comes early or late. A clock that skips time
  /// need not stop for each.
  [[nodiscard]] virtual Timer poll(Duration delay, std::function<void()> callback) {
    return after(delay, std::move(callback));
  }
};

/// A clock that follows real time. It has one thread, which sleeps until a timer is due.
std::shared_ptr<Clock> make_system_clock();

/// A clock for tests, which moves only when told to.
class ManualClock final : public Clock {
 public:
  ManualClock();
  ~ManualClock() override;

  Time now() const override;
  Time wall() const override { return now(); }
  [[nodiscard]] Timer at(Time due, std::function<void()> callback) override;

  /// Moves the time forward, and returns once the timers that came due have been called, in order.
  void advance(Duration by);
  /// Whether a timer is set for exactly `delay` from now, so that a test can wait for a wait to begin.
  bool has_timer_in(Duration delay) const;

 private:
  std::shared_ptr<detail::TimerQueue> timers_;
};

}  // namespace weir
