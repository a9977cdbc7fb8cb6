#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/control.hpp>
#include <weir/status.hpp>

namespace weir {

/// Counts from 0 within one attempt of a task, and is never reused.
using WorkerId = int;

struct TaskStart {};
struct WorkerStarted {
  WorkerId worker = 0;
};
struct WorkerCompleted {
  WorkerId worker = 0;
};
struct WorkerFailed {
  WorkerId worker = 0;
  Failure failure = {};
};
struct WorkerStopped {
  WorkerId worker = 0;
  /// False if the worker threw Stopped of its own accord.
  bool asked = true;
};
/// The pipeline's controller has changed `TaskView::desired_workers`.
struct ScaleRequested {};

using TaskEvent = std::variant<TaskStart, WorkerStarted, WorkerCompleted, WorkerFailed, WorkerStopped,
                               ScaleRequested, CancelRequested, Heartbeat, TimerFired, Ended>;

/// Yields WorkerStarted and then exactly one end, even if the worker cannot be made.
struct StartWorker {};

/// Does nothing if there is no such worker.
struct StopWorker {
  /// Unset, the newest that is not stopping already.
  std::optional<WorkerId> worker = {};
  /// Lets the worker finish its current item.
  bool gracefully = false;
};

using TaskAction = std::variant<StartWorker, StopWorker, SetTimer, CancelTimer, Succeed, Cancel, Fail>;
using TaskActions = std::vector<TaskAction>;

struct WorkerView {
  WorkerId id = 0;
  /// False until the controller has been given its WorkerStarted.
  bool started = false;
  /// Whether it has been asked to stop, and whether that was gracefully.
  bool stopping = false;
  bool gracefully = false;
};

/// One attempt of a task, with the current event already applied.
struct TaskView {
  Time now = {};
  TaskId task = {};
  int attempt = 1;
  int desired_workers = 1;
  /// Those that have not ended, oldest first.
  std::vector<WorkerView> workers = {};
};

/// Decides which workers one attempt of a task has, and how it ends. It gets one event at a time, TaskStart
/// first and Ended last. If it throws or takes an illegal action, the task fails with a controller error.
class TaskController {
 public:
  virtual ~TaskController() = default;

  /// Calls the method below that is named for the event.
  virtual TaskActions on_event(const TaskView& view, const TaskEvent& event);

  virtual TaskActions on_task_start(const TaskView& view) = 0;
  virtual TaskActions on_worker_started(const TaskView& view, WorkerId worker) = 0;
  virtual TaskActions on_worker_completed(const TaskView& view, WorkerId worker) = 0;
  virtual TaskActions on_worker_failed(const TaskView& view, WorkerId worker, const Failure& error) = 0;
  virtual TaskActions on_worker_stopped(const TaskView& view, WorkerId worker, bool asked) = 0;
  virtual TaskActions on_cancel_requested(const TaskView& view) = 0;
  virtual TaskActions on_scale_requested(const TaskView& view);
  virtual TaskActions on_heartbeat(const TaskView& view);
  virtual TaskActions on_timer(const TaskView& view, const std::string& tag);
  virtual void on_task_ended(const TaskView& /*view*/, const Outcome& /*outcome*/) {}

  /// The quiet time after which a heartbeat comes. It is asked for after each event, and must be positive.
  virtual Duration heartbeat_interval() const { return default_heartbeat_interval; }
};

/// Keeps the desired number of workers until one completes, and succeeds when none is left. A failure or a
/// cancel request stops them all. A worker that stops unasked is replaced, at most 3 times in 5 seconds.
class DefaultTaskController : public TaskController {
 public:
  TaskActions on_task_start(const TaskView& view) override;
  TaskActions on_worker_started(const TaskView& view, WorkerId worker) override;
  TaskActions on_worker_completed(const TaskView& view, WorkerId worker) override;
  TaskActions on_worker_failed(const TaskView& view, WorkerId worker, const Failure& error) override;
  TaskActions on_worker_stopped(const TaskView& view, WorkerId worker, bool asked) override;
  TaskActions on_cancel_requested(const TaskView& view) override;
  TaskActions on_scale_requested(const TaskView& view) override;

 private:
  TaskActions decide(const TaskView& view) const;

  std::vector<Failure> failures_;
  std::vector<Time> replacements_;
  bool completing_ = false;
  bool cancelling_ = false;
};

using TaskControllerFactory = std::function<std::unique_ptr<TaskController>()>;

}  // namespace weir
