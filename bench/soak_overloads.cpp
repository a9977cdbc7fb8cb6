// The work of the soak. Each piece has a number, which decides its fate and is in every name that it stores,
// so that whatever is left behind adds up.

#include <future>
#include <ranges>
#include <thread>

#include <fmt/core.h>

#include "bench/soak.hpp"
#include "bench/support.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kept_for = 3s;
constexpr Duration handling_time = 20ms;
/// How often a producer that is held back tries again.
constexpr Duration nagging = 100ms;
const Retry prompt_retry{.attempts = 3, .delay = 10ms};

/// For work of which many pieces run at once. They do not all end together.
Duration long_handling_time(Count number) { return 2s + number % 100 * handling_time; }

void note_end(Takings& takings, Count number, bool completed) {
  if (completed) takings.sum += number;
  if (!completed) ++takings.given_up;
  ++takings.ended;
}

/// Of every `period` pieces, one fails for good, and two fail at their first attempt.
struct Fate {
  Count period;

  bool dooms(Count number) const { return number % period == 7; }
  bool trips(Count number) const { return number % (period / 2) == 3; }

  void attempt(Count number, int attempt, Duration wait = handling_time) const {
    std::this_thread::sleep_for(wait);
    if (dooms(number) || (trips(number) && attempt == 1)) throw Error{text_of(number)};
  }

  /// That each piece below `offered` has met it, once.
  void check_met(const Takings& takings, Count offered) const {
    Takings expected;
    for (Count number = 0; number < offered; ++number) note_end(expected, number, !dooms(number));
    check(takings.ended == offered && takings.given_up == expected.given_up && takings.sum == expected.sum,
          fmt::format("of {} pieces, {} ended, and {} failed where {} should have", offered,
                      takings.ended.load(), takings.given_up.load(), expected.given_up.load()));
  }
};

constexpr Fate usual_fate{100};
/// Parked keys are retried one at a time. With more of them, that would set the pace, and not the processor.
constexpr Fate event_fate{2000};

void await_that(const std::function<bool()>& condition, std::string_view complaint) {
  for (const auto deadline = std::chrono::steady_clock::now() + 2min; !condition();) {
    check(std::chrono::steady_clock::now() < deadline, complaint);
    std::this_thread::sleep_for(nagging);
  }
}

/// Keeps `backlog` pieces open until the stop, and gives their number.
Count keep_open(Count backlog, const std::stop_token& stop, const std::function<Future<void>(Count)>& piece) {
  std::atomic<Count> offered = 0;
  const auto lane = [](std::stop_token until, std::atomic<Count>* next, const auto* work) -> Future<void> {
    while (!until.stop_requested()) co_await (*work)((*next)++);
  };
  in_flight(backlog, [&](Count /*index*/) { return lane(stop, &offered, &piece); }, backlog);
  return offered;
}

/// One run, whose source is held back by the queues between its tasks.
void overload_stream(Runtime& runtime, const std::stop_token& stop, Takings& takings) {
  const auto offered = std::make_shared<std::atomic<Count>>(0);
  Pipeline pipeline{fresh_name("soak")};
  const auto source = [stop, offered](ResumableSink<Count, Count>& out) {
    while (!stop.stop_requested()) {
      out.put((*offered)++);
      if (*offered % 100 == 0) out.checkpoint(*offered);
    }
  };
  const auto handle = [](TaskContext& context, Count number) {
    usual_fate.attempt(number, context.attempt());
    return number;
  };
  const auto handled = pipeline.resumable_source<Count, Count>("offer", source)
                           .map("handle", handle, {.workers = 8, .retry = prompt_retry, .stateless = true});
  handled.sink("add", [&takings](Count number) { note_end(takings, number, true); }, {.stateless = true});
  handled.dead_letters().sink(
      "bury", [&takings](const DeadLetter<Count>& letter) { note_end(takings, letter.item, false); },
      {.stateless = true});
  check(runtime.run(pipeline).result().get().completed(), "the run failed");
  usual_fate.check_met(takings, *offered);
}

Future<void> see_run_through(const Client* client, std::string pipeline, Count number, Takings* takings) {
  const std::string id = fmt::format("{}-{}", pipeline, number);
  const Params params{{"number", std::to_string(number)}};
  co_await client->start(pipeline, id, params);
  const Outcome outcome = co_await client->result(id);
  note_end(*takings, number, outcome.completed());
  co_await client->remove(id);
}

