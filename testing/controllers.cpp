#include <fmt/core.h>

#include <weir/limits.hpp>
#include <weir/testing/controllers.hpp>

#include "core/require.hpp"
#include "testing/walks.hpp"

namespace weir::testing {
namespace {

/// Gives the pipeline's plan without its jitter, so that the same commands have the same results.
std::function<std::shared_ptr<const Plan>()> repeatable_plan(const Pipeline& pipeline) {
  Pipeline copy{pipeline.name()};
  copy.definition() = pipeline.definition();
  for (auto& task : copy.definition().tasks) task.options.retry.random = [] { return 0.0; };
  return [plan = make_plan(copy)] { return plan; };
}

std::unique_ptr<TaskRig> make_task_rig(const TaskControllerFactory& controller, int workers) {
  require(controller != nullptr && workers > 0, "a trial needs a controller and at least one worker");
  return std::make_unique<TaskRig>(controller(), workers, limits::workers.most);
}

std::optional<Finding> judge(Walk&& walk, unsigned seed) {
  const auto found = [&](Finding::Kind kind, std::string cause) {
    return Finding{kind, seed, std::move(cause), walk.transcript()};
  };
  try {
    for (const Failure& failure : walk.to_the_end().failures) {
      if (failure.kind == FailureKind::controller)
        return found(Finding::Kind::illegal_action, failure.message);
    }
  } catch (const Hang& hang) {
    return found(Finding::Kind::hang, hang.what());
  } catch (const std::exception& error) {
    return found(Finding::Kind::illegal_action, error.what());
  }
  return std::nullopt;
}

std::optional<Finding> first_finding(const CheckOptions& options,
                                     const std::function<std::optional<Finding>(unsigned)>& run) {
  require(options.runs > 0, "a check needs at least one run");
  for (int done = 0; done < options.runs; ++done) {
    if (auto finding = run(options.seed + static_cast<unsigned>(done))) return finding;
  }
  return std::nullopt;
}

}  // namespace

ControllerTrial::ControllerTrial(const Pipeline& pipeline, Params params)
    : rig_{std::make_unique<RunRig>(repeatable_plan(pipeline))} {
  rig_->request.params = std::move(params);
}

ControllerTrial::~ControllerTrial() = default;

std::string ControllerTrial::play(const std::string& command) { return rig_->step(command); }
std::string ControllerTrial::fail(const TaskId& task, Failure failure) {
  return rig_->step("fail " + task, std::move(failure));
}
const PipelineView& ControllerTrial::view() const { return rig_->view(); }
std::optional<Outcome> ControllerTrial::outcome() const { return rig_->outcome(); }

TaskControllerTrial::TaskControllerTrial(const TaskControllerFactory& controller, int workers)
    : rig_{make_task_rig(controller, workers)} {}

TaskControllerTrial::~TaskControllerTrial() = default;

std::string TaskControllerTrial::play(const std::string& command) { return rig_->step(command); }
const TaskView& TaskControllerTrial::view() const { return rig_->machine().view(); }
std::optional<Outcome> TaskControllerTrial::outcome() const { return rig_->outcome(); }

std::string to_string(const Finding& finding) {
  return fmt::format("{} with seed {}: {}\n{}",
                     finding.kind == Finding::Kind::hang ? "a hang" : "an illegal action", finding.seed,
                     finding.cause, finding.transcript);
}

std::optional<Finding> check_controller(const Pipeline& pipeline, const CheckOptions& options) {
  return first_finding(options, [&, plan = repeatable_plan(pipeline)](unsigned seed) {
    RunRig rig{plan};
    rig.request.params = options.params;
    return judge(RunWalk{rig, seed, options.forbidden_restarts}, seed);
  });
}

std::optional<Finding> check_controller(const TaskControllerFactory& controller,
                                        const CheckOptions& options) {
  return first_finding(options, [&](unsigned seed) {
    const std::unique_ptr<TaskRig> rig = make_task_rig(controller, 1 + static_cast<int>(seed % 3));
    return judge(TaskWalk{*rig, seed}, seed);
  });
}

}  // namespace weir::testing
