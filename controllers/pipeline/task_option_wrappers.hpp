#pragma once

#include <functional>
#include <memory>

#include <weir/controllers.hpp>

namespace weir {

/// The public `with_task_options`, with a choice of how a whole task's policy is made.
std::unique_ptr<PipelineController> with_task_options(
    std::unique_ptr<PipelineController> inner,
    std::function<std::unique_ptr<CallPolicy>(const TaskInfo&)> policy_for);

}  // namespace weir
