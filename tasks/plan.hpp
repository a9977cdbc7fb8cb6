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
  bool has_subscribers = false;
  /// Whether the edge into it, or the edge out of it, is a Conduit.
  bool reads_conduit = false;
  bool writes_conduit = false;
  Framing framing = Framing::anywhere;
  /// Its region may be retried, so what it prints is held until the region has completed.
  bool spools = false;
  /// It is a queue's source or downstream of one, so a message is acknowledged once this task has finished
  /// with it.
  bool tracked = false;

  void add_needs_to(const auto& stage) const {
    for (const TaskId& need : needs) stage.needs(need);
  }

  bool prints() const { return !has_subscribers; }
  /// Such a task waits for the standard output inside its calls. That wait is no part of its timeout.
  bool prints_per_line() const { return kind == CommandKind::each && prints(); }
};

/// The capacity of a queue's or a log's task, whose waiting lines make its next commit.
inline constexpr int lines_per_commit = 512;

/// What a pipeline's parent asks of the tasks that print.
struct Printing {
  Framing framing = Framing::anywhere;
  bool spools = false;
};

/// Decides how the tasks are joined. The links need not be valid.
std::vector<PlannedTask> plan(const CommandPipeline& commands, Printing parent = {});

}  // namespace weir::tasks
