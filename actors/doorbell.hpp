#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include <weir/future.hpp>

#include "actors/thread_pool.hpp"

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

/// A callback that rings the bell.
inline auto ringer(std::shared_ptr<Doorbell> bell) {
  return [bell = std::move(bell)] { bell->ring(); };
}

/// The same from the pool, for a stop callback: its coroutine may end, and destroy it, within the ring.
inline auto ringer(std::shared_ptr<Doorbell> bell, ThreadPool pool) {
  return [ring = ringer(std::move(bell)), pool = std::move(pool)] { pool.run(ring); };
}

}  // namespace weir
