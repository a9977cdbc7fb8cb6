#include <random>

#include <fnmatch.h>

#include "core/job/pattern.hpp"
#include "test/jobs/fixture.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(transitions, Jobs)

BOOST_AUTO_TEST_CASE(a_job_begins_at_its_first_element_and_never_falls_through) {
  step(job, "a").next("c");
  step(job, "b");
  step(job, "c");
  step(job, "d");
  const JobExecution execution = run({{"c", "FINE"}});
  BOOST_TEST(steps_of(execution) == "a=COMPLETED/COMPLETED c=COMPLETED/FINE");
  BOOST_TEST(statuses(execution) == "COMPLETED/COMPLETED");
}

BOOST_AUTO_TEST_CASE(no_exit_status_changes_a_batch_status) {
  step(job, "a");
  const JobExecution execution = run({{"a", "FAILED"}, {"a.job", "STOPPED"}});
  BOOST_TEST(steps_of(execution) == "a=COMPLETED/FAILED");
  BOOST_TEST(statuses(execution) == "COMPLETED/STOPPED");
}

BOOST_AUTO_TEST_CASE(the_latest_write_of_the_jobs_exit_status_wins_and_each_execution_starts_without_one) {
  step(job, "a").next("b");
  step(job, "b").fail_on("BAD").end_on("GOOD", "FROM END");
  BOOST_TEST(run({{"a.job", "one"}, {"b.job", "two"}}).exit_status == "two");
  BOOST_TEST(run({{"a.job", "one"}, {"b", "GOOD"}}).exit_status == "FROM END");
  BOOST_TEST(statuses(run_as("x", {{"a.job", "one"}, {"b", "BAD"}})) == "FAILED/one");
  BOOST_TEST(statuses(run_as("x")) == "FAILED/FAILED");
}

BOOST_AUTO_TEST_CASE(a_pattern_matches_the_whole_status_and_has_only_two_special_characters) {
  using job::matches;
  BOOST_TEST((matches("*", "") && matches("a*b", "ab") && matches("a?c", "abc") && matches("*a*", "banana")));
  BOOST_TEST((matches("[a].\\*", "[a].\\x") && matches("?", "é") && matches("caf?!", "café!")));
  BOOST_TEST(!(matches("ok", "OK") || matches("O", "OK") || matches("a.c", "abc") || matches("?", "")));
  BOOST_TEST(!(matches("??", "é") || matches("[ab]", "a")));

  std::mt19937 random{7};
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 7, ' ');
    for (char& letter : text) letter = letters[random() % letters.size()];
    return text;
  };
  for (int round = 0; round < 20'000; ++round) {
    const std::string pattern = word("ab*?");
    const std::string text = word("ab");
    if (matches(pattern, text) != (::fnmatch(pattern.c_str(), text.c_str(), 0) == 0))
      BOOST_FAIL(pattern << " on " << text);
  }
}

BOOST_AUTO_TEST_CASE(the_first_match_acts_however_specific_the_others_are_and_the_attribute_is_the_fallback) {
  step(job, "a").next("c").next_on("R*", "b").fail_on("RED").end_on("R*");
  step(job, "b");
  step(job, "c");
  BOOST_TEST(statuses(run({{"a", "RED"}})) == "COMPLETED/COMPLETED");
  BOOST_TEST(ran() == "a b");
  run({{"a", "BLUE"}});
  BOOST_TEST(ran() == "a c");
}

BOOST_AUTO_TEST_CASE(a_failed_step_fails_the_job_in_spite_of_its_next_attribute) {
  step(job, "a").next("b").end_on("OTHER");
  step(job, "b");
  const JobExecution execution = run({{"a", "!"}});
  BOOST_TEST(steps_of(execution) == "a=FAILED/FAILED");
  BOOST_TEST(statuses(execution) == "FAILED/FAILED");
  BOOST_TEST(execution.failure->message == "a broke");
  BOOST_TEST(execution.failure->task == "a");
}

BOOST_AUTO_TEST_CASE(a_transition_can_swallow_a_failure) {
  step(job, "a").next_on("*", "b");
  step(job, "b").end_on("FAILED");
  const JobExecution execution = run({{"a", "!"}, {"b", "!"}});
  BOOST_TEST(steps_of(execution) == "a=FAILED/FAILED b=FAILED/FAILED");
  BOOST_TEST(statuses(execution) == "COMPLETED/COMPLETED");
}

BOOST_AUTO_TEST_CASE(end_fail_and_stop_finish_the_job_from_any_depth_and_leave_the_step_alone) {
  const JobElement outer = job.flow("outer").next("after").next_on("*", "after");
  step(outer.flow("inner"), "a").end_on("E", "ended").fail_on("F", "failed").stop_on("S");
  step(job, "after");
  for (const auto& [status, expected] :
       Params{{"E", "COMPLETED/ended"}, {"F", "FAILED/failed"}, {"S", "STOPPED/STOPPED"}}) {
    const JobExecution execution = run({{"a", status}});
    BOOST_TEST(statuses(execution) == expected);
    BOOST_TEST(steps_of(execution) == "a=COMPLETED/" + status);
  }
  BOOST_TEST(steps_of(run({{"a", "!"}})) == "a=FAILED/FAILED");
}

