#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <weir/clock.hpp>

namespace weir::testing {

/// Keeps sight of the timers that are set through it. Safe on any thread.
class TimerWatch {
 public:
  [[nodiscard]] Timer set(Clock& clock, Time due, std::function<void()> callback);

  /// Of those that are pending; `never` if none is.
  Time first_due();
  /// Fires them all now, and not when they are due. False if there was none.
  bool fire_early();

 private:
  struct Pending;

  std::mutex mutex_;
  /// Each lives as long as the clock keeps its callback.
  std::multimap<Time, std::weak_ptr<Pending>> timers_;
};

/// A ManualClock that knows how far it can jump.
class VirtualClock final : public Clock {
 public:
  Time now() const override { return manual_.now(); }
  Time wall() const override { return now(); }
  Timer at(Time due, std::function<void()> callback) override;
  Timer poll(Duration delay, std::function<void()> callback) override;

  /// Jumps to the next timer, or to `limit` if that is sooner. It stops for polls ever more rarely, each time
  /// after three times as long as nothing has happened.
  void jump_towards(Time limit);
  void note_that_something_happened() { quiet_since_ = now(); }

 private:
  ManualClock manual_;
  TimerWatch timers_;
  TimerWatch polls_;
  Time quiet_since_ = manual_.now();
};

/// Real time, whose polls need not be waited for.
class HurriedClock final : public Clock {
 public:
  Time now() const override { return real_->now(); }
  Time wall() const override { return real_->wall(); }
  Timer at(Time due, std::function<void()> callback) override { return real_->at(due, std::move(callback)); }
  Timer poll(Duration delay, std::function<void()> callback) override {
    return polls_.set(*real_, later(now(), delay), std::move(callback));
  }

  /// Fires the pending polls. False if there was none.
  bool hurry() { return polls_.fire_early(); }

 private:
  const std::shared_ptr<Clock> real_ = make_system_clock();
  TimerWatch polls_;
};

}  // namespace weir::testing
