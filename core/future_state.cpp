#include <utility>

#include <weir/detail/future_state.hpp>
#include <weir/error.hpp>

#include "core/wait.hpp"

namespace weir::detail {

WaitObserver*& WaitObserver::current() {
  thread_local WaitObserver* observer = nullptr;
  return observer;
}

bool FutureCore::ready() const {
  const std::lock_guard lock{mutex_};
  return ready_;
}

bool FutureCore::wait_for(Duration limit) const {
  if (ready()) return true;
  WaitObserver* const observer = WaitObserver::current();
  if (observer != nullptr) observer->wait_begins();
  const auto end_wait = [](WaitObserver* told) { told->wait_ends(); };
  const std::unique_ptr<WaitObserver, decltype(end_wait)> waiting{observer, end_wait};
  std::unique_lock lock{mutex_};
  return settled_.wait_until(lock, steady_deadline(limit), [this] { return ready_; });
}

void FutureCore::wait_and_check() const {
  while (!wait_for(forever)) continue;
  if (error_) std::rethrow_exception(error_);
}

void FutureCore::subscribe(std::function<void()> continuation) {
  {
    const std::lock_guard lock{mutex_};
    if (!ready_) {
      continuations_.push_back(std::move(continuation));
      return;
    }
  }
  dispatch(std::move(continuation));
}

bool FutureCore::claim() {
  const std::lock_guard lock{mutex_};
  return !std::exchange(claimed_, true);
}

void FutureCore::settle(std::exception_ptr error) {
  std::vector<std::function<void()>> continuations;
  {
    const std::lock_guard lock{mutex_};
    error_ = std::move(error);
    ready_ = true;
    continuations.swap(continuations_);
  }
  settled_.notify_all();
  for (auto& continuation : continuations) dispatch(std::move(continuation));
}

void FutureCore::fail_if_unclaimed() {
  if (claim()) settle(std::make_exception_ptr(ShutDown{"the work was dropped before it had a result"}));
}

void FutureCore::dispatch(std::function<void()> continuation) const {
  if (executor_) {
    executor_(std::move(continuation));
  } else {
    continuation();
  }
}

}  // namespace weir::detail
