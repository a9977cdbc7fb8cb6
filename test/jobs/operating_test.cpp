#include <filesystem>
#include <thread>

#include "test/jobs/fixture.hpp"

namespace weir::test {
namespace {

using Reason = RestartRefused::Reason;

struct Operating : Jobs {
  /// a > b > c
  void declare_chain() {
    step(job, "a").next("b");
    step(job, "b").next("c");
    step(job, "c");
  }

  JobInstance instance(const std::string& id = "x") { return runtime->job(id); }

  std::optional<Reason> restart_refusal(std::optional<std::uint64_t> execution = {}) {
    try {
      instance().restart({}, execution).get();
    } catch (const RestartRefused& refused) {
      return refused.reason;
    }
    return std::nullopt;
  }

  RunHandle start_held(Params parameters, int holders = 1) {
    RunHandle handle = runtime->run(job, "x", std::move(parameters));
    BOOST_REQUIRE(gate.reached(holders));
    return handle;
  }
};

/// It waits for its stop hook, and then for the gate.
struct Stubborn : Batchlet {
  explicit Stubborn(Jobs* fixture) : jobs{fixture} {}
  std::string process(StepContext& context) override {
    jobs->trace.add("working");
    stopper.future().wait_for(60s);
    jobs->trace.add(stopper.future().get() != std::this_thread::get_id() ? "told by another thread"
                                                                         : "told by itself");
    jobs->trace.add(std::string{to_string(context.batch_status())});
    jobs->gate.pass();
    if (context.job().params().contains("break")) throw std::runtime_error{"broke"};
    return "DONE";
  }
  void stop() override { stopper.set_value(std::this_thread::get_id()); }