/// There are more runs than a process carries out at once. Each has a checkpoint and a nested run.
void overload_runs(Runtime& runtime, const std::stop_token& stop, Takings& takings) {
  Pipeline child{fresh_name("soak")};
  const auto handle = [](TaskContext& context) {
    const Count number = std::stoll(context.param("number"));
    usual_fate.attempt(number, context.attempt(), long_handling_time(number));
  };
  child.task("handle", handle, {.retry = prompt_retry});
  Pipeline pipeline{fresh_name("soak")};
  const auto source = [](ResumableSink<Count, Count>& out) {
    out.put(1);
    out.checkpoint(1);
  };
  const Task prepared = pipeline.resumable_source<Count, Count>("offer", source)
                            .sink("drop", [](Count /*item*/) {}, {.stateless = true});
  pipeline.nest("delegate", child).needs(prepared);
  runtime.host(pipeline);

  const Count offered = keep_open(limits::hosted_runs + 16, stop, [&](Count number) {
    return see_run_through(&runtime, pipeline.name(), number, &takings);
  });
  usual_fate.check_met(takings, offered);
}

const Channel<Count> go_ahead{"go"};

Future<void> see_flow_through(FlowHandle<Count, Count> run, Count number, Takings* takings) {
  co_await run.start(number);
  const Future<FlowOutcome> ending = run.outcome();
  co_await run.publish(go_ahead, number);
  const FlowOutcome outcome = co_await ending;
  note_end(*takings, outcome.completed() ? Codec<Count>::decode(outcome.result()) : 0, outcome.completed());
}

/// Each run waits for a message, a timer and a sub-flow, of which few may execute at once.
void overload_flow(Runtime& runtime, const std::stop_token& stop, Takings& takings) {
  const Attribute<Count> label{"label", {.indexed = true}};
  Flow<Count, Count> child{fresh_name("soak"), {.retention = kept_for, .max_executing = 2}};
  child.start_step("handle").retry(prompt_retry).execute([](Context& context, Count number) {
    context.write(FlowStream<std::string>{"progress"}, text_of(number));
    usual_fate.attempt(number, context.attempt(), 2 * handling_time);
    return complete(number);
  });
  Flow<Count, Count> parent{fresh_name("soak"), {.retention = kept_for}};
  parent.start_step("delegate")
      .wait_for([=](Context& context, Count number) {
        context.set(label, number);
        return all_of(go_ahead.one(), timer(handling_time), sub_flow(child, number));
      })
      .execute([=](Context& context) {
        if (!context.sub_flow_outcome()->completed()) return fail("the sub-flow failed");
        return complete(context.sub_flow_result(child));
      });
  runtime.host(child);
  runtime.host(parent);

  const Count offered = keep_open(200, stop, [&](Count number) {
    return see_flow_through(runtime.flow(parent, std::to_string(number)), number, &takings);
  });
  usual_fate.check_met(takings, offered);
  const auto is_gone = [&](const auto& type) {
    return runtime.list_flows({.type = type.name()}).get().runs.empty();
  };
  await_that([&] { return is_gone(parent) && is_gone(child); }, "runs outlast their retention");
}

/// The producer is held back by the queue's `max_depth`.
void overload_queue(Runtime& runtime, const std::stop_token& stop, Takings& takings) {
  const Queue<std::string> queue{fresh_name("soak")};
  const QueueHandle handle = runtime.queue(queue.name());
  handle.configure({.max_depth = 1000, .max_in_flight_per_key = 1, .keep_dead = kept_for}).get();
  const auto consume = [&takings](MessageContext& context, const std::string& text) {
    const Count number = std::stoll(text);
    if (usual_fate.dooms(number) && context.delivery() == prompt_retry.attempts)
      note_end(takings, number, false);
    usual_fate.attempt(number, context.delivery());
    note_end(takings, number, true);
  };
  const Consumer consumer = runtime.consume(queue, consume, {.concurrency = 4, .retry = prompt_retry});
  const auto message = [&](Count number) {
    const std::string own = std::to_string(number);
    const std::string shared = std::to_string(number / 4);
    // Some are too large to be stored within their message.
    return queue.message(text_of(number, number % 16 == 0 ? 2 * limits::inline_payload_size : 100),
                         {.group = number % 2 == 0 ? shared : "",
                          .key = number % 2 == 1 ? shared : "",
                          .deduplicate = own,
                          .window = number % 3 == 0 ? std::optional{kept_for} : std::nullopt});
  };

  Count offered = 0;
  Count refusals = 0;
  for (std::vector<Count> waiting; !stop.stop_requested() || !waiting.empty();) {
    while (!stop.stop_requested() && waiting.size() < 100) waiting.push_back(offered++);
    const std::vector<Count> sent = std::exchange(waiting, {});
    const std::vector<Enqueued> answers =
        handle.enqueue_all(sent | std::views::transform(message) | std::ranges::to<std::vector>()).get();
    for (const auto& [number, answer] : std::views::zip(sent, answers)) {
      if (answer.error && !Failure::from(answer.error).is<QueueFull>()) std::rethrow_exception(answer.error);
      if (answer.error) waiting.push_back(number);
    }
    refusals += std::ssize(waiting);
    if (!waiting.empty()) std::this_thread::sleep_for(nagging);
  }
  check(refusals > 0, "the queue was never full");
  handle.drained().get(2min);
  usual_fate.check_met(takings, offered);
  check(std::cmp_equal(handle.stats().get().deaths, takings.given_up.load()), "dead messages are miscounted");
  await_that([&] { return handle.stats().get().dead == 0; }, "dead messages outlast keep_dead");
}

