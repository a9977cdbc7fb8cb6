#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <set>
#include <string_view>

#include <weir/log.hpp>
#include <weir/runtime.hpp>
#include <weir/status.hpp>

#include "cli/console.hpp"
#include "cli/output_relay.hpp"
#include "tasks/command_pipeline.hpp"

namespace weir::cli {

/// Tells the user how a run is going. Safe to use from any thread, apart from `refresh` and `finish`.
class Progress {
 public:
  explicit Progress(const tasks::CommandPipeline& commands);
  /// Without a live view.
  Progress() : console_{false} {}

  /// Where commands write. They share `progress`, since a worker that was abandoned may outlive the run.
  static StandardStreams streams(const std::shared_ptr<Progress>& progress);

  /// Has a Runtime log there.
  static RuntimeOptions logging_to(const std::shared_ptr<Progress>& progress, RuntimeOptions options);

  /// A line of weir's own.
  void say(std::string_view text);
  void error_line(const TaskId& task, std::string_view line);
  void hear(const Notice& notice);

  bool has_run_a_task() const { return has_run_a_task_; }
  Duration elapsed() const { return std::chrono::steady_clock::now() - created_; }

  /// Redraws the live view, if there is one, and says how soon to do that again.
  Duration refresh(const RunHandle& run);
  /// Erases the view until the next `refresh`.
  void hide() { console_.show({}); }
  /// Erases the view for good, after the last of the tasks' output.
  void finish() { relay_.finish(); }

 private:
  void report_end(const Notice& notice);

  Console console_;
  OutputRelay relay_{console_};
  const std::chrono::steady_clock::time_point created_ = std::chrono::steady_clock::now();
  std::set<TaskId> per_line_;
  std::atomic<bool> has_run_a_task_ = false;
};

}  // namespace weir::cli
