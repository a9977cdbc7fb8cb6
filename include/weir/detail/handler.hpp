#pragma once

// How the callables that users give are stored, told apart and called.

#include <memory>
#include <type_traits>
#include <utility>

#include <weir/future.hpp>
#include <weir/task_context.hpp>

namespace weir {

template <class Factory>
struct PerWorker {
  Factory make;
};

/// Stands in for a handler. Each worker calls `factory` on its own thread, to get a handler of its own.
template <class Factory>
PerWorker<Factory> per_worker(Factory factory) {
  return {std::move(factory)};
}

namespace detail {

template <class F, class... Args>
concept Handles = std::is_invocable_v<F&, TaskContext&, Args...> || std::is_invocable_v<F&, Args...>;

/// Calls a handler, with the context if it takes one, and waits if it returns a Future.
template <class F, class... Args>
auto call_handler(F& handler, TaskContext& context, Args&&... args) {
  auto call = [&] {
    if constexpr (std::is_invocable_v<F&, TaskContext&, Args...>) {
      return handler(context, std::forward<Args>(args)...);
    } else {
      return handler(std::forward<Args>(args)...);
    }
  };
  if constexpr (is_future<decltype(call())>) {
    return call().get();
  } else {
    return call();
  }
}

template <class F, class... Args>
using HandlerResult =
    decltype(call_handler(std::declval<F&>(), std::declval<TaskContext&>(), std::declval<Args>()...));

/// The last parameter of a callable with one signature, and void for any other.
template <class F>
struct LastParameter {
  using type = void;
};
template <class F>
  requires requires { &F::operator(); }
struct LastParameter<F> : LastParameter<decltype(&F::operator())> {};
template <class R, class... Args, bool no_throw>
  requires(sizeof...(Args) > 0)
struct LastParameter<R (*)(Args...) noexcept(no_throw)> {
  using type = typename decltype((std::type_identity<Args>{}, ...))::type;
};
template <class R, class C, class... Args, bool no_throw>
struct LastParameter<R (C::*)(Args...) noexcept(no_throw)> : LastParameter<R (*)(Args...)> {};
template <class R, class C, class... Args, bool no_throw>
struct LastParameter<R (C::*)(Args...) const noexcept(no_throw)> : LastParameter<R (*)(Args...)> {};

/// Gives each worker its handler. One that is const is shared. One that is mutable is copied, so that every
/// attempt finds it as it was declared.
template <class F>
class HandlerSource {
 public:
  using Handler = F;

  explicit HandlerSource(F handler) : handler_{std::make_shared<const F>(std::move(handler))} {}

  template <class... Args>
  static constexpr bool concurrent = Handles<const F, Args...>;

  template <class... Args>
  decltype(auto) get() const {
    if constexpr (concurrent<Args...>) {
      return *handler_;
    } else {
      static_assert(std::is_copy_constructible_v<F>,
                    "give a mutable, move-only handler through weir::per_worker");
      return F(*handler_);
    }
  }

 private:
  std::shared_ptr<const F> handler_;
};

template <class Factory>
class HandlerSource<PerWorker<Factory>> {
 public:
  using Handler = std::invoke_result_t<const Factory&>;

  explicit HandlerSource(PerWorker<Factory> factory)
      : factory_{std::make_shared<const Factory>(std::move(factory.make))} {}

  template <class...>
  static constexpr bool concurrent = true;

  template <class...>
  Handler get() const {
    return (*factory_)();
  }

 private:
  std::shared_ptr<const Factory> factory_;
};

template <class F>
using HandlerOf = typename HandlerSource<F>::Handler;

}  // namespace detail
}  // namespace weir