BOOST_AUTO_TEST_CASE(a_flow_goes_on_by_the_exit_status_of_its_last_step_or_decision_or_else_completed) {
  const JobElement flow = job.flow("f").end_on("COMPLETED", "by split").end_on("X", "by x").next("after");
  step(flow, "a").next_on("TO SPLIT", "s").next_on("TO DECISION", "d");
  flow.decision("d", "judge");
  step(flow.split("s").flow("g"), "b");
  step(job, "after");
  BOOST_TEST(run({{"a", "X"}}).exit_status == "by x");
  BOOST_TEST(run({{"a", "TO DECISION"}, {"d", "X"}}).exit_status == "by x");
  BOOST_TEST(run({{"a", "TO SPLIT"}, {"b", "X"}}).exit_status == "by split");
  run({{"a", "OTHER"}});
  BOOST_TEST(ran() == "a after");
}

BOOST_AUTO_TEST_CASE(a_loop_that_is_possible_is_warned_of_and_fails_the_job_when_taken) {
  step(job, "a").next("b");
  step(job, "b").next_on("AGAIN", "a");
  CHECK_CONTAINS(job.check().at(0), "a > b > a");
  BOOST_TEST(run().batch_status == BatchStatus::completed);
  const JobExecution looped = run_as("x", {{"b", "AGAIN"}});
  BOOST_TEST(ran() == "a b");
  CHECK_CONTAINS(looped.failure->message, "may not loop");
  // Passing over a step is an arrival too.
  CHECK_CONTAINS(run_as("x").failure->message, "may not loop");
  BOOST_TEST(ran() == "");
}

BOOST_AUTO_TEST_CASE(
    a_status_set_through_the_context_beats_the_returned_one_and_returning_nothing_leaves_it) {
  job.step("a").batchlet("both").next("b");
  job.step("b").batchlet("silent").next("c");
  job.step("c").batchlet("optional");
  job.batchlet("both", [](StepContext& context) {
    context.set_exit_status("SET");
    return "RETURNED";
  });
  job.batchlet("silent", [](StepContext& context) { context.set_exit_status("KEPT"); });
  job.batchlet("optional", [](StepContext& /*context*/) { return std::optional<std::string>{}; });
  BOOST_TEST(steps_of(run()) == "a=COMPLETED/SET b=COMPLETED/KEPT c=COMPLETED/COMPLETED");
}

BOOST_AUTO_TEST_CASE(an_exit_status_past_its_limit_fails_the_step) {
  step(job, "a");
  const std::string longest(limits::exit_status_size.most, 'x');
  BOOST_TEST(run({{"a", longest}}).steps.at(0).exit_status == longest);
  CHECK_CONTAINS(run({{"a", longest + 'x'}}).failure->message, "exit status size");
}

BOOST_AUTO_TEST_CASE(listeners_surround_the_job_and_the_step_in_order_and_each_ref_is_an_object) {
  job.artifact<Witness>("witness", this).listener("witness");
  step(job, "a").listener({"witness", {{"name", "x"}}}).listener({"witness", {{"name", "y"}}});
  run();
  BOOST_TEST(ran() ==
             "w.before-job#1 x.before-step#1 y.before-step#1 a x.after-step#2 y.after-step#2 w.after-job#2");
}

BOOST_AUTO_TEST_CASE(after_hooks_run_after_a_failure_and_transitions_see_what_they_leave) {
  job.artifact<Witness>("witness", this).listener("witness");
  step(job, "a").listener("witness").stop_on("MENDED");
  const JobExecution execution = run({{"a", "!"}, {"w.after-step", "MENDED"}, {"w.after-job", "LAST WORD"}});
  BOOST_TEST(steps_of(execution) == "a=FAILED/MENDED");
  BOOST_TEST(statuses(execution) == "STOPPED/LAST WORD");
}

BOOST_AUTO_TEST_CASE(a_listener_that_throws_fails_what_it_listens_to_and_a_before_hook_leaves_the_body_out) {
  job.artifact<Witness>("witness", this).listener("witness");
  step(job, "a").listener("witness");
  BOOST_TEST(statuses(run({{"w.before-job", "!"}})) == "FAILED/FAILED");
  BOOST_TEST(ran() == "w.before-job#1 w.after-job#2");
  BOOST_TEST(steps_of(run({{"w.before-step", "!"}})) == "a=FAILED/FAILED");
  BOOST_TEST(ran() == "w.before-job#1 w.before-step#1 w.after-step#2 w.after-job#2");
  BOOST_TEST(steps_of(run({{"w.after-step", "!"}})) == "a=FAILED/FAILED");
  const JobExecution execution = run({{"w.after-job", "!"}});
  BOOST_TEST(steps_of(execution) == "a=COMPLETED/COMPLETED");
  BOOST_TEST(execution.failure->message == "w.after-job broke");
}

BOOST_AUTO_TEST_CASE(contexts_name_the_job_and_the_step_and_consecutive_elements_share_a_transient_value) {
  job.step("a").batchlet("first").next("d");
  job.decision("d", "second");
  job.batchlet("first", [&](StepContext& context) {
    const JobContext whole = context.job();
    trace.add(fmt::format("{} {} {} {} {} {} {}", whole.job_name(), whole.run_id(), whole.instance_id(),
                          whole.execution_id(), context.step_name(), context.step_execution_id(),
                          to_string(context.batch_status())));
    whole.transient() = std::string{"passed on"};
  });
  job.decider("second", [](JobContext& context, std::span<const StepExecution> /*last*/) {
    return std::any_cast<std::string>(context.transient());
  });
  const JobExecution execution = run_as("x");
  BOOST_TEST(ran() == fmt::format("j x {} {} a {} STARTED", execution.instance_id, execution.id,
                                  execution.steps.at(0).id));
  BOOST_TEST(execution.exit_status == "passed on");
  BOOST_TEST((execution.steps.at(0).metrics == StepMetrics{}));
  BOOST_TEST((execution.steps.at(0).ended && execution.started && execution.ended));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
