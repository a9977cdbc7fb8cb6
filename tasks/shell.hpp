#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include <weir/task_context.hpp>

#include "tasks/chunk.hpp"
#include "tasks/command_pipeline.hpp"

namespace weir::tasks {

/// Takes bytes straight from a pipe that has some, and says how many. It may take none.
using PipeHandler = std::function<std::size_t(int pipe)>;

/// One call of a task's command.
struct ShellCall {
  /// For an `each` task.
  std::optional<std::string_view> line = {};
  /// Without one, the input is empty.
  std::optional<int> input = {};
  Duration timeout = forever;
  /// If one of these throws, the command is stopped and the exception passed on. `on_output` gets what
  /// `take_output` leaves.
  PipeHandler take_output = nullptr;
  ChunkHandler on_output = nullptr;
  std::function<void(std::string_view)> on_error_line = nullptr;
};

/// A command ended by itself, and not with code 0.
struct CommandFailed : Error {
  using Error::Error;
};

/// Runs the command in bash, and relays its output on this thread. However this ends, the command's process
/// group has been killed. Throws CommandFailed, TimedOut, or Stopped if the command was stopped.
void run_in_shell(const TaskContext& context, const CommandTask& task, const ShellCall& call);

/// The task's `env`, with WEIR_OUTCOME if it is a `finally` task.
Params task_variables(const TaskContext& context, const CommandTask& task);

}  // namespace weir::tasks
