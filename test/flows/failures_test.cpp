#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(failures, Fixture)

BOOST_AUTO_TEST_CASE(a_step_has_five_attempts_and_then_fails_the_run_with_its_last_error) {
  first.retry({.delay = 0s}).execute([](Context& context) -> Decision {
    throw std::runtime_error{"error " + std::to_string(context.attempt())};
  });
  const Failure cause = failure();
  BOOST_TEST(cause.message == "error 5");
  BOOST_TEST(cause.attempts == 5);
  BOOST_TEST(cause.task == "first-1");
}

BOOST_AUTO_TEST_CASE(an_error_or_the_policy_can_forbid_a_retry) {
  first.retry({.ignore = {errors_of_type<std::logic_error>()}})
      .execute([](Context&, const int& input) -> Decision {
        if (input == 0) throw PermanentError{"no such card"};
        throw std::logic_error{"a bug"};
      });
  const Host host{options(), flow};
  BOOST_TEST(to_string(failure_of(start(host, 0, "a"))) ==
             to_string(Failure{.message = "no such card", .task = "first-1"}));
  BOOST_TEST(failure_of(start(host, 1, "b")).message == "a bug");
}

BOOST_AUTO_TEST_CASE(retries_back_off_unless_the_error_names_its_own_delay) {
  first.retry({.delay = 10s, .jitter = 0}).execute([](Context& context) {
    if (context.attempt() == 3) throw RetryAfter{"busy", 5min};
    return context.attempt() < 3 ? broken(context) : complete(context.attempt());
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  for (int failed = 0; const std::chrono::seconds delay : {10s, 20s, 300s}) {
    BOOST_REQUIRE(awaits_retry(run, ++failed));
    BOOST_TEST((got(run.status()).executions.at(0).not_before == clock->now() + delay));
    clock->advance(delay);
  }
  BOOST_TEST(got(run.result()) == 4);
}

BOOST_AUTO_TEST_CASE(the_wait_for_a_retry_and_the_count_of_attempts_outlive_the_host) {
  first.retry({.attempts = 2, .delay = 1min, .jitter = 0}).execute(broken);
  {
    const Host host{options(), flow};
    BOOST_REQUIRE(awaits_retry(start(host)));
  }
  clock->advance(1min);
  BOOST_TEST(failure().attempts == 2);
}

BOOST_AUTO_TEST_CASE(an_attempt_past_its_timeout_is_stopped_and_its_late_result_discarded) {
  Gate working;
  Collected<StopReason> reasons;
  first.timeout(1min).retry(at_once(2)).execute([&](Context& context) {
    context.set(total, 1);
    working.hold(context.stop_token());
    reasons.add(context.stop_reason());
    return complete(1);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  for (int attempt = 1; attempt <= 2; ++attempt) {
    BOOST_REQUIRE(working.reached(attempt));
    clock->advance(1min);
  }
  BOOST_TEST((failure_of(run).kind == FailureKind::timeout));
  BOOST_TEST(!got(run.get(total)));
  BOOST_REQUIRE(soon([&] { return reasons.size() == 2; }));
  BOOST_TEST((reasons.all() == std::vector(2, StopReason::timed_out)));
}

BOOST_AUTO_TEST_CASE(an_attempt_that_ignores_its_timeout_does_not_hold_up_the_next) {
  const auto stuck = std::make_shared<Gate>();
  first.timeout(1min).retry(at_once(2)).execute([stuck](Context& context) {
    const int attempt = context.attempt();
    if (attempt == 1) stuck->pass();
    return complete(attempt);
  });
  const Host host{options(), flow};
  const Future<int> result = start(host).result();
  BOOST_REQUIRE(stuck->reached());
  clock->advance(1min);
  BOOST_TEST(in_time([&] { return result.wait_for(100ms); }));
  stuck->open();
  BOOST_TEST(got(result) == 2);
}

BOOST_AUTO_TEST_CASE(heartbeats_and_stream_writes_keep_an_attempt_alive_and_silence_times_it_out) {
  std::atomic<int> beats = 0;
  first.heartbeat_timeout(10s).retry(at_once(2)).execute([&](Context& context) {
    if (context.attempt() == 2) return complete(context.last_heartbeat<int>().value_or(-1));
    for (int beat = 0; beat < 4; ++beat) {
      context.sleep_for(7s);
      beat < 2 ? context.heartbeat(beat) : context.write(ticks, beat);
      ++beats;
    }
    context.sleep_for(1h);
    return complete(-2);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  for (int beat = 1; beat <= 4; ++beat) {
    skip(7s);
    BOOST_REQUIRE(soon([&] { return beats == beat; }));
  }
  BOOST_TEST(entries(run, "attempt-failed").empty());
  // No more, or the second attempt could time out as well.
  clock->advance(10s);
  BOOST_TEST(got(run.result()) == 1);
  BOOST_TEST(contains(entries(run, "attempt-failed").at(0).detail, "heartbeat"));
}

BOOST_AUTO_TEST_CASE(a_total_timeout_ends_the_attempts_that_are_left) {
  Gate working;
  first.total_timeout(90s).retry({.attempts = unlimited, .delay = 1min, .jitter = 0});
  first.execute([&](Context& context, const int& hangs) {
    if (hangs == 1) working.pass(context.stop_token());
    return broken(context);
  });
  const Host host{options(), flow};
  const Handle failing = start(host, 0, "failing");
  const Handle hanging = start(host, 1, "hanging");
  BOOST_REQUIRE(awaits_retry(failing) && working.reached());
  clock->advance(1min);
  BOOST_REQUIRE(records(failing, "attempt-failed", 2));
  clock->advance(30s);
  BOOST_TEST(failure_of(failing).attempts == 2);
  BOOST_TEST((failure_of(hanging).kind == FailureKind::timeout));
  BOOST_TEST(failure_of(hanging).attempts == 1);
}

BOOST_AUTO_TEST_CASE(an_open_breaker_holds_back_every_run_and_uses_up_no_attempts) {
  std::atomic<int> calls = 0;
  first.breaker({.failures = 2, .open_for = 1h})
      .retry(at_once(1))
      .execute([&](Context& context, const int& good) {
        ++calls;
        return good == 1 ? complete(context.attempt()) : broken(context);
      });
  flow.rpc(ask, add_to_total);
  const Host host{options(), flow};
  for (const char* id : {"a", "b"}) BOOST_TEST(end_of(start(host, 0, id)) == FlowState::failed);
  const std::vector held{start(host, 1, "c"), start(host, 1, "d"), start(host, 1, "e")};
  for (const Handle& run : held) got(run.call(ask, 1));
  BOOST_TEST(calls == 2);
  clock->advance(1h);
  for (const Handle& run : held) BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(a_wait_for_that_has_used_up_its_attempts_fails_the_run) {
  first.wait_for([](Context&) -> Wait { throw Error{"no wait"}; }, {.retry = at_once(2)}).execute(echo);
  const Failure cause = failure();
  BOOST_TEST(cause.message == "no wait");
  BOOST_TEST(cause.attempts == 2);
}

BOOST_AUTO_TEST_CASE(a_step_that_proceeds_executes_with_the_error_of_its_wait_for) {
  std::string error;
  first.wait_for([](Context&) -> Wait { throw Error{"no wait"}; }, {.retry = at_once(2)})
      .proceed_if_wait_for_fails()
      .execute([&](Context& context) {
        if (context.wait_for_failed()) error = context.recovery_error()->message;
        return complete(context.attempt());
      });
  BOOST_TEST(result() == 1);
  BOOST_TEST(error == "no wait");
}

BOOST_AUTO_TEST_CASE(a_recovery_step_alone_gets_the_input_and_the_final_error) {
  Collected<std::string> errors;
  const auto note = [&](Context& context) {
    errors.add(context.recovery_error().value_or(Failure{"none"}).message);
  };
  const auto after = flow.step<int>("after").execute([&](Context& context, const int& input) {
    note(context);
    return complete(input);
  });
  const auto recovery = flow.step<int>("recovery").proceed_if_wait_for_fails();
  recovery
      .wait_for([&](Context& context, const int& input) {
        note(context);
        return input == 1 ? Wait{} : throw PermanentError{"newer"};
      })
      .execute([&](Context& context, const int& input) {
        note(context);
        return go_to(after, input);
      });
  first.retry(at_once(2)).recover_with(recovery).execute([&](Context& context) {
    note(context);
    return broken(context);
  });
  const Host host{options(), flow};
  BOOST_TEST(got(start(host, 1, "a").result()) == 1);
  BOOST_TEST(got(start(host, 2, "b").result()) == 2);
  BOOST_TEST(errors.all() ==
             (Texts{"none", "none", "broken", "broken", "none", "none", "none", "broken", "newer", "none"}));
}

BOOST_AUTO_TEST_CASE(the_latest_heartbeat_is_offered_to_later_attempts_of_its_method_until_it_is_cleared) {
  Collected<int> offered;
  first
      .wait_for([](Context& context) {
        context.heartbeat(99);
        return Wait{};
      })
      .retry(at_once(5))
      .execute([&](Context& context) {
        offered.add(context.last_heartbeat<int>().value_or(-1));
        if (context.attempt() == 1) {
          for (int value = 0; value <= 1000; ++value) context.heartbeat(value);
        }
        if (context.attempt() == 2) context.write(ticks, 0);
        if (context.attempt() == 4) context.heartbeat();
        return context.attempt() < 5 ? broken(context) : complete(0);
      });
  result();
  BOOST_TEST(offered.all() == (Ints{-1, 1000, 1000, 1000, -1}));
}

BOOST_AUTO_TEST_CASE(a_cancel_wakes_a_handlers_waits_and_tells_it_why) {
  std::atomic<bool> told = false;
  first.execute([&](Context& context) {
    const bool calm = !context.stop_requested();
    const bool woken = contains(thrown<Stopped>([&] { context.sleep_for(3h); }), "stop");
    told = calm && woken && context.stop_token().stop_requested() &&
           context.stop_reason() == StopReason::cancelled;
    return dead_end();
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(soon([&] { return clock->has_timer_in(3h); }));
  got(run.cancel());
  BOOST_TEST(end_of(run) == FlowState::cancelled);
  BOOST_TEST(told);
}

BOOST_AUTO_TEST_CASE(a_cancel_ends_the_wait_for_a_retry_at_once) {
  first.execute(broken);
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(awaits_retry(run));
  got(run.cancel());
  BOOST_TEST(end_of(run) == FlowState::cancelled);
}

BOOST_AUTO_TEST_CASE(a_run_past_its_timeout_ends_timed_out) {
  redeclare({.timeout = 1h});
  first.wait_for(until(inbox.one())).execute(echo);
  const Handle run = leave_waiting();
  clock->advance(1h);
  BOOST_TEST(outcome().state == FlowState::timed_out);
  BOOST_CHECK_THROW(got(run.result()), RunFailed);
}

BOOST_AUTO_TEST_CASE(a_timeout_step_is_retried_heartbeats_and_decides_like_any_other) {
  redeclare({.timeout = 1h});
  first.wait_for(until(inbox.one())).execute(echo);
  flow.timeout_step("late").retry(at_once(2)).execute([](Context& context) {
    if (context.attempt() == 2) return complete_now(context.last_heartbeat<int>().value_or(0));
    context.heartbeat(8);
    return broken(context);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(waits(run));
  clock->advance(1h);
  BOOST_TEST(got(run.result()) == 8);
}

BOOST_AUTO_TEST_SUITE_END()
