#include <boost/test/unit_test.hpp>

#include <weir/controllers.hpp>
#include <weir/limits.hpp>

#include "test/controllers/pipeline/scenario.hpp"

using namespace std::chrono_literals;
using namespace weir;
using weir::test::Scenario;
using weir::test::steady_retry;
using weir::test::TaskSpec;

namespace {

TaskSpec with(TaskId name, TaskOptions options, std::vector<TaskId> from = {}) {
  return {.name = std::move(name), .from = std::move(from), .options = std::move(options)};
}

const TaskOptions retried{.retry = steady_retry(3)};
const TaskOptions guarded{.retry = steady_retry(5), .breaker = {.failures = 2, .open_for = 30s}};

/// Admits nothing in its first 10 seconds.
struct SlowToAdmit : CallPolicy {
  Admission before(Time now) override {
    if (!opens) opens = now + 10s;
    return now < *opens ? Admission::wait_until(*opens) : Admission::go();
  }
  Verdict after(const CallResult& /*result*/) override { return Verdict::done(); }

  std::optional<Time> opens;
};

const TaskOptions delayed{.policy = [] { return std::make_unique<SlowToAdmit>(); }};

/// Task a is held back, under a controller that offers its start only once.
Scenario& offer_once(Scenario& run) {
  run.controller = [] { return std::make_unique<PipelineController>(); };
  run.replies["begun"] = {StartTask{"a"}};
  run.play("begin =>");
  return run;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(wrappers)

BOOST_AUTO_TEST_CASE(a_task_is_retried_with_backoff_and_only_the_last_failure_is_heard) {
  Scenario run{{with("a", retried)}};
  run.play(R"(begin    => start a#1
              fail a   =>
              wait 1   => start a#2
              fail a   =>
              wait 1.9 =>
              wait 0.1 => start a#3
              fail a   => failed [task "a" failed after 3 attempts: boom])");
  BOOST_TEST(run.heard() == "begun, started a#1, started a#2, started a#3, failed a#3, run failed");
}

BOOST_AUTO_TEST_CASE(a_permanent_failure_is_not_retried_whatever_the_policy_says) {
  struct Always : CallPolicy {
    Verdict after(const CallResult& /*result*/) override { return Verdict::retry_after(0s); }
  };
  Scenario{{with("a", {.policy = [] { return std::make_unique<Always>(); }})}}.play(R"(
    begin            => start a#1
    fail a           => start a#2
    fail a permanent => failed [task "a" failed after 2 attempts: boom])");
}

BOOST_AUTO_TEST_CASE(a_cancel_ends_the_wait_for_a_retry) {
  Scenario{{with("a", retried)}}.play(R"(
    begin  => start a#1
    fail a =>
    cancel => cancelled)");
}

BOOST_AUTO_TEST_CASE(only_finally_tasks_are_retried_while_winding_down) {
  Scenario{{with("a", retried), with("tidy", {.retry = steady_retry(2), .finally = true})}}.play(R"(
    begin         => start a#1
    cancel        => stop a
    fail a        => start tidy#1
    fail tidy     =>
    wait 1        => start tidy#2
    complete tidy => failed [task "a" failed: boom])");
}

BOOST_AUTO_TEST_CASE(a_task_that_fails_while_it_is_being_cancelled_is_not_retried) {
  Scenario run{{with("a", retried)}};
  run.replies["heartbeat"] = {CancelTask{"a"}};
  run.play(R"(begin     => start a#1
              heartbeat => stop a
              fail a    => failed [task "a" failed: boom])");
}

BOOST_AUTO_TEST_CASE(a_region_restarts_whole_on_the_failed_tasks_attempts) {
  Scenario run{{{"in"}, with("mid", retried, {"in"}), with("out", retried, {"mid"})}};
  int openings = 0;
  run.on_effect = [&](const RunEffect& effect) {
    openings += std::holds_alternative<OpenRegion>(effect) ? 1 : 0;
  };
  run.play(R"(begin       => start out#1, start mid#1, start in#1
              complete in =>
              fail mid    => stop out (region)
              wait 5      =>)");
  run.heard();
  run.play("stopped out => start in#1, start mid#2, start out#1");
  BOOST_TEST(run.heard() == "cancelled out#1 (region), started in#1, started mid#2, started out#1");
  BOOST_TEST(openings == 2);
}

BOOST_AUTO_TEST_CASE(a_task_that_lost_no_items_restarts_alone) {
  Scenario{{{"in"}, with("out", retried, {"in"})}}.play(R"(
    begin          => start out#1, start in#1
    fail out alone =>
    wait 1         => start out#2)");
}

BOOST_AUTO_TEST_CASE(two_failures_in_a_region_wait_for_the_later_restart) {
  Scenario{{with("in", retried), with("out", {.retry = {.delay = 9s, .jitter = 0}}, {"in"})}}.play(R"(
    begin    => start out#1, start in#1
    fail in  => stop out (region)
    fail out =>
    wait 8   =>
    wait 1   => start in#2, start out#2)");
}

BOOST_AUTO_TEST_CASE(a_final_failure_in_the_region_rules_out_a_retry_in_either_order) {
  Scenario{{{"in"}, with("out", retried, {"in"})}, {.keep_going = true}}.play(R"(
    begin    => start out#1, start in#1
    fail in  => stop out
    fail out => failed [task "in" failed: boom] [task "out" failed: boom])");
  Scenario{{{"in"}, with("out", retried, {"in"})}, {.keep_going = true}}.play(R"(
    begin    => start out#1, start in#1
    fail out => stop in (region)
    fail in  => failed [task "in" failed: boom])");
}

BOOST_AUTO_TEST_CASE(a_region_that_forbids_it_is_not_restarted) {
  Scenario{{with("a", retried)}}.play(R"(
    begin            => start a#1
    fail a forbidden => failed [task "a" failed: boom (it cannot be restarted: input is gone)])");
}

BOOST_AUTO_TEST_CASE(a_ban_that_comes_while_the_region_stops_calls_the_restart_off) {
  Scenario run{{with("in", retried), with("out", retried, {"in"})}};
  run.play(R"(begin    => start out#1, start in#1
              fail out => stop in (region)
              wait 5   =>)");
  BOOST_TEST(run.step("stopped in forbidden").ends_with("(it cannot be restarted: input is gone)]"));
  BOOST_TEST(run.attempts().empty());
}

BOOST_AUTO_TEST_CASE(an_open_breaker_holds_the_retry_and_uses_no_attempt) {
  Scenario{{with("a", guarded)}}.play(R"(
    begin      => start a#1
    fail a     =>
    wait 1     => start a#2
    fail a     =>
    wait 29    =>
    wait 1     => start a#3
    fail a     =>
    wait 29    =>
    wait 1     => start a#4
    complete a => completed)");
}

BOOST_AUTO_TEST_CASE(the_breaker_holds_restarts_that_the_users_controller_asks_for) {
  Scenario run{{with("a", {.breaker = {.failures = 1, .open_for = 30s}})}};
  run.replies["failed a#1"] = {RestartTask{"a", 1s}};
  run.play(R"(begin   => start a#1
              fail a  =>
              wait 29 =>
              wait 1  => start a#2)");
}

BOOST_AUTO_TEST_CASE(an_operator_can_force_a_breaker_open_and_reset_it) {
  Scenario run{{with("a", guarded), {"b", {}, {"a"}, guarded}}};
  run.play(R"(begin           => start a#1
              open-breaker b  =>
              open-breaker c  =>
              fail a          =>
              open-breaker a  =>
              wait 1000       =>
              reset-breaker a => start a#2
              complete a      =>
              wait 1000       =>
              reset-breaker b => start b#1)");
  BOOST_TEST(run.heard().starts_with("begun, started a#1, breaker b, breaker a, breaker a, started a#2"));
}

BOOST_AUTO_TEST_CASE(a_reset_does_not_shorten_the_wait_of_a_retry) {
  Scenario{{with("a", guarded)}}.play(R"(
    begin           => start a#1
    fail a          =>
    reset-breaker a =>
    wait 1          => start a#2)");
}

BOOST_AUTO_TEST_CASE(an_open_breaker_of_any_task_holds_its_regions_restart) {
  for (const std::string ending :
       {"fail out => stop in (region)\nwait 5 =>\nstopped in =>", "complete in =>\nfail out =>"}) {
    Scenario run{{with("in", guarded), with("out", retried, {"in"})}};
    run.play(R"(begin           => start out#1, start in#1
                open-breaker in =>)");
    run.play(ending);
    run.play(R"(wait 1000        =>
                crash            =>
                wait 1000        =>
                reset-breaker in => start in#1, start out#2)");
  }
}

BOOST_AUTO_TEST_CASE(a_held_start_is_released_once) {
  Scenario{{with("a", delayed), {"b"}}}.play(R"(
    begin      => start b#1
    wait 5     =>
    complete b =>
    wait 5     => start a#1
    wait 100   =>
    complete a => completed)");
  Scenario run{{with("a", delayed)}};
  offer_once(run).play(R"(wait 10  => start a#1
                          wait 100 =>)");
}

BOOST_AUTO_TEST_CASE(a_held_start_is_not_released_while_winding_down) {
  Scenario{{with("a", delayed), {"b"}}}.play(R"(
    begin     => start b#1
    cancel    => stop b
    wait 100  =>
    stopped b => cancelled)");
}

BOOST_AUTO_TEST_CASE(a_held_start_is_not_released_into_a_failed_region) {
  Scenario{{with("in", delayed), {"out", {"in"}}, {"b"}}, {.keep_going = true}}.play(R"(
    begin      => start out#1, start b#1
    fail out   =>
    wait 100   =>
    complete b => failed [task "out" failed: boom])");
}

BOOST_AUTO_TEST_CASE(a_held_start_can_be_cancelled_like_any_other) {
  Scenario run{{with("a", delayed)}};
  run.replies["cancel"] = {CancelTask{"a"}};
  offer_once(run).play(R"(cancel   =>
                          wait 100 =>)");
  BOOST_TEST(run.heard() == "begun, cancel, cancelled a#0");
}

BOOST_AUTO_TEST_CASE(a_held_start_is_cut_off_by_a_crash) {
  Scenario run{{with("a", delayed)}};
  offer_once(run).play("crash =>");
  BOOST_TEST(run.heard() == "begun, resumed [a]");
}

BOOST_AUTO_TEST_CASE(only_the_latest_policies_of_ended_tasks_are_stored) {
  for (const std::size_t others : {limits::ended_task_policies - 1, limits::ended_task_policies}) {
    const TaskOptions brittle{.breaker = {.failures = 1}};
    Scenario run{{{"live"}, with("first", brittle)}, {.parallel = 1000, .keep_going = true}};
    for (std::size_t task = 0; task < others; ++task)
      run.tasks.push_back(with(std::to_string(task), brittle));
    run.step("begin");
    for (std::size_t task = 1; task < run.tasks.size(); ++task) run.step("fail " + run.tasks[task].name);
    run.replies["heartbeat"] = {RestartTask{"first"}};
    run.step("crash");
    BOOST_TEST(run.step("heartbeat") == (others < limits::ended_task_policies ? "" : "start first#2"));
  }
}

BOOST_AUTO_TEST_CASE(a_timeout_fails_one_attempt_and_can_be_retried) {
  Scenario run{{with("a", {.timeout = 1.5s, .retry = steady_retry(3)})}};
  run.play(R"(begin     => start a#1
              wait 1    =>
              fail a    =>
              wait 1    => start a#2
              wait 1.4  =>
              wait 0.1  => stop a (timed out)
              stopped a =>
              wait 3.5  => start a#3, stop a (timed out)
              stopped a => failed [task "a" failed after 3 attempts: timed out after 1.5s])");
  BOOST_TEST((run.machine().outcome()->failures.at(0).kind == FailureKind::timeout));
}

BOOST_AUTO_TEST_CASE(a_timeout_goes_with_its_attempt) {
  Scenario run{{with("a", {.timeout = 10s}), {"b"}}};
  run.play(R"(begin      => start a#1, start b#1
              wait 9     =>
              crash      => start a#1, start b#1
              wait 9     =>
              complete a =>)");
  BOOST_TEST(run.stored().timers.timers_size() == 0);
}

BOOST_AUTO_TEST_CASE(the_options_of_a_per_item_task_are_left_to_its_workers) {
  Scenario{{{"in"}, {"out", {"in"}, {}, {.timeout = 1s, .retry = {}}, true}}}.play(R"(
    begin    => start out#1, start in#1
    wait 100 =>
    fail out => stop in)");
}

BOOST_AUTO_TEST_CASE(workers_double_while_items_pile_up_and_go_one_by_one) {
  Scenario run{{{"in"}, with("out", {.workers = 2, .autoscale = {.max_workers = 6}}, {"in"})}};
  run.metrics.queue_depth = 100;
  run.metrics.held_by_policy = true;
  run.play(R"(begin  => start out#1, start in#1
              wait 3 =>)");
  run.metrics.held_by_policy = false;
  run.play("wait 10 => out x4, out x6");
  run.metrics.queue_depth = 1;
  run.play("wait 10 =>");
  run.metrics.queue_depth = 0;
  run.play(R"(wait 1       => out x5
              wait 10      => out x4, out x3, out x2
              complete out =>)");
  BOOST_TEST(run.stored().timers.timers_size() == 0);
  BOOST_TEST(!run.heard().contains("timer"));
}

BOOST_AUTO_TEST_CASE(wrappers_of_one_kind_can_be_nested) {
  Scenario run{{with("a", {.timeout = 10s, .retry = steady_retry(2)})}};
  run.controller = [] {
    auto timed =
        with_timeouts(std::make_unique<DefaultPipelineController>(), [](const TaskInfo&) { return 4s; });
    return with_restarts(std::move(timed), [](const TaskInfo&) {
      return make_retry({.delay = 7s, .backoff = 1, .jitter = 0});
    });
  };
  run.play(R"(begin     => start a#1
              wait 4    => stop a (timed out)
              stopped a =>
              wait 1    => start a#2
              fail a    =>
              wait 6.9  =>
              wait 0.1  => start a#3
              wait 3.9  =>
              fail a    => failed [task "a" failed after 3 attempts: boom])");
}

BOOST_AUTO_TEST_CASE(a_wrapper_needs_something_to_wrap_and_takes_its_heartbeat_interval) {
  struct Quick : PipelineController {
    Duration heartbeat_interval() const override { return 2s; }
  };
  BOOST_CHECK_THROW(with_task_options(nullptr), InvalidArgument);
  BOOST_TEST((WrappingController{}.heartbeat_interval() == 60s));
  const auto wrapped = with_task_options(std::make_unique<Quick>());
  BOOST_TEST((wrapped->heartbeat_interval() == 2s));
  BOOST_TEST(wrapped->save() == "");
}

BOOST_AUTO_TEST_SUITE_END()
