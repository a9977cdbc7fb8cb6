#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include <weir/time.hpp>

namespace weir::detail {

/// What is to be done once a future is ready.
class Continuation {
 public:
  virtual ~Continuation() = default;
  virtual void run() = 0;

 private:
  friend class FutureCore;
  Continuation* next_ = nullptr;
};

template <class Function>
std::unique_ptr<Continuation> make_continuation(Function function) {
  struct Call final : Continuation {
    explicit Call(Function&& given) : function{std::move(given)} {}
    void run() override { function(); }
    Function function;
  };
  return std::make_unique<Call>(std::move(function));
}

/// Runs continuations on some other thread.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void execute(std::unique_ptr<Continuation> continuation) = 0;
};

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
  explicit FutureCore(std::shared_ptr<Executor> executor) : executor_{std::move(executor)} {}

  bool ready() const { return ready_.load(std::memory_order_acquire); }
  bool wait_for(Duration limit) const;
  /// Waits, then throws the error if there is one.
  void wait_and_check() const;
  void subscribe(std::unique_ptr<Continuation> continuation);
  const std::shared_ptr<Executor>& executor() const { return executor_; }

  /// True for the first caller alone, who must then call `settle`.
  bool claim() { return !claimed_.exchange(true); }
  void settle(std::exception_ptr error);

  /// It begins with one writer, and fails if it loses the last before it has a result.
  void add_writer() { ++writers_; }
  void drop_writer();

 private:
  void dispatch(std::unique_ptr<Continuation> continuation) const;

  const std::shared_ptr<Executor> executor_;
  mutable std::mutex mutex_;
  mutable std::condition_variable settled_;
  std::atomic<int> writers_ = 1;
  std::atomic<bool> claimed_ = false;
  std::atomic<bool> ready_ = false;
  std::exception_ptr error_;
  /// A list that this owns until it is settled, as it always is.
  Continuation* first_ = nullptr;
  Continuation** end_ = &first_;
};

template <class T>
struct FutureState : FutureCore {
  using FutureCore::FutureCore;
  std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;
};

}  // namespace weir::detail
