#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <weir/control.hpp>
#include <weir/graph.hpp>
#include <weir/policy.hpp>
#include <weir/status.hpp>

namespace weir {

struct PipelineStarted {};

/// Comes in place of PipelineStarted after a crash or a shutdown, to a controller that has been restored.
struct PipelineResumed {
  /// The tasks that were running, or had completed in a region that had not. They are ready again, and
  /// will start under the same attempt number.
  std::vector<TaskId> cut_off = {};
};

struct TaskStarted {
  TaskId task = {};
  int attempt = 1;
};
struct TaskCompleted {
  TaskId task = {};
  int attempt = 1;
};
struct TaskCancelled {
  TaskId task = {};
  int attempt = 1;
  /// `cancelled` or `region_restart`; or `none` if nobody asked, which counts as a failure.
  StopReason reason = StopReason::cancelled;
};
struct TaskFailed {
  TaskId task = {};
  int attempt = 1;
  Failure failure = {};
};

/// An operator's command for a task's breaker.
struct BreakerRequested {
  TaskId task = {};
  BreakerCommand command = BreakerCommand::reset;
};

/// A node that ran regions for this run has died, fallen silent for a lease period, or shut down. Unless the
/// controller cancels them, those regions start over on another node, and use up no attempt.
struct NodeLost {
  std::string node = {};
  /// The tasks that were live there. The end of each follows, as in any restart of a region.
  std::vector<TaskId> cut_off = {};
};

using PipelineEvent =
    std::variant<PipelineStarted, PipelineResumed, TaskStarted, TaskCompleted, TaskCancelled, TaskFailed,
                 CancelRequested, BreakerRequested, NodeLost, Heartbeat, TimerFired, Ended>;

/// Illegal unless the task is ready and has not been told to start.
struct StartTask {
  TaskId task = {};
};

/// Illegal for a task that was never started, and does nothing to one that has ended or is being cancelled.
/// For a task that awaits a restart, it calls off that of its whole region; each gets a TaskCancelled.
struct CancelTask {
  TaskId task = {};
};

/// Stops a live task, which then fails with this cause unless it has completed meanwhile.
struct FailTask {
  TaskId task = {};
  Failure cause = {};
};

/// Begins the next attempt of a failed or cancelled task after `delay`, or moves the time of a restart that
/// is pending. If items would be lost by restarting the task alone, its whole region starts over; the other
/// tasks keep their attempt numbers. A timer set earlier for the same moment fires first.
struct RestartTask {
  TaskId task = {};
  Duration delay = {};
};

/// A paused task takes no item and, if it is a source, emits none.
struct PauseTask {
  TaskId task = {};
};
struct ResumeTask {
  TaskId task = {};
};

/// Sets the number of workers, for this attempt and later ones.
struct ScaleTask {
  TaskId task = {};
  int workers = 1;
};

/// The ordinary tasks, or the `finally` ones.
enum class Phase { main, finally };

/// Records that the run is on its way to an end, for `PipelineView::winding_down`. It stops nothing itself.
struct WindDown {
  /// The last phase that is called off. Calling off `finally` calls off `main` too.
  Phase phase = Phase::main;
};

using PipelineAction = std::variant<StartTask, CancelTask, FailTask, RestartTask, PauseTask, ResumeTask,
                                    ScaleTask, SetTimer, CancelTimer, WindDown, Succeed, Cancel, Fail>;
using PipelineActions = std::vector<PipelineAction>;

/// A run as its controller sees it, with the current event already applied. It is valid during that call.
/// Methods that take a task throw NotFound for an unknown one.
class PipelineView {
 public:
  virtual ~PipelineView() = default;

  /// On the store's clock, so it can be compared with times that were saved before a crash.
  virtual Time now() const = 0;
  virtual const std::string& run_id() const = 0;
  virtual const Params& params() const = 0;
  virtual const Graph& graph() const = 0;

  virtual State state(const TaskId& task) const = 0;
  /// The number of the task's latest attempt, from 1; 0 if it was never started.
  virtual int attempt(const TaskId& task) const = 0;
  /// Told to start and not yet ended, or awaiting a restart.
  virtual bool live(const TaskId& task) const = 0;
  virtual std::optional<Time> restart_due(const TaskId& task) const = 0;
  virtual int desired_workers(const TaskId& task) const = 0;
  virtual TaskMetrics metrics(const TaskId& task) const = 0;

