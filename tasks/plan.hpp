#pragma once

#include <vector>

#include "tasks/command_pipeline.hpp"
#include "tasks/framer.hpp"

namespace weir::tasks {

enum class Role {
  /// A task of the file.
  declared,
  /// "NAME (stdin)", which puts the standard input on an edge for a task that needs it cut into lines.
  standard_input,
  /// "NAME (stdout)", which prints for an ordered `each`, as only an edge can have an order.
  standard_output,
};

/// A task, and what the shape of its pipeline asks of its output.
struct PlannedTask : CommandTask {
  Role role = Role::declared;
  /// It has no subscribers, so it writes to the standard output.
  bool prints = true;
  Framing framing = Framing::anywhere;
  /// Its region may be retried, so what it prints is held until the region has completed.
  bool spools = false;
  /// Its output leads only through `each` tasks to the standard output. They cannot close their input, so
  /// when the standard output closes, it is up to this task to leave.
  bool leaves_with_standard_output = false;
};

/// What a pipeline's parent asks of the tasks that print.
struct Printing {
  Framing framing = Framing::anywhere;
  bool spools = false;
};

/// Decides how the tasks are joined. The links need not be valid.
std::vector<PlannedTask> plan(const CommandPipeline& commands, Printing parent = {});

}  // namespace weir::tasks
