#include "test/actors/pipeline/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(items, Fixture)

BOOST_AUTO_TEST_CASE(a_retry_gets_the_same_item_after_its_delay_and_the_failed_call_emits_nothing) {
  Collected<std::string> calls;
  Collected<std::string> seen;
  pipeline
      .source<std::string>("word",
                           [](Sink<std::string>& out) { out.put("a word that is not stored inline"); })
      .map("flaky",
           [&](TaskContext& context, std::string word) {
             calls.add(word);
             word += std::to_string(context.attempt());
             if (context.attempt() < 3) throw std::runtime_error{"not yet"};
             return word;
           },
           {.retry = {.delay = 2s, .jitter = 0}})
      .sink("collect", seen.adder());
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  skip(2s);
  skip(4s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(calls.all() == std::vector<std::string>(3, "a word that is not stored inline"));
  BOOST_TEST(seen.all() == std::vector<std::string>{"a word that is not stored inline3"});
}

BOOST_AUTO_TEST_CASE(an_item_that_uses_up_its_attempts_fails_the_task_with_their_count) {
  count_to(pipeline, 3)
      .sink("bad", [](TaskContext& context, int) { throw Error{"try " + std::to_string(context.attempt())}; },
            {.retry = {.attempts = 4, .delay = 0s}});
  BOOST_TEST(to_string(run().failures.at(0)) == "task \"bad\" failed after 4 attempts: try 4");
}

BOOST_AUTO_TEST_CASE(without_a_retry_no_other_worker_is_given_an_item_that_failed) {
  std::atomic<int> calls = 0;
  count_to(pipeline, 1)
      .sink("bad", [&](const int&) { throw Error{std::to_string(++calls)}; }, {.workers = 8});
  Runtime runtime{options()};
  for (int round = 1; round <= 20; ++round) {
    BOOST_TEST(wait(runtime.run(pipeline)).failures.at(0).message == std::to_string(round));
  }
}

BOOST_AUTO_TEST_CASE(with_a_dead_letter_output_failed_items_go_there_and_a_permanent_error_is_not_retried) {
  Collected<int> good;
  Collected<std::string> dead;
  const auto check = count_to(pipeline, 4)
                         .map("check",
                              [](int value) {
                                if (value == 1) throw std::runtime_error{"flaky"};
                                if (value == 2) throw PermanentError{"invalid"};
                                return value;
                              },
                              {.retry = {.delay = 0s}});
  check.sink("good", good.adder());
  check.dead_letters().sink("dead", [&](const DeadLetter<int>& letter) {
    dead.add(std::to_string(letter.item) + " " + letter.failure.message + " " +
             std::to_string(letter.failure.attempts));
  });
  BOOST_TEST(run().completed());
  BOOST_TEST(good.all() == (std::vector{0, 3}));
  BOOST_TEST(dead.all() == (std::vector<std::string>{"1 flaky 3", "2 invalid 1"}));
}

BOOST_AUTO_TEST_CASE(a_cancel_ends_the_wait_for_a_retry_at_once) {
  std::atomic<int> calls = 0;
  count_to(pipeline, 1)
      .sink("bad", [&](int) { throw Error{std::to_string(++calls)}; },
            {.retry = {.delay = 40s, .jitter = 0}});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(eventually([&] { return clock->has_timer_in(40s); }));
  BOOST_TEST(run.cancel().get());
  BOOST_TEST(wait(run).state == State::cancelled);
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(a_timeout_bounds_one_item_and_is_a_failure_that_can_be_retried) {
  Gate hung;
  Collected<StopReason> reasons;
  Collected<int> seen;
  count_to(pipeline, 2)
      .map("slow",
           [&](TaskContext& context, int value) {
             if (value == 1 && context.attempt() == 1) {
               hung.hold(context.stop_token());
               value = -1;
             }
             reasons.add(context.stop_reason());
             return value;
           },
           {.timeout = 5s, .retry = {.delay = 0s}})
      .sink("collect", seen.adder());
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(hung.reached());
  skip(5s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(seen.all() == numbers(0, 2));
  BOOST_TEST((reasons.all() == std::vector{StopReason::none, StopReason::timed_out, StopReason::none}));
}

BOOST_AUTO_TEST_CASE(a_call_that_ignores_its_timeout_is_abandoned) {
  Gate hung;
  count_to(pipeline, 1).sink("stuck", [&](int) { hung.pass(); }, {.timeout = 5s, .stop_timeout = 3s});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  skip(5s);
  skip(3s);
  BOOST_TEST(wait(run).failures.at(0).kind == FailureKind::stop_timeout);
  hung.open();
}

BOOST_AUTO_TEST_CASE(an_open_breaker_pauses_intake_uses_no_attempts_and_is_still_open_after_a_restart) {
  std::atomic<bool> healthy = false;
  std::atomic<int> calls = 0;
  count_to(pipeline, 10)
      .sink("call",
            [&](int) {
              ++calls;
              if (!healthy) throw std::runtime_error{"down"};
            },
            {.retry = {.attempts = 3, .delay = 0s}, .breaker = {.failures = 2, .open_for = 30s}});
  {
    Runtime runtime{options()};
    const RunHandle run = runtime.run(pipeline, "run");
    BOOST_TEST(eventually(
        [&] { return metrics(run, "call").held_by_policy && metrics(run, "call").queue_depth == 9; }));
  }
  clock->advance(10s);
  healthy = true;
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline, "run");
  BOOST_TEST(eventually([&] { return metrics(run, "call").held_by_policy; }));
  BOOST_TEST(calls == 2);
  skip(20s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(calls == 12);
}

BOOST_AUTO_TEST_CASE(an_operator_can_force_an_items_breaker_open_and_reset_it) {
  Gate start;
  std::atomic<int> calls = 0;
  pipeline
      .source<int>("source",
                   [&](Sink<int>& out) {
                     start.pass();
                     out.put(1);
                   })
      .sink("call", [&](int) { ++calls; }, {.breaker = {}});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline, "run");
  BOOST_REQUIRE(start.reached());
  BOOST_CHECK_THROW(runtime.command_breaker("run", "nobody", BreakerCommand::reset).get(), NotFound);
  BOOST_TEST(runtime.command_breaker("run", "call", BreakerCommand::force_open).get());
  BOOST_TEST(eventually([&] { return runtime.history("run").get().back().event == "breaker-forced-open"; }));
  start.open();
  BOOST_TEST(eventually([&] { return metrics(run, "call").held_by_policy; }));
  clock->advance(24h);
  BOOST_TEST(calls == 0);
  BOOST_TEST(runtime.command_breaker("run", "call", BreakerCommand::reset).get());
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(a_users_policy_goes_where_the_built_in_ones_go) {
  struct EveryTenSeconds : CallPolicy {
    Admission before(Time now) override {
      if (now < next) return Admission::wait_until(next);
      next = now + 10s;
      return Admission::go();
    }
    Verdict after(const CallResult& result) override {
      return result.failure ? Verdict::retry_after(0s) : Verdict::done();
    }
    Time next = {};
  };
  std::atomic<int> calls = 0;
  count_to(pipeline, 2)
      .sink("call",
            [&](int) {
              if (++calls == 1) throw Error{"once"};
            },
            {.policy = [] { return std::make_unique<EveryTenSeconds>(); }});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  skip(10s);
  skip(10s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(calls == 3);
}

BOOST_AUTO_TEST_CASE(a_per_item_task_restarts_alone_and_gets_the_failed_item_again) {
  std::atomic<int> source_starts = 0;
  std::atomic<bool> failed = false;
  Collected<int> seen;
  pipeline
      .source<int>("source",
                   [&](Sink<int>& out) {
                     ++source_starts;
                     for (const int value : numbers(0, 50)) out.put(value);
                   })
      .map("flaky",
           [&](const int& value) {
             if (value == 20 && !failed.exchange(true)) throw Error{"once"};
             return value;
           },
           {.workers = 3, .capacity = 4, .ordered = true})
      .sink("collect", seen.adder());
  pipeline.controller(Scripted::retrying_once());
  BOOST_TEST(run().completed());
  BOOST_TEST(source_starts == 1);
  BOOST_TEST(seen.all() == numbers(0, 50));
}

BOOST_AUTO_TEST_CASE(a_restart_that_cannot_offer_an_item_again_starts_the_region_over) {
  std::atomic<int> source_starts = 0;
  Collected<std::string> seen;
  pipeline
      .source<std::string>("source",
                           [&](TaskContext& context, Sink<std::string>& out) {
                             source_starts += context.attempt();
                             for (const char* word : {"one", "two", "three"}) out.put(word);
                           })
      .sink("consumes", [&](std::string word) {
        if (word == "two" && source_starts == 1) throw Error{"once"};
        seen.add(std::move(word));
      });
  pipeline.controller(Scripted::retrying_once());
  BOOST_TEST(run().completed());
  BOOST_TEST(source_starts == 2);
  BOOST_TEST(seen.all() == (std::vector<std::string>{"one", "one", "two", "three"}));
}

BOOST_AUTO_TEST_CASE(retrying_a_loop_worker_restarts_its_region_with_empty_queues) {
  std::atomic<int> total = 0;
  std::atomic<int> completions = 0;
  count_to(pipeline, 5000)
      .consume("sum",
               [&](TaskContext& context, Source<int>& in) {
                 context.on_region_completed([&](const std::stop_token&) { ++completions; });
                 int sum = 0;
                 for (const int value : in) {
                   if (value == 10 && context.attempt() < 3) throw Error{"not yet"};
                   sum += value;
                 }
                 total = sum;
               },
               {.retry = {.delay = 0s}});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(total == 4999 * 5000 / 2);
  BOOST_TEST(completions == 1);
  BOOST_TEST(run.snapshot().task("sum").attempts == 3);
  BOOST_TEST(run.snapshot().task("count").attempts == 1);
}

BOOST_AUTO_TEST_CASE(a_region_that_forbids_restarts_fails_and_says_why) {
  pipeline.task("once",
                [](TaskContext& context) {
                  context.forbid_restart("it has read a socket");
                  throw Error{"broken"};
                },
                {.retry = {}});
  BOOST_TEST(run().failures.at(0).message == "broken (it cannot be restarted: it has read a socket)");
}

BOOST_AUTO_TEST_CASE(a_worker_that_stops_unasked_is_replaced_and_its_item_is_not_dropped) {
  Collected<int> seen;
  count_to(pipeline, 100).sink("quits", [&](TaskContext& context, int value) {
    if (value == 50 && context.worker() == 0) throw Stopped{};
    seen.add(value);
  });
  BOOST_TEST(run().completed());
  BOOST_TEST(seen.all() == numbers(0, 100));
}

BOOST_AUTO_TEST_CASE(a_loop_worker_that_stops_with_items_in_hand_is_not_replaced) {
  count_to(pipeline, 100).consume("quits", [&](TaskContext& context, Source<int>& in) {
    while (in.take()) {
      if (context.worker() == 0) throw Stopped{};
    }
  });
  BOOST_TEST(contains(run().failures.at(0).message, "items that it had not finished"));
}

BOOST_AUTO_TEST_CASE(a_source_that_stops_after_emitting_is_not_replaced_as_its_items_would_come_twice) {
  const auto quits = [](TaskContext& context, Sink<int>& out) {
    out.put(1);
    if (context.worker() == 0) throw Stopped{};
  };
  pipeline.source<int>("quits", quits).sink("sink", [](int) {});
  BOOST_TEST(run().failures.at(0).task == "quits");
}

BOOST_AUTO_TEST_SUITE_END()
