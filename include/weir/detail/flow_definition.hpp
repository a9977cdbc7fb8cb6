#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <weir/flow_context.hpp>
#include <weir/flow_options.hpp>
#include <weir/future.hpp>

namespace weir::detail {

/// What wait-for, execute or an RPC returns.
using Reply = std::variant<Wait, Decision, Value>;

/// The same type, named so that it is not instantiated until a handler is.
template <class Handler>
using ReplyOf = std::conditional_t<true, Reply, Handler>;

/// A handler on encoded input. The context outlives any Future that it returns.
using FlowHandler = std::function<std::variant<Reply, Future<Reply>>(Context&, const std::string&)>;
using LockChooser = std::function<std::vector<Key>(const std::string&)>;

struct Method {
  FlowHandler handler = nullptr;
  MethodOptions options = {};
  LockChooser locks = nullptr;
};

struct StepDefinition {
  std::string name;
  const ValueType* input = nullptr;
  Method wait_for = {};
  Method execute = {};
  bool proceeds = false;
  std::optional<std::string> recovery = {};
};

struct RpcDefinition {
  std::string name;
  const ValueType* request = nullptr;
  const ValueType* response = nullptr;
  Method method = {};
  bool read_only = false;
};

struct DeclaredPart {
  FlowPart::Kind kind;
  std::string name;
  const ValueType* type;
};

/// A flow type as it was declared, which may not be valid.
struct FlowDefinition {
  std::string name;
  FlowOptions options;
  const ValueType* input = nullptr;
  const ValueType* output = nullptr;
  std::vector<StepDefinition> steps = {};
  std::vector<RpcDefinition> rpcs = {};
  std::vector<DeclaredPart> parts = {};
  // Each should have one step at most.
  std::vector<std::string> start_steps = {};
  std::vector<std::string> abort_steps = {};
  std::vector<std::string> timeout_steps = {};
};

template <class Result, class Returned>
ReplyOf<Returned> to_reply(Returned&& returned) {
  static_assert(std::is_convertible_v<Returned, Result>,
                "wait_for returns a weir::Wait, execute a weir::Decision, and an RPC its response");
  if constexpr (!std::is_convertible_v<Returned, Result>) {
    return {};
  } else if constexpr (std::is_same_v<Result, Wait> || std::is_same_v<Result, Decision>) {
    return Result(std::forward<Returned>(returned));
  } else {
    return Value::of(Result(std::forward<Returned>(returned)));
  }
}

/// `handler` takes the context and, if it wants, the input.
template <class In, class Result, class F>
  requires std::is_invocable_v<const F&, Context&, const In&> || std::is_invocable_v<const F&, Context&>
FlowHandler erase_handler(F handler, std::string name) {
  constexpr bool takes_input = std::is_invocable_v<const F&, Context&, const In&>;
  auto call = [shared = std::make_shared<const F>(std::move(handler))](Context& context,
                                                                       [[maybe_unused]] const In& input) {
    if constexpr (takes_input) {
      return (*shared)(context, input);
    } else {
      return (*shared)(context);
    }
  };
  return [call, name = std::move(name)](
             Context& context, const std::string& bytes) -> std::variant<ReplyOf<F>, Future<ReplyOf<F>>> {
    In input = decode_stored<In>(bytes, "the input of", name);
    using Returned = decltype(call(context, input));
    if constexpr (is_future<Returned>) {
      const auto kept = std::make_shared<const In>(std::move(input));
      return call(context, *kept).then([kept](auto... returned) {
        if constexpr (sizeof...(returned) == 0) {
          return to_reply<Result>(Nothing{});
        } else {
          return to_reply<Result>(std::move(returned)...);
        }
      });
    } else if constexpr (std::is_void_v<Returned>) {
      call(context, input);
      return to_reply<Result>(Nothing{});
    } else {
      return to_reply<Result>(call(context, input));
    }
  };
}

template <class In, class Result, class F>
  requires(!std::is_invocable_v<const F&, Context&, const In&> && !std::is_invocable_v<const F&, Context&>)
FlowHandler erase_handler(F /*refused*/, const std::string& /*name*/) {
  static_assert(false, "the handler must take (weir::Context&, const Input&), and be callable through const");
  return {};
}

template <class In, class F>
LockChooser erase_locks(F choose, std::string name) {
  return [choose = std::move(choose), name = std::move(name)](const std::string& bytes) -> std::vector<Key> {
    return choose(decode_stored<In>(bytes, "the input of", name));
  };
}

}  // namespace weir::detail
