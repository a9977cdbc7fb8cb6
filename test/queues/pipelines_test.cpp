#include "test/queues/fixture.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(pipelines)

const TaskOptions stateless{.stateless = true};
const QueueSourceOptions draining{.drain = true};

State end_of(Site& site, const Pipeline& pipeline) {
  return got(site.runtime().run(pipeline).result()).state;
}

ON_EACH_STORE(a_pipeline_carries_one_queue_into_another) {
  const Queue<int> squares{"squares"};
  site.put_all(3000);
  Pipeline pipeline{"square"};
  pipeline.from_queue("read", jobs, draining)
      .filter(
          "even", [](int number) { return number % 2 == 0; }, stateless)
      .map(
          "square", [](int number) { return number * number; }, stateless)
      .to_queue("write", squares);
  BOOST_TEST(end_of(site, pipeline) == State::completed);
  BOOST_TEST(site.stats().acknowledged == 3000U);
  BOOST_TEST(got(site.runtime().queue(squares.name()).stats()).ready == 1500U);
}

ON_EACH_STORE(a_message_is_acknowledged_when_all_that_came_from_it_is_finished) {
  const std::string slow = site.put(0);
  site.put(1);
  Pipeline pipeline{"fan"};
  const auto parts =
      pipeline.from_queue("read", jobs, draining)
          .flat_map("split", [](int number) { return Ints{10 * number, 10 * number + 1}; }, stateless);
  parts.sink("quick", site.seen.adder(), stateless);
  parts.sink("slow", [&site](int part) { part == 1 ? site.gate.pass() : void(); },
             {.workers = 2, .stateless = true});
  const RunHandle run = site.runtime().run(pipeline);
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 1));
  BOOST_TEST(site.peek(slow).state == MessageState::in_flight);
  BOOST_TEST(!run.result().ready());
  site.gate.open();
  BOOST_TEST(got(run.result()).state == State::completed);
  BOOST_TEST(site.stats().acknowledged == 2U);
}

ON_EACH_STORE(batches_fill_up_and_the_last_is_flushed) {
  site.put_all(250);
  Pipeline pipeline{"batches"};
  pipeline.from_queue("read", jobs, draining)
      .batch("gather", {.size = 100})
      .sink(
          "count", [&site](const Ints& batch) { site.seen.add(static_cast<int>(batch.size())); }, stateless);
  BOOST_TEST(end_of(site, pipeline) == State::completed);
  BOOST_TEST(site.seen.all().front() == 100);
  BOOST_TEST(site.stats().acknowledged == 250U);
}

ON_EACH_STORE(a_source_holds_no_more_than_it_is_told_and_flushes_a_batch_then) {
  site.put_all(10);
  Pipeline pipeline{"bounded"};
  pipeline.from_queue("read", jobs, {.in_flight = 4, .visibility = 16s})
      .batch("gather", {.size = 100})
      .sink(
          "wait", [&site](TaskContext& context, const Ints&) { site.gate.pass(context.stop_token()); },
          stateless);
  const RunHandle run = site.runtime().run(pipeline);
  BOOST_REQUIRE(site.gate.reached());
  const auto lease_end = [&] { return got(site.queue().list(MessageState::in_flight)).messages.at(0).time; };
  const Time first_end = lease_end();
  site.advance(8s);
  BOOST_TEST(eventually([&] { return lease_end() > first_end; }));
  BOOST_TEST(site.stats().in_flight == 4U);

  got(run.cancel());
  BOOST_TEST(got(run.result()).state == State::cancelled);
  BOOST_TEST(site.reaches(&QueueStats::ready, 10));
  BOOST_TEST(site.stats().failures + site.stats().expiries == 0U);
}

