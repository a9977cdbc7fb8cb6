#pragma once

// Each function gives one handler one attempt, apart from the work that it belongs to. Its context is the
// real one, and its effects on queues, logs and other flows are there to be read through the Runtime.

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/job.hpp>
#include <weir/processor.hpp>
#include <weir/queue_handle.hpp>
#include <weir/testing/runtime.hpp>

namespace weir::testing {

struct TriedStep {
  /// What execute returned, or else why the step failed.
  std::optional<Decision> decision;
  std::optional<Failure> failure;
  /// A run of this step alone, which has ended.
  FlowHandle<std::string, Nothing> run;

  /// The input with which the decision goes to that step, if it does.
  template <class In>
  std::optional<In> goes_to(const StepName<In>& step) const {
    if (!decision) return std::nullopt;
    for (const Decision::Next& next : decision->next) {
      if (next.step == step.name) return Codec<In>::decode(next.input);
    }
    return std::nullopt;
  }
  /// The output with which it completes the run, if it does.
  template <class Out>
  std::optional<Out> output() const {
    if (!decision || decision->output.type == nullptr) return std::nullopt;
    return Codec<Out>::decode(decision->output.bytes);
  }
  template <class T>
  std::optional<T> get(const Attribute<T>& attribute) const {
    return run.get(attribute).get();
  }
};

struct TriedMessage {
  /// Nothing if it was acknowledged. It is `delayed` for a retry, `dead` if it was rejected, `ready` if it
  /// was released, and `in_flight` if it was left to be settled later.
  std::optional<MessageState> state;
  /// What the handler threw.
  std::optional<Failure> failure;

  bool acknowledged() const { return !state; }
};

struct TriedEvents {
  /// The events at which the handler threw, and the later ones of their keys.
  std::vector<EventLetter> failed;
  AnyProcessor processor;

  template <class T>
  std::optional<T> get(const AttributeMap<T>& map, std::string key) const {
    return processor.get(map, std::move(key)).get();
  }
};

template <class Out>
struct TriedTask {
  Outcome outcome;
  /// Empty for a task that emits nothing.
  std::vector<std::conditional_t<std::is_void_v<Out>, Nothing, Out>> emitted;
};

namespace detail {

/// For work that lasts as long as one trial.
std::string unused_name();

TriedStep try_step(Runtime& runtime, const weir::detail::FlowDefinition& flow, const std::string& step,
                   const Value& input, const InitialState& initial);
TriedMessage try_message(Runtime& runtime, const weir::detail::MessageHandler& handler, Envelope message);
TriedEvents finish_events(Runtime& runtime, const Processor& processor);
/// Runs `harness` with a copy of the task, which reads the harness's task `feeder` unless that is empty.
Outcome try_task(Runtime& runtime, Pipeline& harness, const TaskId& feeder, const Pipeline& pipeline,
                 const TaskId& task, Params params);

template <class Out>
TriedTask<Out> try_task(Runtime& runtime, Pipeline harness, const TaskId& feeder, const Pipeline& pipeline,
                        const TaskId& task, Params params) {
  const auto emitted = std::make_shared<decltype(TriedTask<Out>::emitted)>();
  if constexpr (!std::is_void_v<Out>) {
    const auto keep = [emitted](Out item) { emitted->push_back(std::move(item)); };
    harness.from<Out>({task}).sink(unused_name(), keep, {.stateless = true});
  }
  Outcome outcome = try_task(runtime, harness, feeder, pipeline, task, std::move(params));
  return {std::move(outcome), std::move(*emitted)};
}

}  // namespace detail

/// Runs the step's wait-for and execute. The wait takes the initial messages, or else time passes until its
/// timer fires. The decision is not carried out.
template <class In, class Out, class StepIn>
TriedStep try_step(Runtime& runtime, const Flow<In, Out>& flow, const StepName<StepIn>& step,
                   const std::type_identity_t<StepIn>& input = {}, const InitialState& initial = {}) {
  return detail::try_step(runtime, flow.definition(), step.name, Value::of(input), initial);
}

/// Takes a handler as `Runtime::consume` does.
template <class T, class F>
TriedMessage try_message(Runtime& runtime, F handler, const T& payload, const EnqueueOptions& options = {}) {
  return detail::try_message(runtime, weir::detail::message_handler<T>(std::move(handler)),
                             Envelope{Codec<T>::encode(payload), options});
}

/// Takes a handler as `Runtime::process` does, and gives it the events in order.
template <class T, class F>
TriedEvents try_events(Runtime& runtime, F handler, const std::vector<Event<T>>& events) {
  const Log<T> log{detail::unused_name()};
  for (const Event<T>& event : events) runtime.append(log, event.key, event.value, event.metadata).get();
  const ProcessorOptions parking{.segments = 1, .on_error = OnError::dead_letter};
  return detail::finish_events(runtime, runtime.process(log.name(), log, std::move(handler), parking));
}

/// Runs the task on these items. `Out` is the type that it emits. Throws InvalidPipeline if a type is not the
/// task's.
template <class Out = void, class In>
TriedTask<Out> try_task(Runtime& runtime, const Pipeline& pipeline, const TaskId& task, std::vector<In> items,
                        Params params = {}) {
  Pipeline harness{detail::unused_name()};
  const auto feed = [all = std::make_shared<std::vector<In>>(std::move(items))](Sink<In>& out) {
    for (auto&& item : *all) out.put(std::move(item));
  };
  const TaskId feeder = harness.source<In>(detail::unused_name(), feed).name();
  return detail::try_task<Out>(runtime, std::move(harness), feeder, pipeline, task, std::move(params));
}

/// The same for a task without an input.
template <class Out = void>
TriedTask<Out> try_task(Runtime& runtime, const Pipeline& pipeline, const TaskId& task, Params params = {}) {
  return detail::try_task<Out>(runtime, Pipeline{detail::unused_name()}, {}, pipeline, task,
                               std::move(params));
}

/// Runs the job's batchlet of this ref as a step. Throws InvalidJob if it has none.
StepExecution try_batchlet(Runtime& runtime, const Job& job, const std::string& ref,
                           const Params& properties = {}, Params params = {});

}  // namespace weir::testing
