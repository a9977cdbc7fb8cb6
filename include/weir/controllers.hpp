#pragma once

// The built-in controllers that wrap another. They use nothing but the public interface, and keep their
// timers, whose tags begin with "weir.", to themselves.

#include <functional>
#include <memory>

#include <weir/pipeline_controller.hpp>
#include <weir/policy.hpp>

namespace weir {

/// Treats each attempt of a task as one call under a policy: it holds back starts that the policy does not
/// admit, and restarts failed tasks that it retries. The inner controller sees only final failures.
/// `policy_for` may give null to leave a task alone.
std::unique_ptr<PipelineController> with_restarts(
    std::unique_ptr<PipelineController> inner,
    std::function<std::unique_ptr<CallPolicy>(const TaskInfo&)> policy_for);

/// Fails an attempt that is still running after its timeout, which may be `forever`.
std::unique_ptr<PipelineController> with_timeouts(std::unique_ptr<PipelineController> inner,
                                                  std::function<Duration(const TaskInfo&)> timeout_for);

/// Adds workers to a task while items pile up in its queue, and removes them while it is empty.
std::unique_ptr<PipelineController> with_autoscaling(std::unique_ptr<PipelineController> inner,
                                                     std::function<Autoscale(const TaskInfo&)> autoscale_for);

/// All three, as each task's options ask. Every run's controller is wrapped this way.
std::unique_ptr<PipelineController> with_task_options(std::unique_ptr<PipelineController> inner);

}  // namespace weir
