#include <map>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <weir/limits.hpp>

#include "core/overloaded.hpp"
#include "test/controllers/pipeline/transcript.hpp"
#include "testing/walks.hpp"

using namespace std::chrono_literals;
using namespace weir;

namespace {

std::string describe_event(const TaskEvent& event) {
  return std::visit(Overloaded{[](const TaskStart&) { return fmt::format("begun"); },
                               [](const WorkerStarted& e) { return fmt::format("started {}", e.worker); },
                               [](const WorkerCompleted& e) { return fmt::format("completed {}", e.worker); },
                               [](const WorkerFailed& e) { return fmt::format("failed {}", e.worker); },
                               [](const WorkerStopped& e) { return fmt::format("stopped {}", e.worker); },
                               [](const CancelRequested&) { return fmt::format("cancel"); },
                               [](const TimerFired& e) { return fmt::format("timer {}", e.tag); },
                               [](const auto&) { return fmt::format("other"); }},
                    event);
}

struct Hearing {
  /// Answers that replace the default controller's, by the event.
  std::map<std::string, TaskActions> replies;
  std::vector<std::string> heard;
};

struct HeardController final : DefaultTaskController {
  explicit HeardController(Hearing& given) : hearing{given} {}

  TaskActions on_event(const TaskView& view, const TaskEvent& event) override {
    if (std::holds_alternative<Ended>(event)) return {};
    const auto reply = hearing.replies.find(hearing.heard.emplace_back(describe_event(event)));
    return reply != hearing.replies.end() ? reply->second : DefaultTaskController::on_event(view, event);
  }

  Hearing& hearing;
};

struct Attempt : Hearing, testing::TaskRig {
  explicit Attempt(int workers) : TaskRig{std::make_unique<HeardController>(*this), workers, 8} {}

  void play(std::string_view transcript) {
    test::check_transcript(transcript, [this](const std::string& command) { return step(command); });
  }

