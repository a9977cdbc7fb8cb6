#include "test/jobs/fixture.hpp"

namespace weir::test {
namespace {

/// A split of the flows (a1 > a2), (b) and (c), and then a decision and a step.
struct Splits : Jobs {
  Splits() {
    const JobElement split = job.split("s").next("d");
    const JobElement first = split.flow("fa");
    step(first, "a1").next("a2");
    const auto ending = [](const JobElement& last, const std::string& name) {
      last.end_on("END", name + " ended")
          .fail_on("FAIL", name + " failed")
          .stop_on("STOP", name + " stopped", "after");
    };
    ending(step(first, "a2"), "a");
    ending(step(split.flow("fb"), "b"), "b");
    ending(step(split.flow("fc"), "c"), "c");
    job.decision("d", "judge").next_on("ON", "after");
    step(job, "after");
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(splits)

BOOST_FIXTURE_TEST_CASE(flows_run_at_once_and_the_split_waits_for_all, Splits) {
  const RunHandle handle =
      runtime->run(job, "x", {{"a1", "hold"}, {"b", "hold"}, {"c", "hold"}, {"d", "ON"}});
  BOOST_REQUIRE(gate.reached(3));
  BOOST_TEST(steps_of(runtime->job("x").latest().get()) == "a1=STARTED/ b=STARTED/ c=STARTED/");
  gate.open();
  BOOST_TEST(handle.result().get().completed());
  BOOST_TEST(joined({entries().at(4), entries().at(5)}) == "d(a2=COMPLETED,b=RELEASED,c=RELEASED) after");
}

BOOST_FIXTURE_TEST_CASE(a_failed_flow_lets_its_siblings_finish_and_then_ends_the_job_without_the_decision,
                        Splits) {
  const RunHandle handle = runtime->run(job, "x", {{"a1", "hold"}, {"b", "!"}});
  BOOST_REQUIRE(eventually([&] { return contains(steps_of(runtime->job("x").latest().get()), "b=FAILED"); }));
  gate.open();
  BOOST_TEST(handle.result().get().failures.at(0).message == "b broke");
  BOOST_TEST(ran_in_any_order() == "a1 a2 b c");
}

BOOST_FIXTURE_TEST_CASE(failed_beats_stopped_beats_completed_and_among_equals_the_first_flow_wins, Splits) {
  BOOST_TEST(statuses(run({{"a2", "END"}, {"b", "STOP"}, {"c", "FAIL"}})) == "FAILED/c failed");
  BOOST_TEST(statuses(run({{"a2", "END"}, {"c", "STOP"}})) == "STOPPED/c stopped");
  BOOST_TEST(statuses(run({{"a2", "END"}, {"b", "END"}})) == "COMPLETED/a ended");
  BOOST_TEST(ran_in_any_order() == "a1 a2 b c");
  BOOST_TEST(statuses(run_as("x", {{"b", "STOP"}, {"c", "STOP"}})) == "STOPPED/b stopped");
  run_as("x");
  BOOST_TEST(ran() == "after");
}

BOOST_FIXTURE_TEST_CASE(a_deciders_answer_is_the_jobs_exit_status_and_stays_until_written_again, Splits) {
  BOOST_TEST(statuses(run({{"d", "ON"}, {"d.job", "overwritten"}})) == "COMPLETED/ON");
  BOOST_TEST(statuses(run({{"d", "ON"}, {"after", "!"}})) == "FAILED/ON");
  BOOST_TEST(statuses(run({{"d", "ON"}, {"after.job", "later"}})) == "COMPLETED/later");
  const JobExecution unmatched = run({{"d", "NO MATCH"}});
  BOOST_TEST(statuses(unmatched) == "COMPLETED/NO MATCH");
  BOOST_TEST(unmatched.steps.size() == 4U);
}

BOOST_FIXTURE_TEST_CASE(a_decider_that_throws_or_gives_no_answer_fails_the_job_and_after_job_still_runs,
                        Splits) {
  job.artifact<Witness>("witness", this).listener("witness");
  BOOST_TEST(run({{"d", "!"}}).failure->message == "d broke");
  BOOST_TEST(entries().back() == "w.after-job#2");
  CHECK_CONTAINS(run().failure->message, "no answer");
}

BOOST_FIXTURE_TEST_CASE(a_restart_decides_again_on_steps_of_this_and_earlier_executions, Splits) {
  run_as("x", {{"a2", "OLD"}, {"b", "!"}, {"c", "OLD"}});
  run_as("x", {{"b", "NEW"}, {"d", "ON"}, {"after", "!"}});
  BOOST_TEST(ran() == "b d(a2=OLD,b=NEW,c=OLD) after");
  BOOST_TEST(statuses(run_as("x", {{"d", "CHANGED"}})) == "COMPLETED/CHANGED");
  BOOST_TEST(ran() == "d(a2=OLD,b=NEW,c=OLD)");
}

BOOST_FIXTURE_TEST_CASE(what_a_flow_of_a_split_sets_does_not_reach_the_job_unless_that_flow_ends_it, Jobs) {
  job.step("before").batchlet("keep").next("s");
  const JobElement flow = job.split("s").next("after").flow("f");
  flow.step("a").batchlet("keep").next("d");
  flow.decision("d", "judge").next_on("*", "b");
  step(flow, "b").end_on("END");
  job.step("after").batchlet("keep");
  job.batchlet("keep", [&](StepContext& context) {
    std::any& value = context.job().transient();
    trace.add(fmt::format("{}:{}", context.job().exit_status(),
                          value.has_value() ? std::any_cast<std::string>(value) : ""));
    value = context.step_name();
    if (context.step_name() != "after") context.job().set_exit_status(context.step_name());
  });
  BOOST_TEST(run({{"d", "DECIDED"}, {"b.job", "inner"}}).exit_status == "before");
  BOOST_TEST(ran() == ": : d(a=COMPLETED) b before:before");
  BOOST_TEST(run({{"d", "DECIDED"}, {"b", "END"}, {"b.job", "inner"}}).exit_status == "DECIDED");
}

BOOST_FIXTURE_TEST_CASE(a_decider_sees_a_failure_that_was_absorbed_with_its_persistent_data, Jobs) {
  job.step("a").batchlet("save").next_on("*", "d");
  job.decision("d", "look").property("prefix", "saw");
  job.batchlet("save", [](StepContext& context) {
    context.set_persistent_data("42");
    throw std::runtime_error{"broke"};
  });
  job.decider("look", [](JobContext& context, std::span<const StepExecution> last) {
    return joined({context.property("prefix"), statuses(last[0]), *last[0].persistent_data,
                   std::to_string(last.size())});
  });
  BOOST_TEST(statuses(run()) == "COMPLETED/saw FAILED/FAILED 42 1");
}

BOOST_FIXTURE_TEST_CASE(nested_splits_flatten_depth_first_and_a_decision_passes_its_input_on, Jobs) {
  const JobElement outer = job.flow("whole").next("d1").split("outer");
  const JobElement inner = outer.flow("f1").split("inner");
  step(inner.flow("f11"), "a");
  const JobElement deciding = inner.flow("f12");
  step(deciding, "b").next("within");
  deciding.decision("within", "judge");
  const JobElement branching = outer.flow("f2");
  step(branching, "c").next_on("SKIP", "e");
  step(branching, "e");
  step(branching, "unreached");
  job.decision("d1", "judge").next_on("*", "d2");
  job.decision("d2", "judge");

  BOOST_TEST(
      run({{"a", "A"}, {"b", "B"}, {"c", "SKIP"}, {"e", "E"}, {"within", "W"}, {"d1", "1"}, {"d2", "2"}})
          .exit_status == "2");
  BOOST_TEST(ran_in_any_order() == "a b c d1(a=A,b=B,e=E) d2(a=A,b=B,e=E) e within(b=B)");
}

BOOST_FIXTURE_TEST_CASE(an_end_in_a_nested_split_reaches_the_job_with_its_exit_status, Jobs) {
  const JobElement outer = job.split("outer").next("after");
  const JobElement first = outer.flow("f1");
  step(first.split("inner").next("skipped").flow("f11"), "a").fail_on("*", "DEEP");
  step(first, "skipped");
  step(outer.flow("f2"), "b");
  step(job, "after");
  BOOST_TEST(statuses(run()) == "FAILED/DEEP");
  BOOST_TEST(ran_in_any_order() == "a b");
}

BOOST_FIXTURE_TEST_CASE(a_wide_split_gives_its_decider_every_flow_in_order, Jobs) {
  constexpr int width = 300;
  const JobElement split = job.split("s").next("d");
  std::vector<std::string> expected;
  for (int at = 0; at < width; ++at) {
    step(split.flow(fmt::format("f{}", at)), fmt::format("s{}", at));
    expected.push_back(fmt::format("s{}=COMPLETED", at));
  }
  job.decision("d", "judge");
  const JobExecution execution = run({{"d", "DONE"}});
  BOOST_TEST(entries().back() == fmt::format("d({})", fmt::join(expected, ",")));
  std::set<std::uint64_t> ids;
  for (const StepExecution& each : execution.steps) ids.insert(each.id);
  BOOST_TEST(std::ssize(ids) == width);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
