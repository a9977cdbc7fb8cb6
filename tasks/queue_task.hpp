#pragma once

#include <weir/pipeline.hpp>

#include "tasks/plan.hpp"

namespace weir::tasks {

/// Adds a task that emits each message's payload as a line or, if it has input, enqueues each line.
void add_queue_task(Pipeline& pipeline, const PlannedTask& task, TaskOptions options);

}  // namespace weir::tasks
