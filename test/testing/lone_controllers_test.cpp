#include "test/testing/fixture.hpp"

using namespace weir;
using namespace weir::test;
using namespace weir::testing;

namespace {

template <class Controller>
Pipeline pipeline_under() {
  Pipeline pipeline{"checked"};
  pipeline.source<int>("read", [](Sink<int>&) {}).sink("write it", [](int) {});
  pipeline.task("send", [] {}, {.timeout = 1h, .retry = {.attempts = 3}, .breaker = {}}).needs("write it");
  pipeline.task("tidy", [] {}, {.finally = true});
  pipeline.controller([] { return std::make_unique<Controller>(); });
  return pipeline;
}

template <class Controller>
std::unique_ptr<TaskController> make_task_controller() {
  return std::make_unique<Controller>();
}

struct RetriesOverflows : DefaultPipelineController {
  PipelineActions on_task_failed(const PipelineView& view, const TaskId& task,
                                 const Failure& error) override {
    if (error.is<std::overflow_error>()) return {RestartTask{task, 5s}};
    return DefaultPipelineController::on_task_failed(view, task, error);
  }
};

struct AlwaysRetries : DefaultPipelineController {
  PipelineActions on_task_failed(const PipelineView&, const TaskId& task, const Failure&) override {
    return {RestartTask{task, 5s}};
  }
};

/// Starts a task that has failed, where it should restart it.
struct StartsAgain : DefaultPipelineController {
  PipelineActions on_task_failed(const PipelineView&, const TaskId& task, const Failure&) override {
    return {StartTask{task}};
  }
};

/// Has state that it does not save.
struct ForgetsAtACrash : WrappingController {
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override {
    begun = begun || std::holds_alternative<PipelineStarted>(event);
    return begun ? WrappingController::otherwise(view, event) : PipelineActions{};
  }
  bool begun = false;
};

struct TicksForEver : PipelineController {
  PipelineActions otherwise(const PipelineView&, const PipelineEvent& event) override {
    const bool is_due =
        std::holds_alternative<PipelineStarted>(event) || std::holds_alternative<TimerFired>(event);
    return is_due ? PipelineActions{SetTimer{0s}} : PipelineActions{};
  }
};

struct BeginsOnAHeartbeat : DefaultPipelineController {
  PipelineActions on_pipeline_started(const PipelineView&) override { return {}; }
  PipelineActions on_heartbeat(const PipelineView& view) override {
    return otherwise(view, PipelineStarted{});
  }
};

struct SucceedsTooSoon : DefaultTaskController {
  TaskActions on_worker_completed(const TaskView&, WorkerId) override { return {Succeed{}}; }
};

struct IgnoresFailures : DefaultTaskController {
  TaskActions on_worker_failed(const TaskView&, WorkerId, const Failure&) override { return {}; }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(lone_controllers)

BOOST_AUTO_TEST_CASE(a_trial_tells_what_a_controller_does_with_each_event) {
  ControllerTrial trial{pipeline_under<RetriesOverflows>()};
  BOOST_TEST(trial.play("begin") == "start write it#1, start read#1");
  BOOST_TEST(trial.play("complete read") == "");
  BOOST_TEST(trial.fail("write it", Failure::from(std::make_exception_ptr(std::overflow_error{"full"}))) ==
             "");
  BOOST_TEST(trial.play("crash") == "");
  BOOST_TEST(trial.play("wait 4.5") == "");
  BOOST_TEST(contains(trial.play("wait 0.5"), "start write it#2"));
  BOOST_TEST(trial.view().attempt("write it") == 2);
  BOOST_TEST(trial.play("fail write it permanent") == "stop read");
  BOOST_TEST(trial.play("stopped read") == "start tidy#1");
  BOOST_TEST(!trial.outcome());
  trial.play("complete tidy");
  BOOST_TEST(trial.outcome().value().state == State::failed);
}

BOOST_AUTO_TEST_CASE(a_command_that_is_not_possible_is_refused) {
  ControllerTrial trial{pipeline_under<DefaultPipelineController>()};
  BOOST_CHECK_THROW(trial.play("cancel"), WrongState);
  trial.play("begin");
  for (const char* command :
       {"complete send", "fail read badly", "wait", "wait -1", "wait 5s", "jump", "started nothing", ""})
    BOOST_CHECK_THROW(trial.play(command), InvalidArgument);

  TaskControllerTrial task{make_task_controller<DefaultTaskController>, 2};
  BOOST_TEST(task.play("begin") == "start 0, start 1");
  BOOST_CHECK_THROW(task.play("complete 2"), InvalidArgument);
  BOOST_TEST(task.play("fail 0") == "stop 1");
  task.play("stopped 1");
  BOOST_TEST(task.outcome().value().state == State::failed);
}

BOOST_AUTO_TEST_CASE(sound_controllers_pass_the_check) {
  for (const auto& finding : {check_controller(pipeline_under<DefaultPipelineController>(), {.runs = 300}),
                              check_controller(pipeline_under<BeginsOnAHeartbeat>(), {.runs = 100}),
                              check_controller(make_task_controller<DefaultTaskController>)})
    BOOST_TEST(!finding, (finding ? to_string(*finding) : ""));
}

BOOST_AUTO_TEST_CASE(an_illegal_action_is_reported_with_a_seed_that_repeats_it) {
  const Finding found = check_controller(pipeline_under<StartsAgain>(), {.seed = 50}).value();
  BOOST_TEST((found.kind == Finding::Kind::illegal_action));
  BOOST_TEST(contains(found.transcript, "fail "));
  BOOST_TEST(to_string(found).starts_with("an illegal action with seed " + std::to_string(found.seed)));
  const Finding again =
      check_controller(pipeline_under<StartsAgain>(), {.runs = 1, .seed = found.seed}).value();
  BOOST_TEST(to_string(again) == to_string(found));
}

BOOST_AUTO_TEST_CASE(restarts_are_forbidden_only_on_request) {
  Pipeline pipeline{"retried"};
  pipeline.task("send", [] {});
  pipeline.controller([] { return std::make_unique<AlwaysRetries>(); });
  BOOST_TEST(!check_controller(pipeline, {.runs = 200}));
  BOOST_TEST(
      contains(check_controller(pipeline, {.forbidden_restarts = true}).value().cause, "cannot restart"));
}

BOOST_AUTO_TEST_CASE(a_check_gives_the_controller_params_and_queues_of_various_depths) {
  struct MindsDepth : DefaultPipelineController {
    PipelineActions on_heartbeat(const PipelineView& view) override {
      if (view.metrics("write it").queue_depth > 500) throw Error{view.params().at("complaint")};
      return {};
    }
  };
  const CheckOptions options{.params = {{"complaint", "too deep"}}};
  BOOST_TEST(check_controller(pipeline_under<MindsDepth>(), options).value().cause == "too deep");
}

BOOST_AUTO_TEST_CASE(a_hang_is_reported_even_if_it_needs_a_crash_or_is_busy) {
  const Finding forgot = check_controller(pipeline_under<ForgetsAtACrash>()).value();
  BOOST_TEST((forgot.kind == Finding::Kind::hang));
  BOOST_TEST(contains(forgot.transcript, "crash"));
  BOOST_TEST((check_controller(pipeline_under<TicksForEver>()).value().kind == Finding::Kind::hang));
}

BOOST_AUTO_TEST_CASE(controllers_of_tasks_are_checked_too) {
  BOOST_TEST((check_controller(make_task_controller<SucceedsTooSoon>).value().kind ==
              Finding::Kind::illegal_action));
  BOOST_TEST((check_controller(make_task_controller<IgnoresFailures>).value().kind == Finding::Kind::hang));
}

BOOST_AUTO_TEST_SUITE_END()
