#pragma once

#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/task_controller.hpp>

#include "controllers/pipeline/timer_set.hpp"

namespace weir {

/// How a worker ended: completed, failed, or cancelled for one that stopped.
struct WorkerEnd {
  WorkerId worker = 0;
  State state = State::completed;
  std::optional<Failure> failure = {};
  /// It took items that it neither finished nor gave back, so the attempt must not be taken for whole.
  bool dropped_items = false;
};

/// A task controller's answer to one event.
struct TaskDecision {
  TaskActions actions = {};
  /// Set if the controller threw.
  std::optional<Failure> error = {};
};

/// Must be answered with a WorkerEnd.
struct LaunchWorker {
  WorkerId worker = 0;
};

struct HaltWorker {
  WorkerId worker = 0;
  /// `scaled_down` lets it finish its item.
  StopReason reason = StopReason::cancelled;
};

/// A Notice is for the listeners.
using TaskEffect = std::variant<LaunchWorker, HaltWorker, Notice>;

/// The lifecycle of one attempt of a task: it turns reports into events for the task's controller, and
/// that controller's actions into effects. It has no thread, clock or I/O.
///
/// The driver alternates `next` and `decide`, and gives the controller a copy of the view.
class TaskMachine {
 public:
  /// `most_workers` bounds those alive at once.
  TaskMachine(TaskId task, int attempt, int workers, std::size_t most_workers);

  void worker_ended(WorkerEnd end) { inputs_.emplace_back(std::move(end)); }
  void request_cancel() { inputs_.emplace_back(TaskEvent{CancelRequested{}}); }
  void scale(int workers);
  /// Stops the workers without asking the controller. The attempt ends as cancelled or, for `no_readers`,
  /// as completed, unless a worker fails. A decision that is awaited is ignored when it is given.
  void force_stop(StopReason reason);

  /// The next event, already applied to the view, if there is one at this time. Never Ended or Heartbeat.
  std::optional<TaskEvent> next(Time now);
  void decide(TaskDecision decision, Time now);
  std::vector<TaskEffect> take_effects() { return std::exchange(effects_, {}); }

  Time next_due() const { return concluded() ? never : timers_.first_due(); }
  /// Whether the controller is to hear nothing more but Ended.
  bool concluded() const { return verdict_.has_value(); }
  /// Set once the attempt has concluded and its last worker has ended.
  std::optional<Outcome> outcome() const { return view_.workers.empty() ? verdict_ : std::nullopt; }
  bool dropped_items() const { return dropped_items_.has_value(); }
  const TaskView& view() const { return view_; }

 private:
  TaskEvent apply(WorkerEnd& end);
  WorkerView* find(WorkerId worker);
  void notify(NoticeKind kind, WorkerId worker);
  void halt(WorkerView& worker, StopReason reason);
  void conclude(Outcome outcome, StopReason reason);

  // Each throws Error for an illegal action.
  void perform(const StartWorker& action);
  void perform(const StopWorker& action);
  void perform(const SetTimer& action);
  void perform(const CancelTimer& action) { timers_.remove(action.tag); }
  void perform(const Succeed& action);
  void perform(const Cancel& action);
  void perform(const Fail& action);

  TaskView view_;
  std::size_t most_workers_;
  std::deque<std::variant<TaskEvent, WorkerEnd>> inputs_{TaskEvent{TaskStart{}}};
  std::vector<TaskEffect> effects_;
  TimerSet<std::string> timers_;
  WorkerId next_worker_ = 0;
  /// Workers' failures, which a forced stop must not hide.
  std::vector<Failure> failures_;
  /// Why the attempt can no longer succeed.
  std::optional<Failure> dropped_items_;
  std::optional<Outcome> verdict_;
  bool forced_ = false;
};

}  // namespace weir
