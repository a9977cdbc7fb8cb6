#include "testing/clocks.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace weir::testing {

struct TimerWatch::Pending {
  explicit Pending(std::function<void()> given) : callback{std::move(given)} {}

  void fire() {
    if (!fired.exchange(true)) callback();
  }

  const std::function<void()> callback;
  std::atomic<bool> fired = false;
};

Timer TimerWatch::set(Clock& clock, Time due, std::function<void()> callback) {
  auto pending = std::make_shared<Pending>(std::move(callback));
  {
    const std::lock_guard lock{mutex_};
    timers_.emplace(due, pending);
  }
  return clock.at(due, [pending = std::move(pending)] { pending->fire(); });
}

Time TimerWatch::first_due() {
  const std::lock_guard lock{mutex_};
  while (!timers_.empty() && timers_.begin()->second.expired()) timers_.erase(timers_.begin());
  return timers_.empty() ? never : timers_.begin()->first;
}

bool TimerWatch::fire_early() {
  std::unique_lock lock{mutex_};
  const auto timers = std::exchange(timers_, {});
  lock.unlock();
  bool any = false;
  for (const auto& [due, timer] : timers) {
    const std::shared_ptr<Pending> pending = timer.lock();
    if (pending) pending->fire();
    any = any || pending;
  }
  return any;
}

Timer VirtualClock::at(Time due, std::function<void()> callback) {
  return timers_.set(manual_, due, std::move(callback));
}

Timer VirtualClock::poll(Duration delay, std::function<void()> callback) {
  return polls_.set(manual_, later(now(), delay), std::move(callback));
}

void VirtualClock::jump_towards(Time limit) {
  const Time timer = timers_.first_due();
  const Time poll = std::max(polls_.first_due(), later(now(), 3 * (now() - quiet_since_)));
  const Time stop = std::min({timer, poll, limit});
  manual_.advance(stop - now());
  if (stop == timer) note_that_something_happened();
}

}  // namespace weir::testing