  Jobs* jobs;
  Promise<std::thread::id> stopper;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(operating, Operating)

BOOST_AUTO_TEST_CASE(a_restart_adds_an_execution_that_passes_over_completed_steps_and_inherits_no_parameter) {
  job.artifact<Witness>("witness", this);
  step(job, "a").listener("witness").next("b");
  step(job, "b");
  const JobExecution first = run_as("x", {{"b", "!"}});
  const JobExecution second = run_as("x", {{"other", "1"}});
  BOOST_TEST(ran() == "b");
  BOOST_TEST(steps_of(second) == "b=COMPLETED/COMPLETED");
  BOOST_TEST((second.params == Params{{"other", "1"}}));
  BOOST_TEST((second.instance_id == first.instance_id && second.id != first.id));
  BOOST_TEST(second.steps.at(0).id != first.steps.at(1).id);
  BOOST_TEST(steps_of(instance().executions().get().at(0)) == "a=COMPLETED/COMPLETED b=FAILED/FAILED");

  BOOST_TEST(run_as("x", {{"other", "2"}}).id == second.id);
  BOOST_TEST(ran() == "");
  BOOST_TEST(run({{"other", "1"}}).instance_id != first.instance_id);
}

BOOST_AUTO_TEST_CASE(a_saved_exit_status_goes_through_the_transitions_as_they_are_substituted_anew) {
  step(job, "a").stop_on("#{jobParameters['halt']}?:HALT;").next("b");
  step(job, "b");
  run_as("x", {{"a", "HALT"}});
  BOOST_TEST(run_as("x").batch_status == BatchStatus::stopped);
  BOOST_TEST(ran() == "");
  run_as("x", {{"halt", "NEVER"}});
  BOOST_TEST(ran() == "b");
}

BOOST_AUTO_TEST_CASE(a_restart_position_serves_one_restart) {
  step(job, "a").allow_start_if_complete().stop_on("HALT", {}, "f").next("f");
  step(job.flow("f"), "b");
  run_as("x", {{"a", "HALT"}});
  run_as("x", {{"b", "!"}});
  BOOST_TEST(ran() == "b");
  run_as("x");
  BOOST_TEST(ran() == "a b");
}

BOOST_AUTO_TEST_CASE(a_restart_position_that_the_job_has_lost_fails_that_execution_alone) {
  step(job, "a").stop_on("*", {}, "b");
  step(job, "b");
  run_as("x");
  job = scripted(Job{"j"});
  step(job, "a");
  CHECK_CONTAINS(run_as("x").failure.value().message, R"(restart at "b")");
  BOOST_TEST(run_as("x").batch_status == BatchStatus::completed);
}

BOOST_AUTO_TEST_CASE(a_completed_step_that_may_start_again_has_no_checkpoint_but_keeps_its_persistent_data) {
  job.step("a")
      .chunk({.reader = {"counter", {{"last", 2}}}, .writer = "add"})
      .allow_start_if_complete()
      .fail_on("12");
  job.artifact<Counter>("counter").writer<int>("add", [](StepContext& context, std::span<const int> items) {
    context.set_persistent_data(
        fmt::format("{}{}", context.persistent_data().value_or(""), fmt::join(items, "")));
    context.set_exit_status(*context.persistent_data());
  });
  BOOST_TEST(run_as("x").batch_status == BatchStatus::failed);
  BOOST_TEST(steps_of(run_as("x")) == "a=COMPLETED/1212");
}

BOOST_AUTO_TEST_CASE(the_start_limit_counts_real_starts_and_then_fails_the_job_without_a_step_execution) {
  step(job, "a").start_limit(1).next("b");
  step(job, "b").start_limit(2).allow_start_if_complete().next_on("*", "c");
  step(job, "c");
  run_as("x", {{"c", "!"}});
  run_as("x", {{"c", "!"}});
  BOOST_TEST(ran() == "b c");
  const JobExecution third = run_as("x");
  BOOST_TEST(third.steps.empty());
  CHECK_CONTAINS(third.failure.value().message, "start-limit of 2");
}

BOOST_AUTO_TEST_CASE(each_refusal_of_a_restart_is_distinct) {
  declare_chain();
  BOOST_CHECK_THROW(instance().restart().get(), NotFound);
  const JobExecution first = run_as("x", {{"a", "!"}});
  BOOST_CHECK_THROW(instance().restart({}, first.id + 1).get(), NotFound);
  const RunHandle handle = start_held({{"a", "hold"}});
  BOOST_TEST((restart_refusal() == Reason::not_restartable));
  BOOST_TEST((restart_refusal(first.id) == Reason::not_the_latest));
  gate.open();
  handle.result().get();
  BOOST_TEST((restart_refusal() == Reason::already_complete));

  instance().remove().get();
  job.restartable(false);
  run_as("x", {{"a", "!"}});
  BOOST_TEST((restart_refusal() == Reason::not_restartable));
  CHECK_CONTAINS(message_of<RestartRefused>([&] { run_as("x"); }), "not restartable");
}

BOOST_AUTO_TEST_CASE(an_execution_that_is_not_running_can_be_abandoned_for_good) {
  declare_chain();
  const RunHandle handle = start_held({{"a", "hold"}, {"b", "!"}});
  BOOST_CHECK_THROW(instance().abandon().get(), WrongState);
  BOOST_CHECK_THROW(instance().remove().get(), WrongState);
  gate.open();
  handle.result().get();
  instance().abandon().get();
  BOOST_TEST(statuses(instance().latest().get()) == "ABANDONED/FAILED");
  BOOST_TEST(instance().latest().get().steps.size() == 2U);
  BOOST_TEST((restart_refusal() == Reason::not_restartable));
  CHECK_CONTAINS(message_of<RestartRefused>([&] { run_as("x"); }), "abandoned");

  run_as("complete");
  instance("complete").abandon().get();
  BOOST_TEST(instance("complete").latest().get().batch_status == BatchStatus::abandoned);
}

BOOST_AUTO_TEST_CASE(a_stop_is_cooperative_and_a_step_that_returns_after_it_is_stopped_all_the_same) {
  job.artifact<Stubborn>("stubborn", this).artifact<Witness>("witness", this).listener("witness");
  job.step("a").batchlet("stubborn").end_on("*", "NOT EVALUATED");
  const RunHandle handle = runtime->run(job, "x");
  BOOST_REQUIRE(eventually([&] { return trace.size() == 2; }));
  instance().stop().get();
  BOOST_REQUIRE(gate.reached());
  clock->advance(1h);
  BOOST_TEST(statuses(instance().latest().get()) == "STOPPING/");
  BOOST_TEST(steps_of(instance().latest().get()) == "a=STOPPING/");
  gate.open();
  BOOST_TEST(handle.result().get().state == State::cancelled);
  BOOST_TEST(statuses(instance().latest().get()) == "STOPPED/STOPPED");
  BOOST_TEST(steps_of(instance().latest().get()) == "a=STOPPED/DONE");
  BOOST_TEST(ran() == "w.before-job#1 working told by another thread STOPPING w.after-job#2");
  BOOST_CHECK_THROW(instance().stop().get(), WrongState);

  // It runs again, and an error while it stops is a failure.
  const RunHandle again = runtime->run(job, "x", {{"break", ""}});
  BOOST_REQUIRE(eventually([&] { return trace.size() == 7; }));
  instance().stop().get();
  BOOST_TEST(again.result().get().failures.at(0).message == "broke");
}

BOOST_AUTO_TEST_CASE(a_stop_reaches_every_flow) {
  const JobElement split = job.split("s").next("after");
  step(split.flow("f"), "a");
  step(split.flow("g"), "b");
  step(job, "after");
  const RunHandle handle = start_held({{"a", "hold"}, {"b", "hold"}}, 2);
  runtime->cancel("x").get();
  handle.result().get();
  BOOST_TEST(steps_of(instance().latest().get()) == "a=STOPPED/INTERRUPTED b=STOPPED/INTERRUPTED");
}

BOOST_AUTO_TEST_CASE(starts_and_restarts_are_stored_without_a_host_and_run_when_one_comes) {
  declare_chain();
  const std::uint64_t first = instance().start("j", {{"b", "!"}}).get();
  BOOST_CHECK_THROW(instance().start("j").get(), Conflict);
  BOOST_TEST(runtime->start("j", "by name", {{"c", "C"}}).get());
  instance("stopped").start("j").get();
  instance("stopped").stop().get();
  BOOST_TEST(statuses(instance("stopped").latest().get()) == "STOPPED/STOPPED");
  BOOST_TEST(instance().latest().get().batch_status == BatchStatus::starting);

  runtime->host(job);
  BOOST_TEST(runtime->result("x").get().state == State::failed);
  BOOST_TEST(instance().latest().get().id == first);
  const std::uint64_t second = instance().restart({}, first).get();
  BOOST_TEST(runtime->result("x").get().completed());
  BOOST_TEST(instance().latest().get().id == second);
  BOOST_TEST(runtime->result("by name").get().completed());
  BOOST_TEST(instance("by name").latest().get().steps.at(2).exit_status == "C");
}

BOOST_AUTO_TEST_CASE(a_submitted_execution_whose_parameters_make_the_job_invalid_fails) {
  step(job, "a").next("#{jobParameters['to']}");
  runtime->host(job);
  instance().start("j", {{"to", "nowhere"}}).get();
  CHECK_CONTAINS(runtime->result("x").get().failures.at(0).message, "nowhere");
}

BOOST_AUTO_TEST_CASE(jobs_and_pipelines_share_one_namespace_of_ids) {
  declare_chain();
  Pipeline pipeline{"j"};
  pipeline.task("t", [] {});
  run_as("job");
  runtime->run(pipeline, "pipeline").result().get();
  BOOST_CHECK_THROW(runtime->run(pipeline, "job").result().get(), Conflict);
  BOOST_CHECK_THROW(run_as("pipeline"), Conflict);
  BOOST_CHECK_THROW(instance("pipeline").latest().get(), NotFound);
  BOOST_TEST(runtime->list().get().runs.size() == 2U);
  BOOST_TEST((runtime->status("job").get().is_job && !runtime->status("pipeline").get().is_job));
  BOOST_TEST(runtime->flow_types().get().empty());
}

BOOST_AUTO_TEST_CASE(operators_list_names_instances_and_running_executions) {
  Job other = scripted(Job{"other"});
  step(other, "a");
  runtime->run(other, "o").result().get();
  declare_chain();
  for (const char* const id : {"1", "2", "3"}) {
    clock->advance(1s);
    run_as(id);
  }
  clock->advance(1s);
  start_held({{"a", "hold"}});
  const auto ids = [&](const JobQuery& query) {
    std::vector<std::string> listed;
    for (const RunSummary& each : runtime->list_jobs(query).get().runs) listed.push_back(each.id);
    return joined(listed);
  };
  BOOST_TEST(joined(runtime->job_names().get()) == "j other");
  BOOST_TEST(runtime->count_jobs("j").get() == 4U);
  BOOST_TEST(ids({}) == "x 3 2 1 o");
  BOOST_TEST(
      ids({.name = "j", .limit = 3, .page = runtime->list_jobs({.name = "j", .limit = 3}).get().next}) ==
      "1");
  BOOST_TEST(ids({.name = "j", .state = State::running}) == "x");
  BOOST_TEST(ids({.name = "j", .state = State::completed, .limit = 1}) == "3");
  instance("o").remove().get();
  BOOST_TEST(joined(runtime->job_names().get()) == "j");
  BOOST_CHECK_THROW(runtime->status("o").get(), NotFound);
}

BOOST_AUTO_TEST_CASE(an_instance_is_kept_however_old_and_its_history_tells_of_each_execution) {
  step(job, "a").next("d");
  job.decision("d", "judge").fail_on("NO");
  run_as("x", {{"d", "NO"}});
  clock->advance(std::chrono::years{1});
  run_as("x", {{"d", "YES"}});
  std::vector<std::string> events;
  for (const HistoryEntry& entry : runtime->history("x").get())
    events.push_back(fmt::format("{}:{}", entry.attempt, entry.event));
  BOOST_TEST(
      joined(events) ==
      "1:execution-created 1:execution-started 1:step-started 1:step-ended 1:decided 1:execution-ended "
      "2:execution-created 2:execution-started 2:step-passed-over 2:decided 2:execution-ended");
}

BOOST_AUTO_TEST_CASE(a_shutdown_leaves_the_execution_to_go_on_with_its_own_parameters) {
  reopen_on_file();
  job.artifact<Witness>("witness", this).listener("witness");
  declare_chain();
  const RunHandle handle = start_held({{"b", "hold"}, {"c", "FIRST"}});
  const JobExecution before = instance().latest().get();
  reopen_on_file();
  BOOST_CHECK_THROW(handle.result().get(), ShutDown);
  BOOST_TEST(statuses(instance().latest().get()) == "STARTED/");
  gate.open();
  const JobExecution after = run_as("x", {{"c", "SECOND"}});
  BOOST_TEST(ran() == "b c w.after-job#1");
  BOOST_TEST(steps_of(after) == "a=COMPLETED/COMPLETED b=COMPLETED/RELEASED c=COMPLETED/FIRST");
  BOOST_TEST((after.id == before.id && after.steps.at(1).id == before.steps.at(1).id));
  CHECK_CONTAINS(joined(log.all()), "keeps the parameters");
}

BOOST_AUTO_TEST_CASE(a_shutdown_interrupts_an_after_hook_and_starts_no_other) {
  struct Lingering : StepListener {
    explicit Lingering(Jobs* fixture) : jobs{fixture} {}
    void after_step(StepContext& context) override {
      jobs->trace.add(jobs->gate.hold(context.interrupt_token()) ? "over" : "interrupted");
    }
    Jobs* jobs;
  };
  job.artifact<Lingering>("lingering", this);
  step(job, "a").listener("lingering").listener("lingering");
  start_held({});
  runtime->shutdown();
  BOOST_TEST(ran() == "a interrupted");
}

BOOST_AUTO_TEST_CASE(an_execution_without_an_owner_is_stopped_by_the_next_or_at_once_by_terminate) {
  reopen_on_file();
  declare_chain();
  start_held({{"b", "hold"}});
  reopen_on_file();
  instance().stop().get();
  BOOST_TEST(steps_of(run_as("x")) == "a=COMPLETED/COMPLETED b=STOPPED/STOPPED");
  BOOST_TEST(ran() == "");

  start_held({{"b", "hold"}}, 2);
  reopen_on_file();
  runtime->terminate("x").get();
  BOOST_TEST(statuses(instance().latest().get()) == "STOPPED/STOPPED");
  BOOST_TEST(steps_of(instance().latest().get()) == "b=STOPPED/STOPPED");
  run_as("x");
  BOOST_TEST(ran() == "b c");
  instance().remove().get();
  run_as("x");
  BOOST_TEST(ran() == "a b c");
}

BOOST_AUTO_TEST_CASE(a_job_that_has_lost_the_step_that_it_was_at_fails_and_can_be_restarted) {
  reopen_on_file();
  declare_chain();
  start_held({{"b", "hold"}});
  reopen_on_file();
  job = scripted(Job{"j"});
  step(job, "a").next("c");
  step(job, "c");
  CHECK_CONTAINS(run_as("x").failure.value().message, R"(no longer has the step "b")");
  run_as("x");
  BOOST_TEST(ran() == "c");
}

BOOST_AUTO_TEST_CASE(two_processes_run_different_instances_of_one_job_each_with_its_own_artifacts) {
  reopen_on_file();
  declare_chain();
  start_held({{"a", "hold"}});
  Runtime second{options()};
  Job same{"j"};
  step(same.batchlet("act", [](StepContext& /*context*/) { return "SECOND"; }), "a");
  BOOST_TEST(second.run(same, "y").result().get().completed());
  BOOST_TEST(steps_of(instance("y").latest().get()) == "a=COMPLETED/SECOND");
}

BOOST_AUTO_TEST_CASE(a_pipelines_task_restarts_its_job_and_starts_a_new_instance_when_its_params_change) {
  std::atomic<bool> broken = true;
  step(job, "a").next("b");
  job.step("b").batchlet("once");
  job.batchlet("once", [&](StepContext& /*context*/) {
    trace.add("b");
    if (broken.exchange(false)) throw std::runtime_error{"broke"};
  });
  Pipeline pipeline{"p", {.params = {{"a", "1"}}}};
  pipeline.nest("batch", job);
  CHECK_CONTAINS(runtime->run(pipeline, "x").result().get().failures.at(0).message, "broke");
  BOOST_CHECK_THROW(instance("x/batch").restart().get(), Conflict);
  BOOST_TEST(runtime->run(pipeline, "x").result().get().completed());
  BOOST_TEST(ran() == "a b b");
  BOOST_TEST(runtime->run(pipeline, "x", {{"a", "2"}}).result().get().completed());
  BOOST_TEST(steps_of(instance("x/batch").latest().get()) == "a=COMPLETED/2 b=COMPLETED/COMPLETED");
}

BOOST_AUTO_TEST_CASE(removing_a_pipelines_run_removes_its_job) {
  step(job, "a");
  Pipeline pipeline{"p"};
  pipeline.nest("batch", job);
  BOOST_TEST(runtime->run(pipeline, "x").result().get().completed());
  runtime->remove("x").get();
  BOOST_CHECK_THROW(instance("x/batch").latest().get(), NotFound);
  BOOST_TEST(runtime->count_jobs("j").get() == 0U);
  BOOST_TEST(runtime->run(pipeline, "x").result().get().completed());
  BOOST_TEST(ran() == "a a");
}

BOOST_AUTO_TEST_CASE(cancelling_a_pipeline_stops_its_job) {
  declare_chain();
  Pipeline pipeline{"p", {.params = {{"a", "hold"}}}};
  pipeline.nest("batch", job);
  const RunHandle handle = runtime->run(pipeline, "x");
  BOOST_REQUIRE(gate.reached());
  handle.cancel().get();
  BOOST_TEST(handle.result().get().state == State::cancelled);
  BOOST_TEST(steps_of(instance("x/batch").latest().get()) == "a=STOPPED/INTERRUPTED");
}

BOOST_AUTO_TEST_CASE(a_schedule_starts_an_instance_at_each_due_time) {
  step(job, "a");
  runtime->host(job);
  runtime->schedule({.name = "hourly", .every = 1h}, job, {{"a", "SCHEDULED"}});
  BOOST_REQUIRE(eventually([&] {
    clock->advance(1min);
    return runtime->list_jobs({.state = State::completed}).get().runs.size() >= 2;
  }));
  const RunSummary latest = runtime->list_jobs({.state = State::completed}).get().runs.at(0);
  BOOST_TEST(latest.id.starts_with("hourly"));
  BOOST_TEST(steps_of(instance(latest.id).latest().get()) == "a=COMPLETED/SCHEDULED");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
