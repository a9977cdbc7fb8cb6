#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include <weir/testing/handlers.hpp>

namespace weir::testing {
namespace {

/// Calls a handler, and keeps what it throws, of which the store would keep only the text.
template <class Call>
auto noting_failure(std::optional<Failure>& failure, const Call& call) {
  try {
    return call();
  } catch (...) {
    failure = Failure::from(std::current_exception());
    throw;
  }
}

struct StepNotes {
  template <class Result>
  Result call(const weir::detail::Method& method, Context& context, const std::string& input) {
    using weir::detail::Reply;
    return std::get<Result>(noting_failure(failure, [&] {
      const auto returned = method.handler(context, input);
      const auto* reply = std::get_if<Reply>(&returned);
      return reply != nullptr ? *reply : std::get<Future<Reply>>(returned).get();
    }));
  }

  std::optional<Decision> decision;
  std::optional<Failure> failure;
};

}  // namespace

std::string detail::unused_name() {
  static std::atomic<int> used = 0;
  return fmt::format("trial-{}", ++used);
}

TriedStep detail::try_step(Runtime& runtime, const weir::detail::FlowDefinition& flow,
                           const std::string& step, const Value& input, const InitialState& initial) {
  const auto found = std::ranges::find(flow.steps, step, &weir::detail::StepDefinition::name);
  if (found == flow.steps.end() || !found->execute.handler)
    throw NotFound{fmt::format(R"(flow "{}" has no step "{}" to execute)", flow.name, step)};
  if (found->input->name != input.type->name)
    throw InvalidArgument{fmt::format(R"(step "{}" takes another type of input)", step)};

  const auto notes = std::make_shared<StepNotes>();
  Flow<std::string> alone{unused_name()};
  const Step<std::string> only = alone.start_step(step);
  if (found->wait_for.handler) {
    const auto wait = [notes, method = found->wait_for](Context& context, const std::string& bytes) {
      return notes->call<Wait>(method, context, bytes);
    };
    only.wait_for(wait, {.timeout = found->wait_for.options.timeout, .retry = {.attempts = 1}});
    if (found->proceeds) only.proceed_if_wait_for_fails();
  }
  const MethodOptions& options = found->execute.options;
  only.retry({.attempts = 1}).timeout(options.timeout).heartbeat_timeout(options.heartbeat_timeout);
  only.execute([notes, method = found->execute](Context& context, const std::string& bytes) {
    notes->decision = notes->call<Decision>(method, context, bytes);
    return complete();
  });

  runtime.host(alone);
  const auto run = runtime.flow(alone, alone.name());
  run.start(input.bytes, {.initial = initial}).get();
  const FlowOutcome outcome = runtime.wait(run.outcome());
  if (outcome.completed()) return {notes->decision, std::nullopt, run};
  const bool threw = outcome.failure && outcome.failure->kind == FailureKind::error && notes->failure;
  return {std::nullopt, threw ? notes->failure : outcome.failure, run};
}

TriedMessage detail::try_message(Runtime& runtime, const weir::detail::MessageHandler& handler,
                                 Envelope message) {
  const QueueHandle queue = runtime.queue(unused_name());
  const Promise<void> returned;
  const auto handle = [queue, returned, call = handler.make()](MessageContext& context) {
    // So that a message which is given back is not delivered again.
    queue.pause().get();
    returned.set_from([&] {
      if (const auto going_on = call(context)) going_on->get();
    });
    returned.future().get();
  };
  const std::string id = queue.enqueue(std::move(message)).get().id;
  const Consumer consumer = runtime.consume(Queue<std::string>{queue.name()}, handle);

  const Promise<void> either_way;
  returned.future().on_ready([either_way](const Future<void>& /*result*/) { either_way.set_value(); });
  runtime.wait(either_way.future());
  TriedMessage tried;
  try {
    returned.future().get();
  } catch (...) {
    tried.failure = Failure::from(std::current_exception());
  }
  if (const QueueStats left = queue.stats().get(); left.depth() + left.dead > 0)
    tried.state = queue.peek(id).get().state;
  consumer.stop();
  return tried;
}

TriedEvents detail::finish_events(Runtime& runtime, const Processor& processor) {
  runtime.wait(processor.caught_up());
  runtime.wait(processor.pause());
  TriedEvents tried{{}, runtime.processor(processor.name())};
  for (const std::string& key : processor.parked_keys().get()) {
    for (EventLetter& letter : processor.letters(key).get()) tried.failed.push_back(std::move(letter));
  }
  std::ranges::sort(tried.failed, {}, [](const EventLetter& letter) { return letter.event.token; });
  return tried;
}

Outcome detail::try_task(Runtime& runtime, Pipeline& harness, const TaskId& feeder, const Pipeline& pipeline,
                         const TaskId& task, Params params) {
  const weir::detail::Definition& whole = pipeline.definition();
  const auto found = std::ranges::find(whole.tasks, task, &weir::detail::TaskDefinition::name);
  if (found == whole.tasks.end())
    throw NotFound{fmt::format(R"(pipeline "{}" has no task "{}")", whole.name, task)};
  if (feeder.empty() != (found->body.input == nullptr)) {
    throw InvalidPipeline{fmt::format(R"(task "{}" {} items)", task, feeder.empty() ? "needs" : "takes no"),
                          {task}};
  }
  const TaskOptions& options = found->options;
  weir::detail::TaskDefinition alone{task,
                                     {.workers = options.workers,
                                      .timeout = options.timeout,
                                      .ordered = options.ordered,
                                      .stop_timeout = options.stop_timeout},
                                     found->body};
  if (!feeder.empty()) alone.from = {{feeder}};
  harness.definition().tasks.push_back(std::move(alone));
  harness.definition().options.params = whole.options.params;
  return runtime.wait(runtime.run(harness, harness.name(), std::move(params)).result());
}

StepExecution try_batchlet(Runtime& runtime, const Job& job, const std::string& ref, const Params& properties,
                           Params params) {
  const weir::detail::JobDefinition& whole = job.definition();
  Job alone{weir::detail::JobDefinition{
      .document = {.id = whole.document.id, .properties = whole.document.properties},
      .artifacts = whole.artifacts,
      .system_properties = whole.system_properties}};
  jsl::Properties own;
  own.reserve(properties.size());
  for (const auto& [name, value] : properties) own.push_back({name, value});
  const std::string id = detail::unused_name();
  alone.step(id).batchlet(ref, std::move(own));
  alone.check_complete(params);
  runtime.wait(runtime.run(alone, id, std::move(params)).result());
  return runtime.job(id).latest().get().steps.at(0);
}

}  // namespace weir::testing