ON_EACH_STORE(only_the_message_whose_item_failed_uses_up_a_delivery) {
  site.put_all(5);
  const std::string bad = site.put(5);
  site.put_all(5);
  Pipeline pipeline{"fails"};
  const auto read =
      pipeline.from_queue("read", jobs, {.in_flight = 8, .retry = {.attempts = 1}, .drain = true});
  read.sink("content", [](int) {}, stateless);
  read.sink(
      "picky", [](int number) { number == 5 ? throw std::runtime_error{"not five"} : void(); }, stateless);
  BOOST_TEST(end_of(site, pipeline) == State::failed);
  BOOST_TEST(site.reaches(&QueueStats::in_flight, 0));
  BOOST_TEST(site.peek(bad).state == MessageState::dead);
  BOOST_TEST(site.peek(bad).last_error == "not five");
  BOOST_TEST(site.stats().failures == 1U);

  BOOST_TEST(end_of(site, pipeline) == State::completed);
  BOOST_TEST(site.stats().acknowledged == 10U);
}

ON_EACH_STORE(a_message_that_cannot_be_decoded_is_dead_and_the_pipeline_goes_on) {
  const std::string bad = got(site.queue().enqueue(Envelope{"\xff\xff\xff"})).id;
  site.put(1);
  Pipeline pipeline{"decodes"};
  pipeline.from_queue("read", jobs, draining).sink("keep", site.seen.adder(), stateless);
  BOOST_TEST(end_of(site, pipeline) == State::completed);
  BOOST_TEST(contains(site.peek(bad).last_error, "cannot be decoded"));
  BOOST_TEST(site.seen.all() == Ints{1});
}

ON_EACH_STORE(a_loop_worker_finishes_its_items_by_saying_so_or_by_completing) {
  site.put_all(50);
  Pipeline pipeline{"loops"};
  const auto passes_on = [](Source<int>& in, Sink<int>& out) {
    for (const int number : in) {
      out.put(number);
      in.finish();
    }
  };
  const auto sums = [&site](Source<int>& in) {
    for (const int number : in) {
      site.seen.add(number);
      if (number == 9) in.finish();
    }
    site.gate.pass();
  };
  pipeline.from_queue("read", jobs, draining)
      .transform<int>("pass", passes_on, stateless)
      .consume("sum", sums, stateless);
  const RunHandle run = site.runtime().run(pipeline);
  BOOST_REQUIRE(site.gate.reached());
  BOOST_TEST(site.seen.all() == numbers(0, 50));
  BOOST_TEST(site.stats().in_flight >= 40U);
  site.gate.open();
  BOOST_TEST(got(run.result()).state == State::completed);
  BOOST_TEST(site.stats().acknowledged == 50U);
}

ON_EACH_STORE(what_a_pipeline_that_stops_reading_did_not_handle_stays_in_the_queue) {
  site.put_all(100);
  Pipeline pipeline{"head"};
  const auto first_three = [&site](TaskContext& context, int number) {
    site.seen.add(number);
    if (number == 2) context.close_input();
  };
  pipeline.from_queue("read", jobs, {.in_flight = 50})
      .map(
          "same", [](int number) { return number; }, stateless)
      .sink("head", first_three, stateless);
  BOOST_TEST(end_of(site, pipeline) == State::completed);
  BOOST_TEST(site.reaches(&QueueStats::in_flight, 0));
  BOOST_TEST(site.stats().ready >= 97U);
  BOOST_TEST(site.stats().failures == 0U);
}

ON_EACH_STORE(a_task_with_state_must_have_a_hook_whose_state_is_stored_before_the_acknowledgement) {
  int sum = 0;
  const auto declare = [&](const TaskOptions& options) {
    Pipeline pipeline{"sum"};
    pipeline.from_queue("read", jobs).sink("add", [&sum](int number) { sum += number; }, options);
    return pipeline;
  };
  BOOST_CHECK_THROW(declare({}).graph(), InvalidPipeline);

  const Pipeline pipeline = declare(
      {.hook = checkpoint_hook([&sum] { return sum; },
                               [&](std::optional<int> saved) { site.seen.add(sum = saved.value_or(0)); })});
  site.put_all(101);
  site.other().run(pipeline, "run");
  BOOST_REQUIRE(site.reaches(&QueueStats::acknowledged, 101));
  site.other().shutdown();
  const RunHandle resumed = site.runtime().run(pipeline, "run");
  BOOST_REQUIRE(site.sees(2));
  BOOST_TEST(site.seen.all() == (Ints{0, 5050}));
  got(resumed.cancel());
  got(resumed.result());
}

