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
    const bool failing = !view.failures().empty() && !view.graph().options.keep_going;
    winding_down_ = view.winding_down() || failing || std::holds_alternative<CancelRequested>(event);
    if (winding_down_ && !view.winding_down()) actions_.emplace_back(WindDown{});
  }

  PipelineActions build() && {
    const bool skip_finally = winding_down_ && view_.cancel_requests() > 1;
    cancel(Phase::main, winding_down_);
    cancel(Phase::finally, skip_finally);
    if (advance(Phase::main, winding_down_) && advance(Phase::finally, skip_finally))
      actions_.push_back(ending());
    return std::move(actions_);
  }

 private:
  /// Cancels all of a phase that is called off, and otherwise the region that has just lost a task.
  void cancel(Phase phase, bool called_off) {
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
  bool advance(Phase phase, bool called_off) {
    std::vector<TaskId> startable;
    if (!called_off) startable = view_.startable(phase, view_.graph().options.parallel);
    for (const TaskId& task : startable) actions_.emplace_back(StartTask{task});
    return startable.empty() && view_.live_count(phase) == 0;
  }

  PipelineAction ending() const {
    const std::vector<Failure>& failures = view_.failures();
    if (!failures.empty()) return Fail{failures.front(), {failures.begin() + 1, failures.end()}};
    if (winding_down_ || !view_.all_completed()) return Cancel{};
    return Succeed{};
  }

  const PipelineView& view_;
  const TaskId* lost_;
  bool winding_down_ = false;
  PipelineActions actions_;
};

}  // namespace

PipelineActions DefaultPipelineController::otherwise(const PipelineView& view, const PipelineEvent& event) {
  if (std::holds_alternative<Heartbeat>(event) || std::holds_alternative<Ended>(event)) return {};
  return Reply{view, event}.build();
}

}  // namespace weir
