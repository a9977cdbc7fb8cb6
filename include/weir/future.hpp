#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include <weir/detail/future_state.hpp>
#include <weir/error.hpp>
#include <weir/time.hpp>

namespace weir {

template <class T>
class Future;
template <class T>
class Promise;

namespace detail {

template <class T>
struct CoroutinePromise;

/// What a call yields once any Future that it returns has been awaited.
template <class T>
struct Awaited {
  using type = T;
};
template <class T>
struct Awaited<Future<T>> {
  using type = T;
};
template <class T>
inline constexpr bool is_future = !std::is_same_v<typename Awaited<T>::type, T>;

}  // namespace detail

/// A value or an error that arrives later. Copies share it, any thread may use it, and dropping it stops
/// nothing. A coroutine may await a Future and return one.
///
/// Continuations of the futures that a Runtime or Client returns run on its threads, where they may block.
template <class T>
class Future {
 public:
  using promise_type = detail::CoroutinePromise<T>;

  bool ready() const { return state_->ready(); }

  /// Whether the result arrived within `limit` of real time.
  bool wait_for(Duration limit) const { return state_->wait_for(limit); }

  /// Waits, then returns the value or throws the error.
  T get() const {
    state_->wait_and_check();
    if constexpr (!std::is_void_v<T>) return *state_->value;
  }

  /// Like `get()`, but throws TimedOut after `limit`. The work goes on.
  T get(Duration limit) const {
    if (!wait_for(limit)) throw TimedOut{"the result did not arrive within the limit"};
    return get();
  }

  /// Calls `function` with the value, and gives what it returns or throws. An error skips the call.
  template <class Function>
  auto then(Function function) const {
    auto call = [function = std::move(function)](const Future& done) mutable {
      if constexpr (std::is_void_v<T>) {
        done.get();
        return function();
      } else {
        return function(done.get());
      }
    };
    Promise<typename detail::Awaited<decltype(call(*this))>::type> next{state_->executor()};
    on_ready([next, call = std::move(call)](const Future& done) mutable {
      next.set_from([&] { return call(done); });
    });
    return next.future();
  }

  /// Calls `function` with this future once it holds a value or an error. It must not throw.
  template <class Function>
  void on_ready(Function function) const {
    state_->subscribe(detail::make_continuation(
        [function = std::move(function), self = *this]() mutable { function(std::as_const(self)); }));
  }

  bool await_ready() const { return ready(); }
  void await_suspend(std::coroutine_handle<> coroutine) const {
    // The coroutine may end, and destroy this future, before `subscribe` returns.
    const auto state = state_;
    state->subscribe(detail::make_continuation([coroutine] { coroutine.resume(); }));
  }
  T await_resume() const { return get(); }

 private:
  friend class Promise<T>;
  explicit Future(std::shared_ptr<detail::FutureState<T>> state) : state_{std::move(state)} {}

  std::shared_ptr<detail::FutureState<T>> state_;
};

/// The writing end of a Future. The first result counts and later ones are ignored. If every copy is
/// destroyed without one, the future fails with ShutDown.
template <class T>
class Promise {
 public:
  Promise() : Promise{nullptr} {}
  explicit Promise(std::shared_ptr<detail::Executor> executor)
      : state_{std::make_shared<detail::FutureState<T>>(std::move(executor))} {}
  Promise(const Promise& other) : state_{other.state_} {
    if (state_) state_->add_writer();
  }
  Promise(Promise&&) noexcept = default;
  Promise& operator=(Promise other) noexcept {
    state_.swap(other.state_);
    return *this;
  }
  ~Promise() {
    if (state_) state_->drop_writer();
  }

  Future<T> future() const { return Future<T>{state_}; }

  template <class... Value>
  void set_value(Value&&... value) const {
    typename decltype(state_->value)::value_type made(std::forward<Value>(value)...);
    if (!state_->claim()) return;
    state_->value.emplace(std::move(made));
    state_->settle(nullptr);
  }

  void set_error(std::exception_ptr error) const {
    if (state_->claim()) state_->settle(std::move(error));
  }

  /// Takes the result of `other` when that arrives.
  void follow(const Future<T>& other) const {
    other.on_ready([self = *this](const Future<T>& done) { self.set_from([&] { return done.get(); }); });
  }

  /// Takes what `function` returns or throws. A Future that it returns is followed.
  template <class Function>
  void set_from(Function&& function) const {
    try {
      if constexpr (detail::is_future<decltype(function())>) {
        follow(function());
      } else if constexpr (std::is_void_v<T>) {
        function();
        set_value();
      } else {
        set_value(function());
      }
    } catch (...) {
      set_error(std::current_exception());
    }
  }

 private:
  std::shared_ptr<detail::FutureState<T>> state_;
};

namespace detail {

template <class T>
class CoroutineBase {
 public:
  /// The result is given only once the coroutine's locals and arguments are destroyed, as a function's is.
  struct Ending : std::suspend_always {
    template <class Derived>
    void await_suspend(std::coroutine_handle<Derived> coroutine) const noexcept {
      CoroutineBase ended = std::move(coroutine.promise());
      coroutine.destroy();
      if (ended.error_) return ended.promise_.set_error(ended.error_);
      ended.promise_.set_value(std::move(*ended.value_));
    }
  };

  Future<T> get_return_object() const { return promise_.future(); }
  std::suspend_never initial_suspend() const noexcept { return {}; }
  Ending final_suspend() const noexcept { return {}; }
  void unhandled_exception() { error_ = std::current_exception(); }

 protected:
  decltype(FutureState<T>::value) value_;

 private:
  Promise<T> promise_;
  std::exception_ptr error_;
};

// The constructors keep a coroutine's arguments from being taken as initialisers of an aggregate.
template <class T>
struct CoroutinePromise : CoroutineBase<T> {
  CoroutinePromise() = default;
  void return_value(T value) { this->value_.emplace(std::move(value)); }
};

template <>
struct CoroutinePromise<void> : CoroutineBase<void> {
  CoroutinePromise() = default;
  void return_void() { value_.emplace(); }
};

}  // namespace detail
}  // namespace weir
