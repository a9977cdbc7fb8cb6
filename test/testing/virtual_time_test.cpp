#include <array>
#include <thread>

#include <unistd.h>

#include "test/testing/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(virtual_time, Virtual)

BOOST_AUTO_TEST_CASE(a_timer_of_30_days_fires_at_its_moment_and_not_before) {
  const auto flow = approval_flow(month);
  runtime.host(flow);
  const auto run = runtime.flow(flow, "run");
  run.start(0);
  const Future<int> result = run.result();
  runtime.advance(month - 1ms);
  BOOST_TEST(!result.ready());
  runtime.advance(1ms);
  BOOST_TEST(result.ready());
  BOOST_TEST(result.get() == -1);
}

BOOST_AUTO_TEST_CASE(a_wait_skips_no_more_time_than_it_needs) {
  const auto flow = approval_flow(month);
  runtime.host(flow);
  for (const char* id : {"approved", "ignored"}) runtime.flow(flow, id).start(0).get();
  runtime.flow(flow, "approved").publish(approvals, 7);
  BOOST_TEST(runtime.wait(runtime.flow(flow, "approved").result()) == 7);
  BOOST_TEST(elapsed() == 0);
  BOOST_TEST(runtime.wait(runtime.flow(flow, "ignored").result()) == -1);
  BOOST_TEST(elapsed() == month_seconds);
}

BOOST_AUTO_TEST_CASE(timers_that_other_timers_set_fire_within_the_same_advance) {
  Flow<int, int> flow{"daily"};
  const auto day = flow.start_step("day");
  day.wait_for([](Context&) { return timer(24h); }).execute([=](Context& context, int count) {
    context.set(tally, count);
    return go_to(day, count + 1);
  });
  runtime.host(flow);
  runtime.flow(flow, "run").start(1);
  runtime.advance(std::chrono::days{10} + 23h);
  BOOST_TEST(runtime.flow(flow, "run").get(tally).get().value() == 10);
}

