#include <fmt/core.h>

#include "test/limits/caps.hpp"
#include "test/limits/trial.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {
namespace {

/// Sets timers at the start.
struct TimerSetter final : DefaultPipelineController {
  TimerSetter(std::size_t count, std::size_t tag_size) : timers{count}, tag{tag_size} {}
  PipelineActions on_pipeline_started(const PipelineView& view) override {
    PipelineActions actions = DefaultPipelineController::on_pipeline_started(view);
    actions.reserve(actions.size() + timers);
    for (std::size_t left = timers; left > 0; --left) actions.emplace_back(SetTimer{1h, filler(tag)});
    return actions;
  }
  std::size_t timers;
  std::size_t tag;
};

void set_timers(Site& site, std::size_t count, std::size_t tag_size) {
  Pipeline pipeline{"pipeline"};
  pipeline.task("task", [] {});
  pipeline.controller([=] { return std::make_unique<TimerSetter>(count, tag_size); });
  site.run(pipeline);
}

void pass_an_item(Site& site, TaskOptions options) {
  Pipeline pipeline{"pipeline"};
  pipeline.source<int>("source", [](Sink<int>& out) { out.put(1); })
      .sink("sink", [](int) {}, std::move(options));
  site.run(pipeline);
}

/// Has the processor park so many events, under the keys that `key_of` gives.
void park(Site& site, std::size_t count, Text (*key_of)(std::size_t)) {
  std::vector<Event<Text>> events(count - 1);
  for (std::size_t at = 0; at < events.size(); ++at) events[at].key = key_of(at);
  site->log(site_log).append(events).get();
  site.process([](EventContext&) { throw Error{"no"}; }, {.segments = 1, .on_error = OnError::dead_letter});
}

int as_int(std::size_t amount) { return static_cast<int>(amount); }

}  // namespace

BOOST_AUTO_TEST_SUITE(counts)

BOOST_AUTO_TEST_CASE(those_of_pipelines_are_held_to_their_limits) {
  try_limits({
      {.what = "tasks",
       .limit = limits::tasks,
       .ask =
           [](Site&, std::size_t n) {
             Pipeline pipeline{"pipeline"};
             for (std::size_t at = 0; at < n; ++at) pipeline.task(std::to_string(at), [] {});
             BOOST_TEST(pipeline.graph().tasks.size() == n);
           },
       .memory = 256 * mebibyte},
      {"capacity", limits::queue_capacity,
       [](Site& site, std::size_t n) { pass_an_item(site, {.capacity = as_int(n)}); }},
      {.what = "workers",
       .limit = limits::workers,
       .ask = [](Site& site, std::size_t n) { site.in_task([](TaskContext&) {}, {.workers = as_int(n)}); },
       .memory = limits::workers.most * capped_stack},
      {"workers of autoscaling", limits::workers,
       [](Site& site, std::size_t n) { pass_an_item(site, {.autoscale = {.max_workers = as_int(n)}}); }},
      {"breaker's window", limits::breaker_window,
       [](Site& site, std::size_t n) {
         pass_an_item(site, {.breaker = {.window = {{.calls = as_int(n)}}}});
       }},
      {.what = "timers",
       .limit = limits::timers,
       .ask = [](Site& site, std::size_t n) { set_timers(site, n, 1); },
       .far = 100'000,
       .memory = 128 * mebibyte},
      {"timer's tag", limits::timer_tag_size, [](Site& site, std::size_t n) { set_timers(site, 1, n); }},
  });
}

BOOST_AUTO_TEST_CASE(those_of_flows_and_jobs_are_held_to_their_limits) {
  try_limits({
      {.what = "open executions",
       .limit = limits::open_executions,
       .ask =
           [](Site& site, std::size_t n) {
             TextFlow flow{"flow", {.attempts_per_second = 1}};
             const auto each = flow.step("each").execute([](Context&) { return complete_now<Text>(); });
             flow.start_step("first").retry({.attempts = 1}).execute([=](Context&) {
               return Decision{.next = {n, {each.name, ""}}};
             });
             site.run(flow);
           },
       .far = 300'000,
       .memory = 512 * mebibyte},
      {.what = "job's elements",
       .limit = limits::job_elements,
       .ask =
           [](Site&, std::size_t n) {
             Job job{"job"};
             for (std::size_t at = 0; at < n; ++at)
               job.step(fmt::format("s{}", at))
                   .batchlet("given")
                   .next(at + 1 < n ? fmt::format("s{}", at + 1) : "");
             job.check();
           },
       .far = 200'000,
       .memory = 1024 * mebibyte},
      {"partitions of a plan", limits::partitions,
       [](Site&, std::size_t n) {
         Job job{"job"};
         job.step("step").batchlet("given").partition({.partitions = n});
         job.check();
       }},
      {"partitions of a mapper", limits::partitions,
       [](Site& site, std::size_t n) {
         Job job{"job"};
         job.step("step").batchlet("wait").partition({.mapper = "plan"});
         job.mapper("plan", [=](StepContext&) { return PartitionPlan{.partitions = n, .threads = 1}; });
         // It is ended at its first partition, as each would take a commit.
         const Promise<void> begun;
         job.batchlet("wait", [=](StepContext& in) {
           begun.set_value();
           Gate{}.pass(in.stop_token());
         });
         const RunHandle run = site->run(job);
         run.result().on_ready([=](const auto&) { begun.set_value(); });
         begun.future().get();
         run.terminate().get();
         const Outcome outcome = run.result().get();
         if (outcome.state != State::cancelled) throw Error{outcome.failures.at(0).message};
       }},
  });
}

