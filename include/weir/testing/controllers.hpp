#pragma once

// Controllers under the engine's own rules, on the caller's thread, with no store and no handler.

#include <memory>
#include <optional>
#include <string>

#include <weir/pipeline.hpp>

namespace weir::testing {

class RunRig;
class TaskRig;

/// A run of a pipeline, under its controller and its tasks' retries, breakers and timeouts. The caller plays
/// the tasks, the operator and the clock. Retries have no jitter.
class ControllerTrial {
 public:
  /// Throws InvalidPipeline.
  explicit ControllerTrial(const Pipeline& pipeline, Params params = {});
  ~ControllerTrial();

  /// Carries out a command, and tells what came of it, as in "stop a, start b#2" or "completed". Throws
  /// InvalidArgument for one that is not possible now.
  ///
  ///     begin, crash                    a process takes the run up from what is stored
  ///     complete T, stopped T, fail T   the task's attempt ends; "fail T permanent" is not to be retried
  ///     cancel, terminate, open-breaker T, reset-breaker T
  ///     lose T                          the node that runs the task's region dies
  ///     wait SECONDS, heartbeat         a wait brings timers, and no heartbeats
  std::string play(const std::string& command);
  /// Like "fail T", with this failure.
  std::string fail(const TaskId& task, Failure failure);

  /// Valid until the next command.
  const PipelineView& view() const;
  /// Nothing until the run has ended.
  std::optional<Outcome> outcome() const;

 private:
  std::unique_ptr<RunRig> rig_;
};

/// The same for one attempt of a task, whose workers the caller plays.
class TaskControllerTrial {
 public:
  explicit TaskControllerTrial(const TaskControllerFactory& controller, int workers = 1);
  ~TaskControllerTrial();

  ///     begin, cancel, scale N, wait SECONDS, heartbeat
  ///     complete W, stopped W, fail W   the worker of that number ends
  std::string play(const std::string& command);

  const TaskView& view() const;
  std::optional<Outcome> outcome() const;

 private:
  std::unique_ptr<TaskRig> rig_;
};

struct CheckOptions {
  int runs = 1000;
  /// Of the first run. Each of the others has the next.
  unsigned seed = 0;
  /// Set it if a task may call `forbid_restart`, or read the standard input. Some then do, and fail.
  bool forbidden_restarts = false;
  Params params = {};
};

/// A run that a controller got wrong.
struct Finding {
  enum class Kind {
    /// It took an illegal action, or threw.
    illegal_action,
    /// The run did not end, although nothing failed any more, all that ran was ready to finish, and time
    /// passed.
    hang,
  };

  Kind kind = Kind::illegal_action;
  /// `{.runs = 1, .seed = seed}` repeats it.
  unsigned seed = 0;
  std::string cause = {};
  /// One `command => what came of it` on each line.
  std::string transcript = {};
};

std::string to_string(const Finding& finding);

/// Takes the pipeline's controller through runs in which tasks start, complete, fail and stop in random legal
/// orders, among timers, heartbeats, requests, lost nodes, crashes and changes of queue depth. Gives the
/// first that goes wrong.
[[nodiscard]] std::optional<Finding> check_controller(const Pipeline& pipeline,
                                                      const CheckOptions& options = {});

/// The same for a task's controller, with workers that end and requests to scale and to cancel.
[[nodiscard]] std::optional<Finding> check_controller(const TaskControllerFactory& controller,
                                                      const CheckOptions& options = {});

}  // namespace weir::testing
