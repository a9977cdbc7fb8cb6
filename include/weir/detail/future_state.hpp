#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <variant>
#include <vector>

#include <weir/time.hpp>

namespace weir::detail {

/// Runs a job on some other thread.
using Executor = std::function<void(std::function<void()>)>;

/// Told when the thread that it is set for blocks on a Future.
class WaitObserver {
 public:
  /// The calling thread's, or null.
  static WaitObserver*& current();

  virtual ~WaitObserver() = default;
  /// Throws to forbid the wait.
  virtual void wait_begins() = 0;
  virtual void wait_ends() = 0;
};

/// The part of a future's state that does not depend on its value's type.
class FutureCore {
 public:
  /// Without an executor, continuations run on the thread that settles the future.
  explicit FutureCore(Executor executor) : executor_{std::move(executor)} {}

  bool ready() const;
  bool wait_for(Duration limit) const;
  /// Waits, then throws the error if there is one.
  void wait_and_check() const;
  void subscribe(std::function<void()> continuation);
  const Executor& executor() const { return executor_; }

  /// True for the first caller alone, who must then call `settle`.
  bool claim();
  void settle(std::exception_ptr error);
  void fail_if_unclaimed();

 private:
  void dispatch(std::function<void()> continuation) const;

  const Executor executor_;
  mutable std::mutex mutex_;
  mutable std::condition_variable settled_;
  bool claimed_ = false;
  bool ready_ = false;
  std::exception_ptr error_;
  std::vector<std::function<void()>> continuations_;
};

template <class T>
struct FutureState : FutureCore {
  using FutureCore::FutureCore;
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;
};

}  // namespace weir::detail
