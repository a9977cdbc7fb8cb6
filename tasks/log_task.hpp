#pragma once

#include <weir/pipeline.hpp>

#include "tasks/plan.hpp"

namespace weir::tasks {

/// Adds a task that emits a `KEY<TAB>PAYLOAD` line for each event or, if it has input, appends such lines.
void add_log_task(Pipeline& pipeline, const PlannedTask& task, TaskOptions options);

}  // namespace weir::tasks
