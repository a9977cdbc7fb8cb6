#include <optional>
#include <utility>

#include <weir/pipeline_controller.hpp>

namespace weir {
namespace {

/// The task whose end, told by this event, leaves its region unable to complete.
const TaskId* lost_task(const PipelineEvent& event) {
  if (const auto* failed = std::get_if<TaskFailed>(&event)) return &failed->task;
  const auto* cancelled = std::get_if<TaskCancelled>(&event);
  return cancelled != nullptr && cancelled->reason != StopReason::region_restart ? &cancelled->task : nullptr;
}

/// Builds the reply to one event.
class Reply {
 public:
  Reply(const PipelineView& view, const PipelineEvent& event) : view_{view}, lost_{lost_task(event)} {
    if (std::holds_alternative<CancelRequested>(event)) {
      wind_down(view.winding_down() && view.cancel_requests() > 1 ? Phase::finally : Phase::main);
    } else if (!view.failures().empty() && !view.graph().options.keep_going) {
      wind_down(Phase::main);
    }
  }

  PipelineActions build() && {
    cancel(Phase::main);
    cancel(Phase::finally);
    if (advance(Phase::main) && advance(Phase::finally)) actions_.push_back(ending());
    return std::move(actions_);
  }

 private:
  void wind_down(Phase phase) {
    if (view_.winding_down(phase)) return;
    actions_.emplace_back(WindDown{phase});
    calling_off_ = phase;
  }

  bool is_called_off(Phase phase) const { return view_.winding_down(phase) || calling_off_ >= phase; }

  /// Cancels all of a phase that is called off, and otherwise the region that has just lost a task.
  void cancel(Phase phase) {
    const bool called_off = is_called_off(phase);
    const Graph& graph = view_.graph();
    if (!called_off && (lost_ == nullptr || graph.regions[graph.task(*lost_).region].tasks.size() == 1))
      return;
    for (TaskId& task : view_.cancellable(phase)) {
      if (called_off || graph.task(task).region == graph.task(*lost_).region) {
        actions_.emplace_back(CancelTask{std::move(task)});
      }
    }
  }

  /// Starts what can start, and tells whether the phase is over.
  bool advance(Phase phase) {
    std::vector<TaskId> startable;
    if (!is_called_off(phase)) startable = view_.startable(phase, view_.graph().options.parallel);
    for (const TaskId& task : startable) actions_.emplace_back(StartTask{task});
    return startable.empty() && view_.live_count(phase) == 0;
  }

  PipelineAction ending() const {
    const std::vector<Failure>& failures = view_.failures();
    if (!failures.empty()) return Fail{failures.front(), {failures.begin() + 1, failures.end()}};
    if (is_called_off(Phase::main) || !view_.all_completed()) return Cancel{};
    return Succeed{};
  }

  const PipelineView& view_;
  const TaskId* lost_;
  std::optional<Phase> calling_off_;
  PipelineActions actions_;
};

}  // namespace

PipelineActions DefaultPipelineController::otherwise(const PipelineView& view, const PipelineEvent& event) {
  if (std::holds_alternative<Heartbeat>(event) || std::holds_alternative<Ended>(event)) return {};
  return Reply{view, event}.build();
}

}  // namespace weir
