// The bounds that it is no error to reach.

#include <algorithm>
#include <limits>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "test/limits/caps.hpp"
#include "test/limits/trial.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/thrown.hpp"

namespace weir::test {
namespace {

/// The bound, one more, and `times` the bound.
std::vector<std::size_t> around(std::size_t bound, std::size_t times) {
  return {bound, bound + 1, times * bound};
}

/// Runs a pipeline file whose output is dropped.
Outcome run_commands(std::string_view text, decltype(StandardStreams::on_error_line) on_error_line) {
  Site site;
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  const Pipeline pipeline = load_pipeline(site.files.write("file", text),
                                          {.output = nowhere, .on_error_line = std::move(on_error_line)});
  site->run(pipeline, "run").result().get();
  ::close(nowhere);
  const RunStatus stored = site->status("run").get();
  return {stored.state, stored.failures};
}

/// Counts the calls that are held up at once.
struct Crowd {
  void join() {
    const std::size_t now = ++present;
    for (std::size_t seen = most; now > seen && !most.compare_exchange_weak(seen, now);) continue;
    gate.pass();
    --present;
    ++passed;
  }
  Gate gate;
  std::atomic<std::size_t> present = 0;
  std::atomic<std::size_t> most = 0;
  std::atomic<std::size_t> passed = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(bounds)

BOOST_AUTO_TEST_CASE(figures_are_stored_for_only_so_many_tasks) {
  for (const std::size_t count : around(limits::measured_tasks, 3)) {
    const Caps caps{128 * mebibyte + count * capped_stack};
    Gate gate;
    SharedStore store;
    Runtime runtime{store.options()};
    Pipeline pipeline{"pipeline", {.parallel = unlimited}};
    for (std::size_t at = 0; at < count; ++at) pipeline.task(std::to_string(at), [&] { gate.pass(); });
    const RunHandle run = runtime.run(pipeline);
    const auto is_running = [](const TaskStatus& task) { return task.state == State::running; };
    BOOST_REQUIRE(eventually([&] { return std::ranges::all_of(run.snapshot().tasks, is_running); }));
    store.skip(store.options().lease / 4);
    BOOST_REQUIRE(eventually([&] { return !runtime.figures(run.id()).get().tasks.empty(); }));
    BOOST_TEST(runtime.figures(run.id()).get().tasks.size() == limits::measured_tasks);
    gate.open();
    BOOST_TEST(run.result().get().completed());
  }
}

BOOST_AUTO_TEST_CASE(a_process_catalogues_only_so_many_logs_and_appends_to_any_number) {
  const Caps caps{128 * mebibyte};
  Site site;
  std::size_t made = 0;
  for (const std::size_t count : around(limits::catalogued_logs, 2)) {
    std::vector<Future<Token>> appended;
    for (; made < count; ++made) appended.push_back(site->append(std::to_string(made), "", ""));
    BOOST_TEST(
        std::ranges::all_of(appended, [](const Future<Token>& token) { return token.get().position == 1; }));
    BOOST_TEST(site->logs().get().size() == limits::catalogued_logs);
  }
}

BOOST_AUTO_TEST_CASE(a_process_catalogues_only_so_many_parts_of_a_flow) {
  for (const std::size_t count : around(limits::catalogued_parts, 10)) {
    const Caps caps{64 * mebibyte};
    Site site;
    site.in_step([&](Context& context) {
      for (std::size_t at = 0; at < count; ++at) context.set(Attribute<int>{std::to_string(at)}, 1);
    });
    const auto listed =
        std::ranges::count(site->flow_parts("flow").get(), FlowPart::Kind::attribute, &FlowPart::kind);
    BOOST_TEST(std::cmp_equal(listed, limits::catalogued_parts));
    BOOST_TEST(site->flow("flow", "run").get({std::to_string(count - 1)}).get().has_value());
  }
}

BOOST_AUTO_TEST_CASE(only_so_many_failures_are_stored_with_a_run) {
  for (const std::size_t count : around(limits::stored_failures, 10)) {
    const Caps caps{64 * mebibyte};
    Site site;
    Pipeline pipeline{"pipeline", {.keep_going = true}};
    for (std::size_t at = 0; at < count; ++at) pipeline.task(std::to_string(at), [] { throw Error{"no"}; });
    BOOST_CHECK_THROW(site.run(pipeline), Error);
    const RunStatus stored = site->status("run").get();
    BOOST_TEST(stored.failures.size() == limits::stored_failures);
    BOOST_TEST(
        std::ranges::all_of(stored.tasks, [](const TaskStatus& task) { return task.failure.has_value(); }));
  }
}

BOOST_AUTO_TEST_CASE(a_long_cause_is_cut_by_every_kind_of_work) {
  for (const std::size_t size : around(limits::failure_message_size, 1024)) {
    const Caps caps{192 * mebibyte};
    const auto give_up = [=](auto& /*context*/) -> Text { throw PermanentError{filler(size)}; };
    const Text kept = filler(limits::failure_message_size);
    Site pipelines;
    BOOST_CHECK_THROW(pipelines.in_task(give_up), Error);
    BOOST_CHECK(pipelines->status("run").get().failures.at(0).message == kept);

    Site jobs;
    BOOST_CHECK_THROW(jobs.in_batchlet(give_up), Error);
    BOOST_CHECK(jobs->job("run").latest().get().steps.at(0).failure.value().message == kept);

    Site site;
    BOOST_CHECK_THROW(site.in_step(give_up), RunFailed);
    BOOST_CHECK(site->flow("flow", "run").outcome().get().failure.value().message == kept);

    const Queue<int> queue{"queue"};
    site->consume(queue, [=](MessageContext& context) { give_up(context); });
    const std::string id = site->enqueue(queue, 1).get().id;
    site->queue(queue.name()).drained().get();
    BOOST_CHECK(site->queue(queue.name()).peek(id).get().last_error == kept);

    site.process(give_up, {.segments = 1, .on_error = OnError::dead_letter});
    BOOST_CHECK(site->processor("processor").letters("key").get().at(0).cause ==
                filler(limits::letter_cause_size));
  }
}

BOOST_AUTO_TEST_CASE(a_long_tracestate_loses_its_last_entries) {
  const Text first = "a=" + filler(limits::tracestate_size - 2);
  for (const std::size_t more : {0, 1, 1'000'000}) {
    const Text state = first + repeat(",b=1", more);
    const Caps caps{mebibyte};
    BOOST_TEST(TraceContext("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", state).tracestate() ==
               first);
  }
}

BOOST_AUTO_TEST_CASE(standard_error_comes_in_pieces_and_only_its_end_is_stored) {
  for (const std::size_t size : around(limits::error_line_size, 2048)) {
    const Caps caps{32 * mebibyte};
    Collected<std::size_t> lines;
    const Outcome outcome =
        run_commands(fmt::format("tasks: {{a: {{run: head -c {} /dev/zero >&2; false}}}}", size),
                     [&](const TaskId&, std::string_view line) { lines.add(line.size()); });
    BOOST_TEST(lines.size() == (size - 1) / limits::error_line_size + 1);
    BOOST_TEST(lines.sorted().back() == limits::error_line_size);
    BOOST_TEST(outcome.failures.at(0).output.size() == limits::error_output_size);
  }
}

BOOST_AUTO_TEST_CASE(output_that_is_held_back_or_waits_for_its_reader_takes_little_memory) {
  for (const std::size_t size : around(limits::spool_memory, 2048)) {
    const Caps caps{32 * mebibyte};
    Collected<Text> said;
    const Outcome outcome = run_commands(fmt::format(R"(tasks:
          size: {{run: echo {}}}
          held: {{each: 'head -c $1 /dev/zero', from: size, retry: {{attempts: 2}}}}
          count: {{run: wc -c >&2, from: held}})",
                                                     size),
                                         [&](const TaskId&, std::string_view line) { said.add(Text{line}); });
    BOOST_TEST(outcome.completed());
    BOOST_TEST(said.all() == std::vector{std::to_string(size)}, boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(only_so_many_partitions_run_at_once) {
  const Caps caps{128 * mebibyte + limits::partition_threads * capped_stack};
  constexpr std::size_t count = 2 * limits::partition_threads;
  Crowd crowd;
  Site site;
  Job job{"job"};
  job.step("step").batchlet("join").partition({.partitions = count});
  const RunHandle run = site->run(job.batchlet("join", [&](StepContext&) { crowd.join(); }));
  BOOST_TEST(crowd.gate.reached(limits::partition_threads));
  crowd.gate.open();
  BOOST_TEST(run.result().get().completed());
  BOOST_TEST(crowd.most == limits::partition_threads);
  BOOST_TEST(crowd.passed == count);
}

BOOST_AUTO_TEST_CASE(only_so_many_continuations_run_at_once) {
  const Caps caps{128 * mebibyte + limits::callback_threads * capped_stack};
  constexpr std::size_t count = 10 * limits::callback_threads;
  Crowd crowd;
  Site site;
  site->start("unhosted", "run").get();
  const Future<Outcome> ended = site->result("run");
  for (std::size_t at = 0; at < count; ++at) ended.then([&](const Outcome&) { crowd.join(); });
  site->cancel("run");
  BOOST_TEST(crowd.gate.reached(limits::callback_threads));
  crowd.gate.open();
  BOOST_TEST(eventually([&] { return crowd.passed == count; }));
  BOOST_TEST(crowd.most == limits::callback_threads);
}

BOOST_AUTO_TEST_CASE(more_messages_than_one_commit_takes_are_all_stored_and_handled) {
  for (const std::size_t count : around(limits::messages_per_commit, 5)) {
    const Caps caps{64 * mebibyte};
    Site site;
    const Queue<int> queue{"queue"};
    site->enqueue_all(queue, std::vector(count, queue.message(1))).get();
    BOOST_TEST(site->queue(queue.name()).stats().get().ready == count);
    site->consume(queue, [](int) {});
    site->queue(queue.name()).drained().get();
    BOOST_TEST(site->queue(queue.name()).stats().get().acknowledged == count);
  }
}

BOOST_AUTO_TEST_CASE(a_listing_leaves_out_a_payload_that_is_stored_apart) {
  for (const std::size_t size : around(limits::inline_payload_size, 1024)) {
    const Caps caps{64 * mebibyte};
    Site site;
    const QueueHandle queue = site->queue("queue");
    const std::string id = queue.enqueue(Envelope{filler(size)}).get().id;
    BOOST_TEST(queue.list(MessageState::ready).get().messages.at(0).abridged ==
               (size > limits::inline_payload_size));
    BOOST_CHECK(queue.peek(id).get().payload == filler(size));
  }
}

BOOST_AUTO_TEST_CASE(events_are_read_back_however_they_fall_into_blocks) {
  const auto check = [](std::size_t count, std::size_t size) {
    const Caps caps{64 * mebibyte};
    Site site;
    site->log(site_log).append(std::vector<Event<Text>>(count, {"", filler(size)})).get();
    std::size_t intact = 0;
    for (auto page = site->log(site_log).read({}, std::numeric_limits<std::size_t>::max()).get();
         !page.empty(); page = site->log(site_log).read(page.back().token).get())
      for (const Event<Text>& event : page) intact += event.value == filler(size) ? 1 : 0;
    BOOST_TEST(intact == count);
  };
  for (const std::size_t count : around(limits::block_events, 256)) check(count, 1);
  for (const std::size_t size : around(limits::block_size, 32)) check(3, size);
}

// These two keep the store in a file, so that only SQLite's cache of it counts.

BOOST_AUTO_TEST_CASE(a_processor_takes_little_memory_for_a_long_log_and_much_state) {
  constexpr std::size_t count = 3 * limits::cached_state_size / mebibyte;
  const TempDir folder;
  Site site{folder / "weir.db"};
  const AttributeMap<Text> map{"map"};
  for (std::size_t at = 0; at < count; ++at)
    site->append(site_log, std::to_string(at), filler(mebibyte)).get();
  const Caps caps{limits::cached_state_size + 96 * mebibyte};
  const auto keep = [=](EventContext& context, const Text& value) { context.set(map, context.key(), value); };
  const Processor processor = site->process("processor", site_log, keep, {.segments = 1});
  processor.caught_up().get(2min);
  BOOST_CHECK(processor.get(map, "0").get() == filler(mebibyte));
}

BOOST_AUTO_TEST_CASE(a_run_takes_little_memory_for_many_large_attributes) {
  constexpr std::size_t count = 32 * limits::cached_flow_size / mebibyte;
  const TempDir folder;
  Site site{folder / "weir.db"};
  const Caps caps{limits::cached_flow_size + 80 * mebibyte};
  TextFlow flow{"flow"};
  const auto step = flow.start_step("step");
  step.execute([=](Context& context, const Text& done) {
    context.set(AttributeMap<Text>{"map"}, done, filler(mebibyte));
    return done.size() < count ? go_to(step, done + '.') : complete<Text>();
  });
  site.run(flow);
  BOOST_CHECK(site->flow("flow", "run").get({"map", ""}).get() == filler(mebibyte));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