BOOST_AUTO_TEST_CASE(those_of_queues_and_processors_are_held_to_their_limits) {
  static const Queue<int> queue{"queue"};
  try_limits({
      {"concurrency", limits::concurrency,
       [](Site& site, std::size_t n) {
         site->consume(queue, [](int) {}, {.concurrency = as_int(n)});
         site->enqueue(queue, 1).get();
         site->queue(queue.name()).drained().get();
       }},
      {"messages that a source holds", limits::concurrency,
       [](Site& site, std::size_t n) {
         Pipeline pipeline{"pipeline"};
         pipeline.from_queue("source", queue, {.in_flight = as_int(n), .drain = true})
             .sink("sink", [](int) {}, {.stateless = true});
         site.run(pipeline);
       }},
      {"rate", limits::rate_count,
       [](Site& site, std::size_t n) {
         site->queue(queue.name()).configure({.rate = Rate{as_int(n)}}).get();
       }},
      {"segments", limits::segments,
       [](Site& site, std::size_t n) { site.process([](EventContext&) {}, {.segments = n}); }},
      {"segments to scale to", limits::segments,
       [](Site& site, std::size_t n) {
         site->process("processor", site_log, [](const Text&) {},
                       {.segments = limits::segments.most - 1, .max_segments = 0});
         BOOST_TEST(site->processor("processor").scale(n).get());
       }},
      {"batch", limits::events_per_batch,
       [](Site& site, std::size_t n) {
         site.process([](EventContext&) {}, {.segments = 1, .batch_size = n});
       }},
      {.what = "parked keys",
       .limit = limits::parked_keys,
       .ask = [](Site& site,
                 std::size_t n) { park(site, n, [](std::size_t at) { return std::to_string(at); }); },
       .far = 100'000,
       .memory = 64 * mebibyte},
      {.what = "letters of a key",
       .limit = limits::letters_per_key,
       .ask = [](Site& site, std::size_t n) { park(site, n, [](std::size_t) { return Text{"key"}; }); },
       .far = 100'000,
       .memory = 64 * mebibyte},
  });
}

BOOST_AUTO_TEST_CASE(pages_are_held_to_their_limit) {
  using limits::page_size;
  try_limits({
      {"runs", page_size, [](Site& site, std::size_t n) { site->list({.limit = n}).get(); }},
      {"flows", page_size,
       [](Site& site, std::size_t n) { site->list_flows({.type = "flow", .limit = n}).get(); }},
      {"jobs", page_size, [](Site& site, std::size_t n) { site->list_jobs({.limit = n}).get(); }},
      {"messages", page_size,
       [](Site& site, std::size_t n) { site->queue("queue").list(MessageState::ready, n).get(); }},
      {"keyed state", page_size,
       [](Site& site, std::size_t n) {
         site.process([](EventContext&) {});
         site->processor("processor").entries(AttributeMap<int>{"map"}, "", n).get();
       }},
  });
}

BOOST_AUTO_TEST_CASE(nesting_is_held_to_its_limit) {
  using limits::file_depth;
  try_limits({
      {.what = "YAML",
       .limit = file_depth,
       .ask =
           [](Site& site, std::size_t n) {
             // No key of a pipeline file takes a value that is so deep, so the first fault is another.
             const Text refusal = thrown<FileError>(
                 [&] { load_pipeline(site.files.write("file", Text(n, '[') + Text(n, ']'))); });
             if (!refusal.contains("must be a map")) throw Error{refusal};
           },
       .far = 1'000'000},
      {.what = "included files",
       .limit = file_depth,
       .ask =
           [](Site& site, std::size_t n) {
             for (std::size_t at = 1; at < n; ++at)
               site.files.write(std::to_string(at), fmt::format("tasks: {{a: {{pipeline: '{}'}}}}", at + 1));
             site.files.write(std::to_string(n), "tasks: {a: {run: x}}");
             load_pipeline(site.files / "1");
           },
       .far = 1000},
      {.what = "XML",
       .limit = file_depth,
       .ask =
           [](Site& site, std::size_t n) {
             Text text = "<job id='j' xmlns='https://jakarta.ee/xml/ns/jakartaee' version='2.0'>";
             for (std::size_t at = 0; at < n; ++at) text += fmt::format("<flow id='f{}'>", at);
             Job::from_file(site.files.write(
                 "file", text + "<step id='s'><batchlet ref='r'/></step>" + repeat("</flow>", n) + "</job>"));
           },
       .overhead = 3,
       .far = 100'000},
      {.what = "flows of a job",
       .limit = file_depth,
       .ask =
           [](Site&, std::size_t n) {
             Job job{"job"};
             JobElement innermost = job.flow("outermost");
             for (std::size_t at = 1; at < n; ++at) innermost = innermost.flow(fmt::format("f{}", at));
             innermost.step("step").batchlet("given");
             job.check();
           },
       .overhead = 1,
       .far = 10'000,
       .memory = 64 * mebibyte},
      {.what = "defaults of a substitution",
       .limit = file_depth,
       .ask =
           [](Site&, std::size_t n) {
             Job job{"job"};
             job.step("step").batchlet("given",
                                       {{"text", repeat("#{jobParameters['p']}?:", n) + Text(n, ';')}});
             job.check(Params{});
           },
       .far = 100'000},
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