/// The producer keeps a backlog, and trims the log. A piece that fails has a key of its own, whose letter is
/// retried once and then deleted.
void overload_processor(Runtime& runtime, const std::stop_token& stop, Takings& takings) {
  constexpr Count backlog = 1000;
  const Log<std::string> log{fresh_name("soak")};
  const AttributeMap<Count> sums{"sums"};
  const auto retried = std::make_shared<std::atomic<Count>>(-1);
  const auto consume = [sums, retried, &takings](EventContext& context, const std::string& text) {
    const Count number = std::stoll(text);
    event_fate.attempt(number, number == *retried ? 2 : 1);
    if (event_fate.trips(number)) return note_end(takings, number, true);
    context.set(sums, context.key(), context.get(sums, context.key()).value_or(0) + number);
    ++takings.ended;
  };
  const Processor processor = runtime.process(
      log.name(), log, consume, {.segments = 4, .batch_size = 8, .on_error = OnError::dead_letter});
  const auto tidy = [&] {
    for (const std::string& key : processor.parked_keys().get()) {
      *retried = std::stoll(key);
      if (processor.retry_letters(key).get()) continue;
      processor.discard_letters(key).get();
      note_end(takings, *retried, false);
    }
    runtime.log(log).trim().get();
  };

  auto tidying = std::async(std::launch::async, [&] {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(nagging)) tidy();
  });
  Count offered = 0;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(nagging)) {
    std::vector<Event<std::string>> events;
    for (; offered < takings.ended + backlog; ++offered) {
      const bool fails = event_fate.dooms(offered) || event_fate.trips(offered);
      events.push_back(
          {fails ? std::to_string(offered) : fmt::format("key-{}", offered % 64), text_of(offered)});
    }
    if (!events.empty()) runtime.log(log).append(events).get();
  }
  tidying.get();
  processor.caught_up().get(2min);
  tidy();
  for (const auto& [key, sum] : processor.entries(sums).get()) takings.sum += sum;
  event_fate.check_met(takings, offered);
}

/// An instance that fails is restarted, once.
Future<void> see_job_through(const Client* client, std::string job, Count number, Takings* takings) {
  const JobInstance instance = client->job(fmt::format("{}-{}", job, number));
  Params parameters{{"number", std::to_string(number)}, {"attempt", "1"}};
  co_await instance.start(job, parameters);
  Outcome outcome = co_await client->result(instance.id());
  if (!outcome.completed()) {
    parameters["attempt"] = "2";
    co_await instance.restart(parameters);
    outcome = co_await client->result(instance.id());
  }
  note_end(*takings, number, outcome.completed());
  co_await instance.remove();
}

/// There are more instances than a process carries out at once.
void overload_job(Runtime& runtime, const std::stop_token& stop, Takings& takings) {
  Job job{fresh_name("soak")};
  job.step("prepare").batchlet("prepare").next("handle");
  job.step("handle").batchlet("handle").partition({.partitions = 2, .threads = 1});
  job.batchlet("prepare", [](StepContext& context) { context.set_persistent_data(text_of(0)); });
  job.batchlet("handle", [](StepContext& context) {
    const JobContext whole = context.job();
    const Params& parameters = whole.params();
    const Count number = std::stoll(parameters.at("number"));
    usual_fate.attempt(number, std::stoi(parameters.at("attempt")), long_handling_time(number));
  });
  runtime.host(job);

  const Count offered = keep_open(limits::hosted_runs + 16, stop, [&](Count number) {
    return see_job_through(&runtime, job.name(), number, &takings);
  });
  usual_fate.check_met(takings, offered);
}

}  // namespace

const std::array<Overload, 6> overloads{{{"items", overload_stream},
                                         {"runs", overload_runs},
                                         {"flows", overload_flow},
                                         {"messages", overload_queue},
                                         {"events", overload_processor},
                                         {"jobs", overload_job}}};

}  // namespace weir::bench
