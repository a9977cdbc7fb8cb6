#include <stdexcept>

#include <boost/test/unit_test.hpp>

#include <weir/limits.hpp>

#include "test/controllers/pipeline/scenario.hpp"

using namespace std::chrono_literals;
using namespace weir;
using weir::test::Scenario;

namespace {

/// Tasks a and b under a controller that does nothing but the replies that it is given.
struct Scripted {
  Scripted() {
    run.controller = [] { return std::make_unique<PipelineController>(); };
    run.replies["begun"] = {StartTask{"a"}};
  }

  /// The results of a heartbeat that is answered with these actions.
  std::string act(PipelineActions actions) {
    run.replies["heartbeat"] = std::move(actions);
    return run.step("heartbeat");
  }

  Scenario run{{{"a"}, {"b"}}};
};

struct Begun : Scripted {
  Begun() {
    run.play("begin => start a#1");
    run.heard();
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(run_lifecycle)

BOOST_AUTO_TEST_CASE(events_run_from_the_start_of_the_pipeline_to_its_end) {
  Scenario run{{{"a"}}};
  run.prompt = false;
  run.play("begin => start a#1");
  BOOST_TEST((run.view().state("a") == State::ready && run.view().live("a")));
  run.play("started a =>");
  BOOST_TEST((run.view().state("a") == State::running));
  run.play("complete a => completed");
  BOOST_TEST((run.view().state("a") == State::completed && !run.view().live("a")));
  BOOST_TEST(run.heard() == "begun, started a#1, completed a#1, run completed");
}

BOOST_AUTO_TEST_CASE(nothing_follows_the_end) {
  Scenario run{{{"a"}}};
  run.play(R"(begin      => start a#1
              complete a => completed)");
  run.heard();
  const int commits = run.commits();
  run.play(R"(cancel    =>
              heartbeat =>
              terminate =>)");
  BOOST_TEST(run.heard() == "");
  BOOST_TEST(run.commits() == commits);
}

BOOST_FIXTURE_TEST_CASE(actions_apply_in_order_and_their_results_come_later, Begun) {
  BOOST_TEST(act({StartTask{"b"}, CancelTask{"a"}, CancelTask{"b"}}) == "start b#1, stop a, stop b");
  run.play("stopped b =>");
  BOOST_TEST(run.heard() == "heartbeat, started b#1, cancelled b#1");
}

BOOST_FIXTURE_TEST_CASE(pausing_and_scaling_reach_a_live_task_and_later_attempts, Begun) {
  BOOST_TEST(act({PauseTask{"a"}, PauseTask{"a"}, ScaleTask{"a", 3}, ResumeTask{"a"}}) ==
             "a x1 paused, a x3 paused, a x3");
  BOOST_TEST(act({PauseTask{"b"}, ScaleTask{"b", 2}, StartTask{"b"}}) == "start b#1");
  BOOST_TEST(run.attempts().at("b").start.paused);
  run.play("fail a =>");
  BOOST_TEST(act({RestartTask{"a"}}) == "start a#2");
  BOOST_TEST(run.attempts().at("a").start.workers == 3);
}

BOOST_FIXTURE_TEST_CASE(timers_fire_once_in_order_of_time_and_then_of_setting, Begun) {
  act({SetTimer{2s, "late"}, SetTimer{1s, "z"}, SetTimer{1s, "dropped"}, SetTimer{1s, "a"},
       CancelTimer{"dropped"}});
  run.play("wait 0.9 =>");
  BOOST_TEST(run.heard() == "heartbeat");
  run.play("wait 100 =>");
  BOOST_TEST(run.heard() == "timer z, timer a, timer late");
}

BOOST_FIXTURE_TEST_CASE(timers_lapse_when_the_run_ends, Begun) {
  BOOST_TEST(act({SetTimer{1s, "t"}, Cancel{}}) == "stop a");
  run.play(R"(wait 5    =>
              stopped a => cancelled)");
  BOOST_TEST(run.heard() == "heartbeat, run cancelled");
  BOOST_TEST(run.stored().timers.timers_size() == 0);
}

BOOST_FIXTURE_TEST_CASE(timers_and_reports_do_not_starve_each_other, Begun) {
  run.replies["heartbeat"] = {SetTimer{0s, "1"}, SetTimer{0s, "2"}, SetTimer{0s, "3"}};
  run.machine().report(AttemptEnded{.task = 0});
  run.play("heartbeat =>");
  BOOST_TEST(run.heard() == "heartbeat, timer 1, completed a#1, timer 2, timer 3");
}

BOOST_AUTO_TEST_CASE(an_illegal_action_stops_the_tasks_and_fails_the_run) {
  const std::vector<std::pair<PipelineActions, std::string>> cases{
      {{StartTask{"c"}}, "\"c\""},
      {{PauseTask{"c"}}, "\"c\""},
      {{StartTask{"a"}}, "twice"},
      {{CancelTask{"b"}}, "never started"},
      {{FailTask{"b"}}, "never started"},
      {{RestartTask{"b"}}, "never started"},
      {{RestartTask{"a"}}, "not failed or cancelled"},
      {{ScaleTask{"a", 0}}, "workers"},
      {{Succeed{}}, "while a task is live"},
      {{Cancel{}}, "follows"},
      {{Fail{}}, "follows"},
      {{SetTimer{1s, std::string(limits::timer_tag_size.most + 1, 'x')}}, "tag"}};
  for (auto [actions, cause] : cases) {
    BOOST_TEST_INFO_SCOPE(cause);
    Begun begun;
    actions.emplace_back(StartTask{"b"});
    BOOST_TEST(!begun.act(actions).contains("start"));
    BOOST_TEST_REQUIRE(begun.run.attempts().at("a").stopping);
    BOOST_TEST(begun.run.step("stopped a").starts_with("failed [controller error: "));
    BOOST_TEST(begun.run.machine().outcome()->failures.at(0).message.contains(cause));
    BOOST_TEST(begun.run.heard() == "heartbeat, run failed");
  }
}

BOOST_FIXTURE_TEST_CASE(the_longest_tag_is_accepted, Begun) {
  const std::string tag(limits::timer_tag_size.most, 'x');
  act({SetTimer{0s, tag}});
  BOOST_TEST(run.heard() == "heartbeat, timer " + tag);
}

BOOST_FIXTURE_TEST_CASE(pending_timers_are_limited, Begun) {
  BOOST_TEST(act(PipelineActions(limits::timers.most, SetTimer{1s, "t"})) == "");
  BOOST_TEST(act({SetTimer{1s, "t"}}) == "stop a");
}

BOOST_FIXTURE_TEST_CASE(saved_state_is_limited, Begun) {
  run.machine().decide({.saved = std::string(limits::value_size.most, 'x')}, run.view().now());
  run.play("wait 0 =>");
  run.machine().decide({.saved = std::string(limits::value_size.most + 1, 'x')}, run.view().now());
  run.play("wait 0 => stop a");
}

BOOST_AUTO_TEST_CASE(a_controller_that_throws_fails_the_run_ahead_of_the_tasks_failures) {
  struct Throws : DefaultPipelineController {
    PipelineActions on_task_failed(const PipelineView&, const TaskId&, const Failure&) override {
      throw std::logic_error{"oops"};
    }
  };
  Scenario run{{{"a"}, {"b"}}};
  run.controller = [] { return std::make_unique<Throws>(); };
  run.play(R"(begin     => start a#1, start b#1
              fail a    => stop b
              stopped b => failed [controller error: oops] [task "a" failed: boom])");
}

BOOST_FIXTURE_TEST_CASE(cancelling_twice_or_after_the_end_does_nothing, Begun) {
  BOOST_TEST(act({CancelTask{"a"}, CancelTask{"a"}}) == "stop a");
  run.play("complete a =>");
  BOOST_TEST(act({CancelTask{"a"}, FailTask{"a"}}) == "");
  BOOST_TEST(act({Succeed{}}) == "completed");
}

BOOST_FIXTURE_TEST_CASE(after_fail_only_the_end_is_heard_once_the_tasks_have_ended, Begun) {
  BOOST_TEST(act({StartTask{"b"}, Fail{{"enough"}}}) == "start b#1, stop a, stop b");
  run.play(R"(fail a     =>
              heartbeat  =>
              cancel     =>
              complete b => failed [enough])");
  BOOST_TEST(run.heard() == "heartbeat, run failed");
}

BOOST_FIXTURE_TEST_CASE(a_task_that_is_told_to_fail_does_so_unless_it_completes, Begun) {
  BOOST_TEST(act({StartTask{"b"}, FailTask{"a", {"slow"}}, FailTask{"b", {"slow"}}}) ==
             "start b#1, stop a, stop b");
  run.play(R"(stopped a  =>
              complete b =>)");
  BOOST_TEST(run.heard() == "heartbeat, started b#1, failed a#1, completed b#1");
  BOOST_TEST_REQUIRE(run.view().failures().size() == 1U);
  BOOST_TEST(to_string(run.view().failures()[0]) == R"(task "a" failed: slow)");
}

BOOST_FIXTURE_TEST_CASE(a_restart_begins_a_new_attempt_and_is_live_until_then, Begun) {
  run.replies["failed a#1"] = {RestartTask{"a", 5s}};
  run.play("fail a =>");
  BOOST_TEST((run.view().live("a") && run.view().failures().empty()));
  BOOST_TEST((run.notices().back().restart_in == Duration{5s}));
  run.play(R"(wait 4.9 =>
              wait 0.1 => start a#2)");
  BOOST_TEST(run.heard() == "failed a#1, started a#2");
}

BOOST_FIXTURE_TEST_CASE(a_pending_restart_can_be_moved_or_called_off, Begun) {
  run.play("fail a =>");
  act({RestartTask{"a", 1s}, RestartTask{"a", forever}});
  run.play("wait 1000 =>");
  BOOST_TEST(act({RestartTask{"a"}}) == "start a#2");
  run.play("fail a =>");
  run.heard();
  act({RestartTask{"a", 1s}, CancelTask{"a"}});
  run.play("wait 1000 =>");
  BOOST_TEST(run.heard() == "heartbeat, cancelled a#2");
}

BOOST_FIXTURE_TEST_CASE(terminate_ends_a_run_whose_controller_disregards_cancels, Begun) {
  run.play(R"(cancel    =>
              terminate => stop a (terminated)
              stopped a => cancelled)");
  BOOST_TEST(run.heard() == "cancel, run cancelled");
}

BOOST_FIXTURE_TEST_CASE(a_reply_that_changes_nothing_writes_nothing, Begun) {
  const int commits = run.commits();
  act({});
  act({CancelTimer{"none"}, ResumeTask{"a"}, ScaleTask{"a", 1}});
  BOOST_TEST(run.commits() == commits);
}

BOOST_AUTO_TEST_SUITE_END()
