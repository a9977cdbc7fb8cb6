#include <boost/test/unit_test.hpp>

#include <weir/codec.hpp>

#include "test/controllers/pipeline/scenario.hpp"

using namespace std::chrono_literals;
using namespace weir;
using weir::test::Scenario;
using weir::test::steady_retry;
using weir::test::TaskSpec;

namespace {

const TaskSpec tidy{.name = "tidy", .options = {.finally = true}};

/// Runs to the end. A task fails on its first attempt if it has a retry, and each stops when it is told to.
void finish(Scenario& run) {
  run.step("begin");
  for (int steps = 0; !run.machine().outcome(); ++steps) {
    BOOST_TEST_REQUIRE(steps < 100);
    if (run.attempts().empty()) {
      run.step("wait 60");
      continue;
    }
    const auto [task, attempt] = *run.attempts().begin();
    const bool fails = attempt.start.attempt == 1 && has_policy(run.view().graph().task(task).options);
    run.step((attempt.stopping ? "stopped " : (fails ? "fail " : "complete ")) + task);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(run_resume)

BOOST_AUTO_TEST_CASE(a_crash_repeats_only_unfinished_regions_under_the_same_attempt) {
  Scenario run{{{"done"}, {"in"}, {"out", {"in"}}}};
  run.play(R"(begin         => start done#1, start out#1, start in#1
              complete done =>
              complete in   =>)");
  run.heard();
  run.play("crash => start out#1, start in#1");
  BOOST_TEST(run.heard() == "resumed [in out], started out#1, started in#1");
}

BOOST_AUTO_TEST_CASE(a_crash_after_any_commit_changes_neither_the_outcome_nor_the_attempts) {
  const TaskOptions flaky{.timeout = 1h, .retry = steady_retry(2), .breaker = {.failures = 1}};
  const std::vector<TaskSpec> tasks{{"a", {}, {}, flaky}, {"b", {}, {"a"}}, {"c", {"b"}, {}, flaky},
                                    {"d", {"c"}},         {"e", {}, {"d"}}, tidy};
  Scenario whole{tasks};
  finish(whole);
  for (int commit = 1; commit < whole.commits(); ++commit) {
    BOOST_TEST_INFO_SCOPE("commit " << commit);
    Scenario run{tasks};
    run.crash_at_commit = commit;
    std::vector<std::size_t> regions;
    run.on_effect = [&](const RunEffect& effect) {
      if (const auto* open = std::get_if<OpenRegion>(&effect)) regions.push_back(open->region);
    };
    finish(run);
    BOOST_TEST(run.machine().outcome()->completed());
    BOOST_TEST((commit + 1 == whole.commits() || run.heard().contains("resumed")));
    BOOST_TEST(run.view().all_completed());
    BOOST_TEST(std::ranges::is_sorted(regions));
    for (const TaskSpec& task : tasks)
      BOOST_TEST(run.view().attempt(task.name) == whole.view().attempt(task.name));
  }
}

BOOST_AUTO_TEST_CASE(the_controllers_state_and_timers_survive) {
  struct CountsBeats : WrappingController {
    PipelineActions on_heartbeat(const PipelineView& /*view*/) override {
      return {SetTimer{10s, std::to_string(++beats)}};
    }
    std::string save_own() const override { return Codec<int>::encode(beats); }
    void restore_own(std::string_view saved) override { beats = Codec<int>::decode(saved); }
    int beats = 0;
  };
  Scenario run{{{"a"}}};
  run.controller = [] { return std::make_unique<CountsBeats>(); };
  run.play(R"(begin     => start a#1
              heartbeat =>
              wait 4    =>
              crash     => start a#1
              heartbeat =>)");
  run.heard();
  run.play("wait 6 =>");
  BOOST_TEST(run.heard() == "timer 1");
  run.play("wait 4 =>");
  BOOST_TEST(run.heard() == "timer 2");
}

BOOST_AUTO_TEST_CASE(a_retry_keeps_its_due_time_and_the_breaker_its_state) {
  Scenario{{{"a", {}, {}, {.retry = steady_retry(5), .breaker = {.failures = 2, .open_for = 30s}}}}}.play(R"(
    begin    => start a#1
    fail a   =>
    wait 0.5 =>
    crash    =>
    wait 0.4 =>
    wait 0.1 => start a#2
    crash    => start a#2
    fail a   =>
    crash    =>
    wait 10  =>
    crash    =>
    wait 19  =>
    wait 1   => start a#3
    crash    => start a#3
    fail a   =>
    wait 29  =>
    wait 1   => start a#4)");
}

BOOST_AUTO_TEST_CASE(a_breaker_that_was_forced_open_holds_a_task_that_was_cut_off) {
  Scenario{{{"a", {}, {}, {.breaker = {}}}}}.play(R"(
    begin           => start a#1
    open-breaker a  =>
    crash           =>
    wait 1000       =>
    crash           =>
    reset-breaker a => start a#1)");
}

BOOST_AUTO_TEST_CASE(a_restart_of_one_task_becomes_one_of_its_region) {
  Scenario{{{"in"}, {"out", {"in"}, {}, {.retry = steady_retry(2)}}}}.play(R"(
    begin          => start out#1, start in#1
    fail out alone =>
    crash          =>
    wait 1         => start in#1, start out#2)");
}

BOOST_AUTO_TEST_CASE(a_crash_before_a_called_off_restart_is_reported_cuts_the_task_off) {
  Scenario run{{{"a"}}};
  run.controller = [] { return std::make_unique<PipelineController>(); };
  run.replies = {
      {"begun", {StartTask{"a"}}}, {"failed a#1", {RestartTask{"a", 5s}}}, {"cancel", {CancelTask{"a"}}}};
  run.play(R"(begin  => start a#1
              fail a =>)");
  run.heard();
  run.crash_at_commit = run.commits() + 1;
  run.play("cancel =>");
  BOOST_TEST(run.heard() == "cancel, resumed [a]");
}

BOOST_AUTO_TEST_CASE(a_cancel_survives_and_finally_tasks_run_again) {
  Scenario{{{"a"}, tidy}}.play(R"(
    begin        => start a#1
    cancel       => stop a
    crash        => start tidy#1
    crash        => start tidy#1
    cancel       => stop tidy
    crash        => cancelled)");
}

BOOST_AUTO_TEST_CASE(a_cancel_survives_a_change_of_definition_and_a_second_crash) {
  Scenario run{{{"a"}}};
  run.play(R"(begin  => start a#1
              cancel => stop a)");
  run.tasks[0].options.version = "2";
  run.crash_at_commit = run.commits() + 1;
  run.play("crash => cancelled");
}

BOOST_AUTO_TEST_CASE(failures_keep_their_order) {
  Scenario{{{"a"}, {"b"}, {"c"}}}.play(R"(
    begin  => start a#1, start b#1, start c#1
    fail c => stop a, stop b
    fail a =>
    crash  => failed [task "c" failed: boom] [task "a" failed: boom])");
}

BOOST_AUTO_TEST_CASE(an_end_that_was_decided_stands) {
  Scenario run{{{"a"}}};
  run.replies["heartbeat"] = {Fail{{"enough"}}};
  run.play(R"(begin     => start a#1
              heartbeat => stop a
              crash     => failed [enough])");
  BOOST_TEST((run.view().state("a") == State::cancelled));
}

BOOST_AUTO_TEST_CASE(a_shutdown_is_not_a_cancel_and_keeps_what_completed) {
  Scenario{{{"a"}, {"b"}, {"c"}}}.play(R"(
    begin      => start a#1, start b#1, start c#1
    suspend    =>
    complete a =>
    stopped b  =>
    fail c     =>
    begin      => start b#1, start c#1)");
}

BOOST_AUTO_TEST_CASE(a_failed_run_starts_again_with_its_completed_regions_and_a_fresh_budget) {
  Scenario run{{{"a"}, {"b", {}, {"a"}, {.retry = steady_retry(2), .breaker = {.failures = 2}}}, tidy}};
  run.play(R"(begin         => start a#1
              complete a    => start b#1
              fail b        =>
              wait 1        => start b#2
              fail b        => start tidy#1
              complete tidy => failed [task "b" failed after 2 attempts: boom])");
  run.heard();
  run.play(R"(begin      => start b#1
              fail b     =>
              wait 1     => start b#2
              complete b => start tidy#1)");
  BOOST_TEST(run.heard().starts_with("begun"));
}

BOOST_AUTO_TEST_CASE(a_completed_run_runs_and_writes_nothing_and_shows_its_tasks) {
  Scenario run{{{"a"}, tidy}};
  finish(run);
  const int commits = run.commits();
  run.play("begin => completed");
  BOOST_TEST(run.commits() == commits);
  BOOST_TEST(run.view().all_completed());
}

BOOST_AUTO_TEST_CASE(a_change_repeats_its_region_and_all_that_follows) {
  Scenario run{{{"a"}, {"b", {}, {"a"}}, {"c", {}, {"b"}}}};
  finish(run);
  run.tasks[1].options.version = "2";
  run.play(R"(begin      => start b#1
              complete b => start c#1
              complete c => completed)");
  run.request.params = {{"day", "monday"}};
  run.play("begin => start a#1");
  run.request.params = {};
  run.play("crash => start a#1");
  BOOST_TEST(run.view().params().at("day") == "monday");
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_offered_to_each_later_start_until_its_region_completes) {
  Scenario run{{{"in"}, {"out", {"in"}, {}, {.retry = steady_retry(2)}}}};
  std::vector<std::string> offered;
  run.on_effect = [&](const RunEffect& effect) {
    const auto* open = std::get_if<OpenRegion>(&effect);
    if (open != nullptr)
      offered.push_back(open->checkpoints.empty() ? "none" : open->checkpoints.at(0).position());
  };
  run.step("begin");
  messages::Checkpoint checkpoint;
  checkpoint.set_position("7");
  run.machine().save_checkpoint(0, checkpoint);
  run.play(R"(fail out    => stop in (region)
              stopped in  =>
              wait 1      => start in#1, start out#2
              crash       => start out#2, start in#1
              cancel      => stop in, stop out
              crash       => cancelled
              begin       => start out#1, start in#1
              complete in =>
              complete out => completed)");
  BOOST_TEST(offered == (std::vector<std::string>{"none", "7", "7", "7"}));
  BOOST_TEST(run.stored().checkpoints.empty());
}

BOOST_AUTO_TEST_SUITE_END()
