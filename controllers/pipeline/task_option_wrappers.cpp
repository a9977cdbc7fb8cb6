#include "controllers/pipeline/task_option_wrappers.hpp"

#include <utility>

namespace weir {

std::unique_ptr<PipelineController> with_task_options(std::unique_ptr<PipelineController> inner) {
  return with_task_options(std::move(inner), [](const TaskInfo& task) { return make_policy(task.options); });
}

std::unique_ptr<PipelineController> with_task_options(
    std::unique_ptr<PipelineController> inner,
    std::function<std::unique_ptr<CallPolicy>(const TaskInfo&)> policy_for) {
  // The workers of a per-item task apply its policy and its timeout to each item.
  inner = with_restarts(std::move(inner), [policy_for = std::move(policy_for)](const TaskInfo& task) {
    return task.per_item ? nullptr : policy_for(task);
  });
  inner = with_timeouts(std::move(inner),
                        [](const TaskInfo& task) { return task.per_item ? forever : task.options.timeout; });
  return with_autoscaling(std::move(inner), [](const TaskInfo& task) { return task.options.autoscale; });
}

}  // namespace weir
