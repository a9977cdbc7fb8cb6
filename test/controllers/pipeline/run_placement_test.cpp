#include <boost/test/unit_test.hpp>

#include <weir/limits.hpp>

#include "test/controllers/pipeline/scenario.hpp"

using namespace std::chrono_literals;
using namespace weir;
using weir::test::Scenario;
using weir::test::steady_retry;

BOOST_AUTO_TEST_SUITE(run_placement)

BOOST_AUTO_TEST_CASE(a_task_is_stored_with_its_node_and_staying_here_takes_no_commit) {
  Scenario run{{{"near"}, {"far", {}, {}, {.on = "gpu"}}}};
  run.request.node = "here";
  run.play("begin => start near#1, start far#1");
  BOOST_TEST(run.stored().tasks.at("near").node() == "here");
  BOOST_TEST(run.stored().tasks.at("far").node() == "");
  const int commits = run.commits();
  run.play("place near here =>");
  BOOST_TEST(run.commits() == commits);
  run.play("place far there =>");
  BOOST_TEST(run.stored().tasks.at("far").node() == "there");
}

BOOST_AUTO_TEST_CASE(a_lost_node_is_an_event_and_its_region_starts_over_under_the_same_attempts) {
  Scenario run{{{"other"}, {"in"}, {"out", {"in"}}}};
  run.play(R"(begin       => start other#1, start out#1, start in#1
              complete in =>)");
  run.heard();
  run.play(R"(lose out    => stop out (region)
              stopped out => start in#1, start out#1)");
  BOOST_TEST(run.heard() == "lost far [out], cancelled out#1 (region), started in#1, started out#1");
}

BOOST_AUTO_TEST_CASE(a_region_that_lost_its_node_starts_over_even_if_the_owner_dies_first) {
  Scenario run{{{"in"}, {"out", {"in"}}}};
  run.play(R"(begin    => start out#1, start in#1
              lose out => stop in (region), stop out (region)
              crash    => start in#1, start out#1)");
}

BOOST_AUTO_TEST_CASE(a_region_that_lost_its_node_waits_for_the_breaker_of_a_task_that_had_completed) {
  Scenario run{{{"in", {}, {}, {.breaker = {}}}, {"out", {"in"}}}};
  run.play(R"(begin            => start out#1, start in#1
              complete in      =>
              open-breaker in  =>
              lose out         => stop out (region)
              stopped out      =>
              reset-breaker in => start in#1, start out#1)");
}

BOOST_AUTO_TEST_CASE(a_controller_may_answer_a_lost_node_by_failing) {
  Scenario run{{{"a"}}};
  run.replies["lost far [a]"] = {Fail{{.message = "no second chance"}}};
  run.play(R"(begin     => start a#1
              lose a    => stop a (region), stop a
              stopped a => failed [no second chance])");
}

BOOST_AUTO_TEST_CASE(a_region_that_is_being_cancelled_does_not_start_over) {
  Scenario run{{{"in"}, {"out", {"in"}}}};
  run.play(R"(begin       => start out#1, start in#1
              complete in =>
              cancel      => stop out
              lose out    =>
              stopped out => cancelled)");
}

BOOST_AUTO_TEST_CASE(a_retry_keeps_its_due_time_when_the_node_is_lost_meanwhile) {
  Scenario run{{{"a", {}, {}, {.retry = steady_retry(2)}}}};
  run.play(R"(begin    => start a#1
              fail a   =>
              lose a   =>
              wait 0.9 =>
              wait 0.1 => start a#2)");
}

BOOST_AUTO_TEST_CASE(a_task_cannot_restart_alone_once_its_queue_has_gone_with_the_node) {
  Scenario run{{{"in"}, {.name = "out", .from = {"in"}, .per_item = true}}};
  run.replies["failed out#1"] = {SetTimer{1s, "again"}};
  run.replies["lost far []"] = {};
  run.replies["timer again"] = {RestartTask{"out"}};
  run.play(R"(begin          => start out#1, start in#1
              complete in    =>
              fail out alone =>
              lose out       =>
              wait 1         => start in#1, start out#2)");
}

BOOST_AUTO_TEST_CASE(a_node_that_ran_only_completed_regions_is_not_missed) {
  Scenario run{{{"a"}, {"b"}}};
  run.play(R"(begin      => start a#1, start b#1
              complete a =>)");
  run.heard();
  run.play("lose a =>");
  BOOST_TEST(run.heard() == "");
}

BOOST_AUTO_TEST_CASE(a_region_that_may_not_restart_fails_with_its_node) {
  Scenario run{{{"in"}, {"out", {"in"}}}};
  run.play(R"(begin                 => start out#1, start in#1
              complete in forbidden =>
              lose out              => stop out)");
  BOOST_TEST(
      run.step("stopped out").ends_with("its node far was lost, and it cannot be restarted: input is gone]"));
}

BOOST_AUTO_TEST_CASE(a_region_that_keeps_losing_its_node_fails) {
  Scenario run{{{"a"}}};
  run.play("begin => start a#1");
  for (std::size_t crash = 1; crash < limits::crashes_without_progress; ++crash) {
    run.play(R"(lose a    => stop a (region)
                stopped a => start a#1)");
  }
  run.play("lose a => stop a");
  BOOST_TEST(run.step("stopped a").ends_with("the run has had 20 crashes without progress]"));
}

BOOST_AUTO_TEST_SUITE_END()
