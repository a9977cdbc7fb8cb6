#pragma once

// Turns a handler into the body of a task, for each kind of task.

#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <weir/detail/definition.hpp>
#include <weir/detail/handler.hpp>
#include <weir/ports.hpp>

namespace weir::detail {

template <class T>
const ItemType* item_type_or_null() {
  if constexpr (std::is_void_v<T>) {
    return nullptr;
  } else {
    return &item_type<T>;
  }
}

/// A handler that is called once, with its `Ports`.
template <class In, class Out, class... Ports, class F>
TaskBody loop_body(F handler, TaskKind kind = TaskKind::loop) {
  static_assert(
      Handles<HandlerOf<F>, Ports&...>,
      "the handler must take this task's weir::Source<In>& and weir::Sink<Out>&, as far as it has them");
  if constexpr (!Handles<HandlerOf<F>, Ports&...>) {
    return {};
  } else {
    return {.kind = kind,
            .run =
                [source = HandlerSource<F>{std::move(handler)}](Worker& worker) {
                  auto&& own = source.template get<Ports&...>();
                  TaskContext context = worker.context();
                  [&](Ports&&... ports) { call_handler(own, context, ports...); }(Ports{worker}...);
                },
            .input = item_type_or_null<In>(),
            .output = item_type_or_null<Out>(),
            .concurrent = HandlerSource<F>::template concurrent<Ports&...>};
  }
}

template <class T>
TaskBody batch_body(std::size_t size, Duration within) {
  auto run = [size, within](Worker& worker) {
    Source<T> in{worker};
    Sink<std::vector<T>> out{worker};
    std::vector<T> batch;
    Time due = never;
    for (bool more = true; more;) {
      const Duration left = due == never ? forever : Duration{due - worker.now()};
      Taken<T> taken = left > Duration::zero() ? in.take_for(left) : Taken<T>{};
      if (taken.status == TakeStatus::stopped) throw Stopped{};
      more = taken.status != TakeStatus::end_of_stream;
      if (taken) {
        if (batch.empty()) due = later(worker.now(), within);
        batch.push_back(std::move(*taken));
        if (batch.size() < size) continue;
      }
      if (!batch.empty()) out.put(std::exchange(batch, {}));
      in.finish();
      due = never;
    }
  };
  return {.kind = TaskKind::batch,
          .run = run,
          .input = &item_type<T>,
          .output = &item_type<std::vector<T>>,
          .gathers = size};
}

enum class ItemRole { map, filter, flat_map, sink };

/// How a handler is given its item when the item need not survive the call.
template <class Handler, class In, ItemRole role>
using ItemArgument = std::conditional_t<role == ItemRole::filter, const In&,
                                        std::conditional_t<Handles<Handler, In&&>, In&&, In&>>;

template <class Handler, class In, class Out, ItemRole role>
class TypedItemSteps final : public ItemSteps {
  using Argument = ItemArgument<Handler, In, role>;
  using Result = std::conditional_t<role == ItemRole::sink, std::monostate, HandlerResult<Handler, Argument>>;

  /// Whether a call is known to leave the item as it was.
  static constexpr bool borrows =
      role == ItemRole::filter ||
      std::is_same_v<typename LastParameter<std::remove_const_t<Handler>>::type, const In&> ||
      (std::is_trivially_copyable_v<In> &&
       std::is_same_v<typename LastParameter<std::remove_const_t<Handler>>::type, In>);

 public:
  static constexpr bool can_keep_item = borrows || copyable<In>();

  TypedItemSteps(Handler& handler, Worker& worker)
      : handler_{handler}, worker_{worker}, context_{worker.context()} {}

  void* slot() override { return &item_; }
  bool item_intact() const override { return item_.has_value() && (borrows || kept_); }

  void call(bool keep_item) override {
    kept_ = keep_item;
    if constexpr (!borrows && copyable<In>()) {
      if (keep_item) {
        In copy(*item_);
        result_.emplace(invoke(copy));
        return;
      }
    }
    result_.emplace(invoke(*item_));
  }

