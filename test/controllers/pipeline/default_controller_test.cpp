#include <boost/test/unit_test.hpp>

#include "test/controllers/pipeline/scenario.hpp"

using namespace weir;
using weir::test::Scenario;
using weir::test::TaskSpec;

namespace {

TaskSpec finally(TaskId name, std::vector<TaskId> from = {}) {
  return {.name = std::move(name), .from = std::move(from), .options = {.finally = true}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(default_controller)

BOOST_AUTO_TEST_CASE(a_task_starts_once_all_its_subscribers_have) {
  Scenario run{{{"in"}, {"left", {"in"}}, {"right", {"in"}}, {"out", {"left", "right"}}}};
  run.prompt = false;
  run.play(R"(begin          => start out#1
              heartbeat      =>
              started out    => start left#1, start right#1
              started right  =>
              started left   => start in#1
              started in     =>
              complete in    =>
              complete left  =>
              complete right =>
              complete out   => completed)");
}

BOOST_AUTO_TEST_CASE(a_region_waits_for_the_whole_of_each_region_that_it_needs) {
  Scenario run{{{"in"}, {"out", {"in"}}, {"other"}, {"last", {}, {"in", "other"}}}};
  run.play(R"(begin          => start out#1, start other#1, start in#1
              complete in    =>
              complete other =>
              complete out   => start last#1
              complete last  => completed)");
}

BOOST_AUTO_TEST_CASE(no_more_regions_run_than_parallel_allows) {
  Scenario run{{{"in"}, {"out", {"in"}}, {"a"}, {"b"}, {"c"}}, {.parallel = 2}};
  run.play(R"(begin        => start out#1, start a#1, start in#1
              complete in  =>
              complete a   => start b#1
              complete out => start c#1)");
}

BOOST_AUTO_TEST_CASE(a_failure_cancels_the_rest_and_later_failures_follow_the_cause) {
  Scenario run{{{"a"}, {"b"}, {"c"}, {"d"}, {"later", {}, {"d"}}}};
  run.play(R"(begin      => start a#1, start b#1, start c#1, start d#1
              fail c     => stop a, stop b, stop d
              complete d =>
              fail a     =>
              stopped b  => failed [task "c" failed: boom] [task "a" failed: boom])");
  BOOST_TEST((run.view().state("later") == State::ready));
  BOOST_TEST(!run.heard().contains("later"));
}

BOOST_AUTO_TEST_CASE(a_cancel_that_nobody_asked_for_is_a_failure) {
  Scenario run{{{"a"}, {"b"}}};
  run.play(R"(begin     => start a#1, start b#1
              stopped a => stop b
              stopped b => failed [task "a" failed: it was cancelled, and the pipeline had not asked for that])");
}

BOOST_AUTO_TEST_CASE(a_cancel_holds_even_if_the_tasks_complete) {
  Scenario run{{{"a"}}};
  run.play(R"(begin      => start a#1
              cancel     => stop a
              cancel     =>
              complete a => cancelled)");
}

BOOST_AUTO_TEST_CASE(failure_outranks_cancellation_in_either_order) {
  Scenario{{{"a"}, {"b"}}}.play(R"(
    begin     => start a#1, start b#1
    cancel    => stop a, stop b
    cancel    =>
    fail a    =>
    stopped b => failed [task "a" failed: boom])");
  Scenario{{{"a"}, {"b"}}}.play(R"(
    begin     => start a#1, start b#1
    fail a    => stop b
    cancel    =>
    stopped b => failed [task "a" failed: boom])");
}

BOOST_AUTO_TEST_CASE(a_task_that_is_still_starting_is_cancelled_and_waited_for) {
  Scenario run{{{"in"}, {"out", {"in"}}}};
  run.prompt = false;
  run.play(R"(begin       => start out#1
              cancel      => stop out
              started out =>
              stopped out => cancelled)");
}

BOOST_AUTO_TEST_CASE(keep_going_cancels_only_the_failed_region) {
  Scenario run{{{"in"}, {"out", {"in"}}, {"after", {}, {"out"}}, {"a"}, {"b", {}, {"a"}}},
               {.keep_going = true}};
  run.play(R"(begin       => start out#1, start a#1, start in#1
              fail in     => stop out
              stopped out =>
              complete a  => start b#1
              complete b  => failed [task "in" failed: boom])");
}

BOOST_AUTO_TEST_CASE(a_task_that_an_override_cancels_takes_its_region_with_it) {
  Scenario run{{{"in"}, {"out", {"in"}}, {"a"}, finally("tidy")}};
  run.replies["heartbeat"] = {CancelTask{"in"}};
  run.play(R"(begin       => start out#1, start a#1, start in#1
              heartbeat   => stop in
              stopped in  => stop out
              stopped out =>
              complete a  => start tidy#1)");
  BOOST_TEST((run.attempts().at("tidy").start.outcome == State::cancelled));
  run.play("complete tidy => cancelled");
}

BOOST_AUTO_TEST_CASE(finally_tasks_run_last_and_learn_the_outcome) {
  const std::vector<std::pair<std::string, State>> cases{
      {"complete a => start tidy#1", State::completed},
      {"fail a => start tidy#1", State::failed},
      {"cancel => stop a\nstopped a => start tidy#1", State::cancelled}};
  for (const auto& [transcript, outcome] : cases) {
    Scenario run{{finally("tidy"), {"a"}}};
    run.play("begin => start a#1\n" + transcript);
    BOOST_TEST((run.attempts().at("tidy").start.outcome == outcome));
    BOOST_TEST(run.step("complete tidy").starts_with(to_string(outcome)));
  }
}

BOOST_AUTO_TEST_CASE(a_failed_finally_task_fails_the_run_and_stops_only_its_region) {
  Scenario run{{{"a"}, finally("in"), finally("out", {"in"}), finally("tidy")}};
  run.play(R"(begin         => start a#1
              complete a    => start out#1, start tidy#1, start in#1
              fail out      => stop in
              stopped in    =>
              complete tidy => failed [task "out" failed: boom])");
}

BOOST_AUTO_TEST_CASE(only_a_second_request_cancels_finally_tasks) {
  Scenario{{{"a"}, finally("tidy")}}.play(R"(
    begin        => start a#1
    complete a   => start tidy#1
    cancel       =>
    cancel       => stop tidy
    stopped tidy => cancelled)");
  Scenario{{{"a"}, finally("tidy")}}.play(R"(
    begin     => start a#1
    cancel    => stop a
    cancel    =>
    stopped a => cancelled)");
}

BOOST_AUTO_TEST_CASE(an_override_can_disregard_cancels) {
  Scenario run{{{"a"}, {"b", {}, {"a"}}, finally("tidy")}};
  run.replies["cancel"] = {};
  run.play(R"(begin         => start a#1
              cancel        =>
              cancel        =>
              complete a    => start b#1
              fail b        => start tidy#1
              cancel        =>
              complete tidy => failed [task "b" failed: boom])");
}

BOOST_AUTO_TEST_CASE(what_an_override_skips_is_done_at_the_next_event) {
  Scenario run{{{"a"}, {"b"}, {"c", {}, {"a"}}}};
  run.replies["completed a#1"] = {};
  run.play(R"(begin      => start a#1, start b#1
              complete a =>
              heartbeat  =>
              complete b => start c#1)");
}

BOOST_AUTO_TEST_CASE(what_each_commit_writes_does_not_grow_with_the_run) {
  constexpr int count = 5000;
  Scenario run{{}};
  for (int task = 0; task < count; ++task) {
    run.tasks.push_back(
        {.name = std::to_string(task), .options = {.timeout = std::chrono::hours{1}, .breaker = {}}});
  }
  run.options.keep_going = true;
  std::size_t most_saved = 0;
  for (run.step("begin"); !run.attempts().empty();) {
    run.step("fail " + run.attempts().begin()->first);
    most_saved = std::max(most_saved, run.stored().controller.size() + run.stored().timers.ByteSizeLong());
  }
  BOOST_TEST(run.machine().outcome()->failures.size() == std::size_t{count});
  BOOST_TEST(run.commits() <= 2 * count + 2);
  BOOST_TEST(most_saved < 4096U);
}

BOOST_AUTO_TEST_SUITE_END()