  virtual std::size_t live_count(Phase phase) const = 0;
  virtual bool all_completed() const = 0;
  /// The live tasks that are not being cancelled, in the order declared.
  virtual std::vector<TaskId> cancellable(Phase phase) const = 0;
  /// The tasks that could start now, with at most `parallel` regions live. A region can begin once the
  /// regions that it needs have completed, and a task in it once all its subscribers have started.
  virtual std::vector<TaskId> startable(Phase phase, int parallel) const = 0;

  /// The failures of tasks that have not been restarted since, in the order that they arrived.
  virtual const std::vector<Failure>& failures() const = 0;
  virtual int cancel_requests() const = 0;
  /// Whether a WindDown has called off the phase.
  virtual bool winding_down(Phase phase) const = 0;
  bool winding_down() const { return winding_down(Phase::main); }
};

/// Decides what one run does. It gets one event at a time, on a thread where it may block. Its actions and
/// its saved state are committed together, and only then carried out. If it throws or takes an illegal
/// action, the run fails with a controller error.
class PipelineController {
 public:
  virtual ~PipelineController() = default;

  /// Calls the method below that is named for the event.
  virtual PipelineActions on_event(const PipelineView& view, const PipelineEvent& event);

  // Each of these passes its event to `otherwise`.
  virtual PipelineActions on_pipeline_started(const PipelineView& view);
  virtual PipelineActions on_pipeline_resumed(const PipelineView& view, const std::vector<TaskId>& cut_off);
  virtual PipelineActions on_task_started(const PipelineView& view, const TaskId& task);
  virtual PipelineActions on_task_completed(const PipelineView& view, const TaskId& task);
  virtual PipelineActions on_task_cancelled(const PipelineView& view, const TaskId& task, StopReason reason);
  virtual PipelineActions on_task_failed(const PipelineView& view, const TaskId& task, const Failure& error);
  virtual PipelineActions on_cancel_requested(const PipelineView& view);
  virtual PipelineActions on_breaker_requested(const PipelineView& view, const TaskId& task,
                                               BreakerCommand command);
  virtual PipelineActions on_node_lost(const PipelineView& view, const std::string& node,
                                       const std::vector<TaskId>& cut_off);
  virtual PipelineActions on_heartbeat(const PipelineView& view);
  virtual PipelineActions on_timer(const PipelineView& view, const std::string& tag);
  virtual void on_pipeline_completed(const PipelineView& view);
  virtual void on_pipeline_cancelled(const PipelineView& view);
  virtual void on_pipeline_failed(const PipelineView& view, const std::vector<Failure>& failures);

  /// The quiet time after which a heartbeat comes. It is asked for after each event, and must be positive.
  virtual Duration heartbeat_interval() const { return default_heartbeat_interval; }

  /// What must survive a crash. It is asked for after each event, and stored when it differs.
  virtual std::string save() const { return {}; }
  /// Called before PipelineResumed, unless the saved bytes are empty.
  virtual void restore(std::string_view /*saved*/) {}

 protected:
  /// Answers the events whose methods are not overridden.
  virtual PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event);
};

/// Starts each region when those it needs have completed, downstream tasks first, and succeeds when all
/// have completed. On a failure or a cancel request it cancels the live tasks, runs the `finally` tasks and
/// ends the run; failure outranks cancellation. A second request cancels the `finally` tasks too.
///
/// It keeps no state, so an override need not call it. What it would have done then is done at the next
/// event that reaches it.
class DefaultPipelineController : public PipelineController {
 protected:
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override;
};

/// A base for controllers that add one concern to another controller. Events that a subclass does not
/// override go to the inner one, and so does the question of the heartbeat interval.
class WrappingController : public PipelineController {
 public:
  /// Wraps a DefaultPipelineController.
  WrappingController();
  explicit WrappingController(std::unique_ptr<PipelineController> inner);

  Duration heartbeat_interval() const override { return inner_->heartbeat_interval(); }
  std::string save() const final;
  void restore(std::string_view saved) final;

 protected:
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override;

  /// The wrapper's own state, which is stored beside the inner controller's.
  virtual std::string save_own() const { return {}; }
  virtual void restore_own(std::string_view /*saved*/) {}

 private:
  std::unique_ptr<PipelineController> inner_;
};

using ControllerFactory = std::function<std::unique_ptr<PipelineController>()>;

}  // namespace weir
