#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include <weir/future.hpp>

namespace weir {

/// Wakes one coroutine that waits in a loop. A ring while it is busy is kept for its next wait.
class Doorbell {
 public:
  void ring() {
    std::unique_lock lock{mutex_};
    const auto waiter = std::exchange(waiter_, std::nullopt);
    rung_ = !waiter;
    lock.unlock();
    if (waiter) waiter->set_value();
  }

  Future<void> next_ring() {
    const Promise<void> promise;
    const std::lock_guard lock{mutex_};
    if (std::exchange(rung_, false)) {
      promise.set_value();
    } else {
      waiter_ = promise;
    }
    return promise.future();
  }

 private:
  std::mutex mutex_;
  std::optional<Promise<void>> waiter_;
  bool rung_ = false;
};

}  // namespace weir