  std::string all_heard() const { return fmt::format("{}", fmt::join(heard, ", ")); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(task_lifecycle)

BOOST_AUTO_TEST_CASE(the_task_succeeds_when_the_last_worker_has_completed) {
  Attempt attempt{2};
  attempt.play(R"(begin      => start 0, start 1
                  complete 1 =>
                  complete 0 => completed)");
  BOOST_TEST(attempt.all_heard() == "begun, started 0, started 1, completed 1, completed 0");
}

BOOST_AUTO_TEST_CASE(no_worker_is_started_once_one_has_completed) {
  Attempt{3}.play(R"(begin      => start 0, start 1, start 2
                     complete 0 =>
                     scale 5    =>
                     stopped 1  =>
                     complete 2 => completed)");
}

BOOST_AUTO_TEST_CASE(a_failure_stops_the_others_even_while_completing) {
  Attempt{4}.play(R"(begin      => start 0, start 1, start 2, start 3
                     complete 0 =>
                     fail 2     => stop 1, stop 3
                     cancel     =>
                     fail 1     =>
                     stopped 3  => failed [boom 2] [boom 1])");
}

BOOST_AUTO_TEST_CASE(a_cancel_stops_all_workers_once_and_a_failure_outranks_it) {
  Attempt{2}.play(R"(begin      => start 0, start 1
                     cancel     => stop 0, stop 1
                     cancel     =>
                     complete 0 =>
                     stopped 1  => cancelled)");
  Attempt{1}.play(R"(begin  => start 0
                     cancel => stop 0
                     fail 0 => failed [boom 0])");
}

BOOST_AUTO_TEST_CASE(a_worker_that_is_stopped_before_it_reports_still_has_both_events) {
  Attempt attempt{1};
  attempt.play(R"(cancel    => start 0, stop 0
                  stopped 0 => cancelled)");
  BOOST_TEST(attempt.all_heard() == "begun, cancel, started 0, stopped 0");
}

BOOST_AUTO_TEST_CASE(a_worker_that_stops_unasked_is_replaced_three_times_in_five_seconds) {
  static_assert(limits::worker_replacements == 3 && limits::replacement_seconds == 5);
  Attempt{1}.play(R"(begin     => start 0
                     stopped 0 => start 1
                     wait 1    =>
                     stopped 1 => start 2
                     stopped 2 => start 3
                     wait 4    =>
                     stopped 3 => start 4
                     stopped 4 => failed [task "t" failed: more than 3 workers stopped unasked within 5s])");
}

BOOST_AUTO_TEST_CASE(scaling_down_is_graceful_until_a_cancel) {
  Attempt{3}.play(R"(begin     => start 0, start 1, start 2
                     scale 1   => stop 2 (gracefully), stop 1 (gracefully)
                     stopped 2 =>
                     scale 2   => start 3
                     cancel    => stop 0, stop 1, stop 3)");
}

BOOST_AUTO_TEST_CASE(stop_worker_picks_the_newest_that_is_not_stopping_or_nobody) {
  Attempt attempt{2};
  attempt.replies["cancel"] = {StopWorker{.worker = 7}, StopWorker{}, StopWorker{}, StopWorker{}};
  attempt.play(R"(begin  => start 0, start 1
                  cancel => stop 1, stop 0)");
}

BOOST_AUTO_TEST_CASE(timers_fire_once_unless_cancelled) {
  Attempt attempt{1};
  attempt.replies["started 0"] = {SetTimer{2s, "b"}, SetTimer{1s, "a"}, SetTimer{1s, "c"}, CancelTimer{"c"}};
  attempt.play(R"(begin  => start 0
                  wait 9 =>)");
  BOOST_TEST(attempt.all_heard() == "begun, started 0, timer a, timer b");
}

BOOST_AUTO_TEST_CASE(an_illegal_action_stops_the_workers_and_fails_the_task) {
  const std::vector<std::pair<TaskActions, std::string>> cases{
      {{Succeed{}, StartWorker{}}, "cannot succeed while a worker is live"},
      {{Cancel{}, StartWorker{}}, "an action follows Succeed, Cancel or Fail"}};
  for (const auto& [actions, cause] : cases) {
    Attempt attempt{1};
    attempt.replies["started 0"] = actions;
    attempt.play("begin => start 0, stop 0\nstopped 0 => failed [controller error: " + cause + "]");
    BOOST_TEST(attempt.all_heard() == "begun, started 0");
  }
}

BOOST_AUTO_TEST_CASE(a_controller_error_does_not_hide_a_workers_failure) {
  Attempt attempt{2};
  attempt.replies["failed 0"] = {Succeed{}};
  attempt.play(R"(begin     => start 0, start 1
                  fail 0    => stop 1
                  stopped 1 => failed [controller error: cannot succeed while a worker is live] [boom 0])");
}

BOOST_AUTO_TEST_CASE(live_workers_are_limited) {
  Attempt attempt{8};
  attempt.step("begin");
  BOOST_TEST(!attempt.machine().concluded());
  BOOST_TEST(attempt.step("scale 9").starts_with("stop 0"));
}

BOOST_AUTO_TEST_CASE(items_that_a_worker_dropped_fail_the_task) {
  Attempt{1}.play(R"(begin     => start 0
                     dropped 0 => failed [a worker stopped with items that it had not finished])");
  Attempt{2}.play(R"(begin      => start 0, start 1
                     complete 0 =>
                     dropped 1  => failed [a worker stopped with items that it had not finished])");
}

BOOST_AUTO_TEST_CASE(a_forced_stop_leaves_the_controller_no_say) {
  Attempt attempt{1};
  attempt.play(R"(begin     => start 0
                  shut-down => stop 0 (shutdown)
                  stopped 0 => cancelled)");
  BOOST_TEST(attempt.all_heard() == "begun, started 0");
  Attempt{1}.play(R"(begin     => start 0
                     shut-down => stop 0 (shutdown)
                     abandon 0 => failed [stuck])");
}

BOOST_AUTO_TEST_CASE(a_source_without_readers_counts_as_completed_unless_it_was_cancelled_first) {
  Attempt{1}.play(R"(begin      => start 0
                     no-readers => stop 0 (no readers)
                     stopped 0  => completed)");
  Attempt{1}.play(R"(begin      => start 0
                     cancel     => stop 0
                     no-readers =>
                     stopped 0  => cancelled)");
}

BOOST_AUTO_TEST_CASE(any_order_of_reports_ends_without_a_controller_error) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Attempt attempt{2};
    testing::TaskWalk walk{attempt, seed};
    const Outcome outcome = walk.to_the_end();
    BOOST_TEST((!walk.has_failed_a_worker() || outcome.state == State::failed));
    for (const Failure& failure : outcome.failures) BOOST_TEST((failure.kind != FailureKind::controller));
  }
}

BOOST_AUTO_TEST_SUITE_END()