  void emit_result() override {
    In item = take_out(item_);
    Result result = take_out(result_);
    emit(worker_, item, result);
  }

  void emit_dead_letter(Failure failure) override {
    DeadLetter<In> letter{take_out(item_), std::move(failure)};
    worker_.put(Port::dead_letters, &letter, true);
  }

  void handle_ready_items() override {
    kept_ = false;
    Worker& worker = worker_;
    // The item is a local so that it can stay in registers. The engine needs it only if the call fails.
    for (std::optional<In> item; worker.take_directly(item);) {
      Result result = [&] {
        try {
          return invoke(*item);
        } catch (...) {
          item_.emplace(std::move(*item));
          throw;
        }
      }();
      emit(worker, *item, result);
      if constexpr (!is_buffer<In>) item.reset();
    }
  }

 private:
  template <class T>
  static T take_out(std::optional<T>& slot) {
    T taken(std::move(*slot));
    slot.reset();
    return taken;
  }

  Result invoke(In& item) {
    if constexpr (role == ItemRole::sink) {
      call_handler(handler_, context_, static_cast<Argument>(item));
      return {};
    } else {
      return call_handler(handler_, context_, static_cast<Argument>(item));
    }
  }

  static void emit([[maybe_unused]] Worker& worker, [[maybe_unused]] In& item,
                   [[maybe_unused]] Result& result) {
    if constexpr (role == ItemRole::map) {
      worker.put_item(result);
      // A handler that took its item's buffer has most likely passed it on, so this is the one to go back.
      if constexpr (is_buffer<In> && std::is_same_v<In, Result>) {
        if (item.empty()) trade(item, result);
      }
    } else if constexpr (role == ItemRole::filter) {
      if (result) worker.put_item(item);
    } else if constexpr (role == ItemRole::flat_map) {
      for (auto&& element : result) Sink<Out>{worker}.put(std::move(element));
    }
  }

  Handler& handler_;
  Worker& worker_;
  TaskContext context_;
  std::optional<In> item_;
  std::optional<Result> result_;
  bool kept_ = false;
};

/// Stands in for a handler that was refused, so that no other error follows.
struct AnyItemHandler {
  std::string operator()(const auto& /*item*/) const { return {}; }
};

/// Checks a per-item handler against its edge, and names what it returns.
template <class F, class In, ItemRole role>
struct ItemHandler {
  using Argument = ItemArgument<HandlerOf<F>, In, role>;
  static constexpr bool fits = Handles<HandlerOf<F>, Argument>;
  static_assert(fits, "the handler cannot take the type of item on this edge");
  using Result = HandlerResult<std::conditional_t<fits, HandlerOf<F>, AnyItemHandler>, Argument>;
};

template <class In, class Out, ItemRole role, class F>
  requires(!Handles<HandlerOf<F>, ItemArgument<HandlerOf<F>, In, role>>)
TaskBody item_body(F /*refused*/) {
  [[maybe_unused]] const ItemHandler<F, In, role> says_why;
  return {};
}

template <class In, class Out, ItemRole role, class F>
TaskBody item_body(F handler) {
  using Argument = typename ItemHandler<F, In, role>::Argument;
  using Handler =
      std::remove_reference_t<decltype(std::declval<HandlerSource<F>>().template get<Argument>())>;
  using Steps = TypedItemSteps<Handler, In, Out, role>;
  return {.kind = TaskKind::per_item,
          .run =
              [source = HandlerSource<F>{std::move(handler)}](Worker& worker) {
                auto&& own = source.template get<Argument>();
                Steps steps{own, worker};
                worker.run_items(steps);
              },
          .input = &item_type<In>,
          .output = item_type_or_null<Out>(),
          .concurrent = HandlerSource<F>::template concurrent<Argument>,
          .can_keep_item = Steps::can_keep_item};
}

}  // namespace weir::detail
