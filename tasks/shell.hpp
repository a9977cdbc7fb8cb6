#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <weir/task_context.hpp>

#include "tasks/chunk.hpp"
#include "tasks/command_pipeline.hpp"

namespace weir::tasks {

/// Takes bytes straight from a pipe that has some, and says how many. It may take none.
using PipeHandler = std::function<std::size_t(int pipe)>;

/// A command for bash, and what it runs in.
struct ShellCommand {
  std::string_view text = {};
  /// `$1` and on, after the call's line if it has one.
  std::vector<std::string> arguments = {};
  /// They override this process's. Of those, any whose name begins with `withheld` is not passed on.
  Params variables = {};
  std::string_view withheld = {};
  /// Empty for this process's directory.
  std::string dir = {};
  /// `stop` sends SIGTERM. SIGKILL follows at the timeout, or at `abandon`.
  std::stop_token stop = {};
  std::stop_token abandon = {};
  Duration stop_timeout = std::chrono::seconds{10};
  /// Whether a failure that came just before a stop is to be reported in its place.
  std::function<bool()> failure_beats_stop = nullptr;
};

/// One call of a command.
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

/// Runs the command in bash, and relays its output on this thread. However this ends, the command's process
/// group has been killed. Throws CommandFailed, TimedOut, or Stopped if the command was stopped.
void run_in_shell(const ShellCommand& command, const ShellCall& call);
/// The same for the command of a pipeline's task.
void run_in_shell(const TaskContext& context, const CommandTask& task, const ShellCall& call);

/// The task's `env`, with WEIR_OUTCOME if it is a `finally` task.
Params task_variables(const TaskContext& context, const CommandTask& task);

}  // namespace weir::tasks