ON_EACH_STORE(a_lost_acknowledgement_fails_the_source) {
  const std::string id = site.put(1);
  Pipeline pipeline{"loses"};
  pipeline.from_queue("read", jobs, {.in_flight = 1})
      .sink("wait", [&site](int) { site.gate.pass(); }, stateless);
  const RunHandle run = site.runtime().run(pipeline);
  BOOST_REQUIRE(site.gate.reached());
  site.lose_lease(id);
  site.gate.open();
  const Outcome outcome = got(run.result());
  BOOST_REQUIRE(outcome.state == State::failed);
  BOOST_TEST(contains(outcome.failures.at(0).message, "could not be acknowledged"));
}

ON_EACH_STORE(a_sink_waits_for_a_full_queue_and_can_give_each_message_options) {
  got(site.queue().configure({.max_depth = 5}));
  Pipeline pipeline{"fills"};
  pipeline
      .source<int>("count",
                   [](Sink<int>& out) { std::ranges::for_each(numbers(0, 40), [&](int n) { out.put(n); }); })
      .to_queue("write", jobs, [](int number) { return jobs.message(number, {.group = "g"}); });
  const RunHandle run = site.runtime().run(pipeline);
  BOOST_TEST(site.reaches(&QueueStats::ready, 5));
  BOOST_TEST(!run.result().ready());
  site.collect({.concurrency = 4, .visibility = 24h});
  BOOST_REQUIRE(site.in_time([&] { return site.seen.size() == 40; }));
  BOOST_TEST(site.seen.all() == numbers(0, 40));
  BOOST_TEST(got(run.result()).state == State::completed);
}

ON_EACH_STORE(a_partial_batch_is_flushed_when_it_holds_up_the_queue) {
  Pipeline pipeline{"held up"};
  pipeline.from_queue("read", jobs)
      .batch("gather", {.size = 100})
      .sink("drop", [](const Ints&) {}, stateless);
  site.put_all(6, {.group = "g"});
  const RunHandle run = site.runtime().run(pipeline);
  BOOST_TEST(eventually([&] { return site.stats().acknowledged >= 5; }));
  got(site.queue().configure({.max_in_flight = 10}));
  site.put_all(45);
  BOOST_TEST(eventually([&] { return site.stats().acknowledged >= 41; }));
}

ON_EACH_STORE(a_hook_counts_each_message_once_however_often_its_run_is_stopped) {
  constexpr int count = 3000;
  site.put_all(count);
  std::atomic<int> handled = 0;
  Pipeline pipeline{"count"};
  const auto hook = checkpoint_hook([&] { return handled.load(); },
                                    [&](std::optional<int> saved) { handled = saved.value_or(0); });
  pipeline.from_queue("read", jobs, {.in_flight = 100, .drain = true})
      .sink("add", [&](int) { ++handled; }, {.hook = hook});
  for (int stops = 1; stops <= 8; ++stops) {
    Runtime runtime{site.options()};
    runtime.run(pipeline, "run");
    BOOST_REQUIRE(eventually([&] { return handled >= stops * count / 10; }));
  }
  BOOST_TEST(got(site.runtime().run(pipeline, "run").result()).state == State::completed);
  BOOST_TEST(handled == count);
  BOOST_TEST(site.stats().acknowledged == std::uint64_t{count});
}

ON_EACH_STORE(an_item_that_a_sink_refuses_takes_no_other_message_with_it) {
  const Queue<int> copies{"copies"};
  site.put_all(50);
  Pipeline pipeline{"refuses"};
  pipeline.from_queue("read", jobs, {.in_flight = 50, .retry = {.attempts = 1}, .drain = true})
      .to_queue("write", copies,
                [copies](int number) { return copies.message(number, {.priority = number == 25 ? 99 : 5}); });
  BOOST_TEST(end_of(site, pipeline) == State::failed);
  BOOST_TEST(site.reaches(&QueueStats::in_flight, 0));
  BOOST_TEST(end_of(site, pipeline) == State::completed);
  BOOST_TEST(site.stats().dead == 1U);
  BOOST_TEST(got(site.runtime().queue(copies.name()).stats()).ready == 49U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
