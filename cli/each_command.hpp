#pragma once

// What the verbs that run a command for each message or event share.

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/runtime.hpp>

#include "tasks/printer.hpp"

namespace weir::cli {

/// Undoes what the caller may have left that would break commands. Call it before anything is opened.
void prepare_for_commands();

/// The command of `--each`. Safe to use from any thread.
class EachCommand {
 public:
  /// Throws InvalidArgument if it is blank.
  explicit EachCommand(std::string text);

  /// Runs it in bash, with `$1` and on. Its standard error is passed on by lines, and its output in one piece
  /// if it succeeds. Throws as `tasks::run_in_shell` does.
  void run(std::vector<std::string> arguments, Params variables, const std::stop_token& stop);

  /// Waits until `done` is set, a signal asks for an end, or standard output can no longer be written. Then
  /// it shuts the runtime down, and gives the exit code. Call `signals::queue` before any command can start.
  int attend(Runtime& runtime, const std::optional<Future<void>>& done) const;

 private:
  const std::string text_;
  tasks::Printer output_;
  tasks::Printer errors_;
  /// The exit code for an output that has failed.
  std::atomic<int> output_failure_ = 0;
};

}  // namespace weir::cli
