#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <weir/clock.hpp>

namespace weir {

/// The store's time as of a lease's grant, carried forward by this process's monotonic clock.
class RunClock {
 public:
  RunClock(std::shared_ptr<Clock> clock, Time store_now)
      : clock_{std::move(clock)}, ahead_{store_now - clock_->now()} {}

  Time now() const { return clock_->now() + ahead_; }

  [[nodiscard]] Timer at(Time due, std::function<void()> callback) const {
    return due == never ? Timer{} : clock_->at(due - ahead_, std::move(callback));
  }

  [[nodiscard]] Timer poll(Duration delay, std::function<void()> callback) const {
    return clock_->poll(delay, std::move(callback));
  }

 private:
  std::shared_ptr<Clock> clock_;
  Time::duration ahead_;
};

}  // namespace weir