BOOST_AUTO_TEST_CASE(a_result_that_never_comes_is_an_error) {
  const auto flow = approval_flow(month);
  runtime.host(flow);
  runtime.flow(flow, "run").start(0).get();
  BOOST_TEST(thrown<TimedOut>([&] { runtime.wait(runtime.flow(flow, "run").result(), 1h); }) ==
             "the result had not come after 3600 s of virtual time");
  BOOST_CHECK_THROW(runtime.advance(-1s), InvalidArgument);
  BOOST_CHECK_THROW(runtime.advance(forever), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(a_handler_that_computes_or_sleeps_in_real_time_holds_the_clock) {
  Flow<int, int> flow{"slow"};
  flow.start_step("work").timeout(1ms).retry({.attempts = 1}).execute([](Context&) {
    std::this_thread::sleep_for(30ms);
    for (const auto end = std::chrono::steady_clock::now() + 30ms; std::chrono::steady_clock::now() < end;)
      continue;
    return complete(1);
  });
  runtime.host(flow);
  runtime.flow(flow, "run").start(0).get();
  BOOST_TEST(runtime.wait(runtime.flow(flow, "run").result()) == 1);
  BOOST_TEST(elapsed() == 0);
}

BOOST_AUTO_TEST_CASE(a_handler_that_waits_on_a_condition_lets_its_timeout_come) {
  Gate never_opened;
  Pipeline pipeline{"stuck"};
  pipeline.task("wait", [&](TaskContext& context) { never_opened.pass(context.stop_token()); },
                {.timeout = month});
  const Outcome outcome = runtime.wait(runtime.run(pipeline).result());
  BOOST_TEST(outcome.failures.at(0).kind == FailureKind::timeout);
  BOOST_TEST(elapsed() == month_seconds);
}

BOOST_AUTO_TEST_CASE(a_thread_that_a_handler_leaves_behind_does_not_hold_the_clock) {
  std::array<int, 2> ends{};
  BOOST_REQUIRE(::pipe(ends.data()) == 0);
  std::jthread reader;
  Pipeline pipeline{"starting"};
  pipeline.task("start", [&] {
    reader = std::jthread{[&] {
      for (char byte = 0; ::read(ends[0], &byte, 1) > 0;) continue;
      ::close(ends[0]);
    }};
  });
  BOOST_CHECK_NO_THROW(runtime.wait(runtime.run(pipeline).result()));
  ::close(ends[1]);
  reader.join();
}

BOOST_AUTO_TEST_CASE(a_handler_that_never_rests_is_an_error) {
  std::atomic<bool> done = false;
  testing::Runtime impatient{{.deadline = 2s}};
  Pipeline pipeline{"busy"};
  pipeline.task("sleep", [&] {
    while (!done) std::this_thread::sleep_for(20ms);
  });
  impatient.run(pipeline);
  BOOST_TEST(contains(thrown<TimedOut>([&] { impatient.settle(); }), "did not come to rest"));
  done = true;
}

BOOST_AUTO_TEST_CASE(busy_threads_of_the_program_neither_hold_the_clock_nor_hurry_it) {
  std::vector<std::jthread> load(2);
  for (std::jthread& thread : load) {
    thread = std::jthread{[](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::this_thread::yield();
    }};
  }
  Virtual later;
  Collected<double> attempts;
  Pipeline pipeline{"retried"};
  const auto source = pipeline.source<int>("source", [](Sink<int>& out) { out.put(1); });
  const auto failing = [&](int) {
    attempts.add(later.elapsed());
    throw Error{"no"};
  };
  source.sink("sink", failing, {.retry = {.attempts = 5, .jitter = 0}});
  later.runtime.wait(later.runtime.run(pipeline).result());
  BOOST_TEST(attempts.all() == (std::vector<double>{0, 1, 3, 7, 15}));
}

BOOST_AUTO_TEST_CASE(a_controller_has_its_first_heartbeats_on_time_and_fewer_in_a_long_quiet) {
  struct Counting : DefaultPipelineController {
    explicit Counting(std::atomic<int>& given) : beats{given} {}
    PipelineActions on_heartbeat(const PipelineView& /*view*/) override {
      ++beats;
      return {};
    }
    std::atomic<int>& beats;
  };
  std::atomic<int> beats = 0;
  Pipeline pipeline{"patient"};
  pipeline.task("sleep", [](TaskContext& context) { context.sleep_for(month); });
  pipeline.controller([&] { return std::make_unique<Counting>(beats); });
  runtime.host(pipeline);
  runtime.start("patient", "run");
  runtime.advance(1h);
  BOOST_TEST(beats == 60);
  BOOST_TEST(runtime.wait(runtime.result("run")).completed());
  BOOST_TEST(elapsed() == month_seconds);
  BOOST_TEST(beats < 100);
}

BOOST_AUTO_TEST_CASE(a_delayed_message_comes_on_time) {
  Collected<double> deliveries;
  runtime.consume(mail, [&](int) { deliveries.add(elapsed()); });
  runtime.enqueue(mail, 1, {.delay = month}).get();
  runtime.wait(runtime.queue(mail.name()).drained());
  BOOST_TEST(deliveries.all() == std::vector{month_seconds});
  BOOST_TEST(elapsed() == month_seconds);
}

BOOST_AUTO_TEST_CASE(sources_that_drain_a_queue_or_a_log_end_without_time_passing) {
  std::atomic<int> sum = 0;
  runtime.enqueue(mail, 1).get();
  runtime.append(payments, "key", 2).get();
  Pipeline pipeline{"draining"};
  pipeline.from_queue("queue", mail, {.drain = true})
      .sink("messages", [&](int value) { sum += value; }, {.stateless = true});
  pipeline.from_log("log", payments, {.drain = true})
      .sink("events", [&](const Event<int>& event) { sum += event.value; }, {.stateless = true});
  BOOST_TEST(runtime.wait(runtime.run(pipeline).result()).completed());
  BOOST_TEST(sum == 3);
  BOOST_TEST(elapsed() == 0);
}

BOOST_AUTO_TEST_CASE(a_schedule_starts_each_run_of_a_month) {
  std::atomic<int> runs = 0;
  Flow<> flow{"weekly"};
  flow.start_step("count").execute([&](Context&) {
    ++runs;
    return complete();
  });
  runtime.host(flow);
  runtime.schedule({.name = "weekly", .every = std::chrono::weeks{1}}, flow);
  runtime.advance(std::chrono::weeks{4});
  BOOST_TEST(runs == 4);
}

BOOST_AUTO_TEST_SUITE_END()
