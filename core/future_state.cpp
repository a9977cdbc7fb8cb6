#include <utility>

#include <weir/detail/future_state.hpp>
#include <weir/error.hpp>
#include <weir/trace.hpp>

#include "core/wait.hpp"

namespace weir::detail {

WaitObserver*& WaitObserver::current() {
  thread_local WaitObserver* observer = nullptr;
  return observer;
}

bool FutureCore::wait_for(Duration limit) const {
  if (ready()) return true;
  WaitObserver* const observer = WaitObserver::current();
  if (observer != nullptr) observer->wait_begins();
  const auto end_wait = [](WaitObserver* told) { told->wait_ends(); };
  const std::unique_ptr<WaitObserver, decltype(end_wait)> waiting{observer, end_wait};
  std::unique_lock lock{mutex_};
  return settled_.wait_until(lock, steady_deadline(limit), [this] { return ready(); });
}

void FutureCore::wait_and_check() const {
  while (!wait_for(forever)) continue;
  if (error_) std::rethrow_exception(error_);
}

void FutureCore::subscribe(std::unique_ptr<Continuation> continuation) {
  if (const TraceContext& trace = TraceContext::current()) [[unlikely]] {
    continuation = make_continuation([trace, inner = std::move(continuation)] {
      const TraceScope scope{trace};
      inner->run();
    });
  }
  if (!ready()) {
    const std::lock_guard lock{mutex_};
    if (!ready()) {
      *end_ = continuation.release();
      end_ = &(*end_)->next_;
      return;
    }
  }
  dispatch(std::move(continuation));
}

void FutureCore::settle(std::exception_ptr error) {
  {
    const std::lock_guard lock{mutex_};
    error_ = std::move(error);
    ready_.store(true, std::memory_order_release);
  }
  settled_.notify_all();
  for (Continuation* next = first_; next != nullptr;) {
    std::unique_ptr<Continuation> continuation{next};
    next = next->next_;
    dispatch(std::move(continuation));
  }
}

void FutureCore::drop_writer() {
  if (--writers_ == 0 && claim())
    settle(std::make_exception_ptr(ShutDown{"the work was dropped before it had a result"}));
}

void FutureCore::dispatch(std::unique_ptr<Continuation> continuation) const {
  if (executor_) {
    executor_->execute(std::move(continuation));
  } else if (TraceContext::current()) [[unlikely]] {
    // It is no part of the work that happens to have set the future.
    const TraceScope scope{{}};
    continuation->run();
  } else {
    continuation->run();
  }
}

}  // namespace weir::detail
