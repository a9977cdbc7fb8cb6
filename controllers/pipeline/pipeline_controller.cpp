#include <utility>

#include <weir/error.hpp>
#include <weir/pipeline_controller.hpp>

#include "controllers/policy/saved_pair.hpp"
#include "core/overloaded.hpp"

namespace weir {

PipelineActions PipelineController::on_event(const PipelineView& view, const PipelineEvent& event) {
  return std::visit(
      Overloaded{[&](const PipelineStarted&) { return on_pipeline_started(view); },
                 [&](const PipelineResumed& resumed) { return on_pipeline_resumed(view, resumed.cut_off); },
                 [&](const TaskStarted& started) { return on_task_started(view, started.task); },
                 [&](const TaskCompleted& completed) { return on_task_completed(view, completed.task); },
                 [&](const TaskCancelled& cancelled) {
                   return on_task_cancelled(view, cancelled.task, cancelled.reason);
                 },
                 [&](const TaskFailed& failed) { return on_task_failed(view, failed.task, failed.failure); },
                 [&](const CancelRequested&) { return on_cancel_requested(view); },
                 [&](const BreakerRequested& request) {
                   return on_breaker_requested(view, request.task, request.command);
                 },
                 [&](const NodeLost& lost) { return on_node_lost(view, lost.node, lost.cut_off); },
                 [&](const Heartbeat&) { return on_heartbeat(view); },
                 [&](const TimerFired& timer) { return on_timer(view, timer.tag); },
                 [&](const Ended& ended) {
                   if (ended.outcome.state == State::completed) on_pipeline_completed(view);
                   if (ended.outcome.state == State::cancelled) on_pipeline_cancelled(view);
                   if (ended.outcome.state == State::failed) on_pipeline_failed(view, ended.outcome.failures);
                   return PipelineActions{};
                 }},
      event);
}

PipelineActions PipelineController::on_pipeline_started(const PipelineView& view) {
  return otherwise(view, PipelineStarted{});
}

PipelineActions PipelineController::on_pipeline_resumed(const PipelineView& view,
                                                        const std::vector<TaskId>& cut_off) {
  return otherwise(view, PipelineResumed{cut_off});
}

PipelineActions PipelineController::on_task_started(const PipelineView& view, const TaskId& task) {
  return otherwise(view, TaskStarted{task, view.attempt(task)});
}

PipelineActions PipelineController::on_task_completed(const PipelineView& view, const TaskId& task) {
  return otherwise(view, TaskCompleted{task, view.attempt(task)});
}

PipelineActions PipelineController::on_task_cancelled(const PipelineView& view, const TaskId& task,
                                                      StopReason reason) {
  return otherwise(view, TaskCancelled{task, view.attempt(task), reason});
}

PipelineActions PipelineController::on_task_failed(const PipelineView& view, const TaskId& task,
                                                   const Failure& error) {
  return otherwise(view, TaskFailed{task, view.attempt(task), error});
}

PipelineActions PipelineController::on_cancel_requested(const PipelineView& view) {
  return otherwise(view, CancelRequested{});
}

PipelineActions PipelineController::on_breaker_requested(const PipelineView& view, const TaskId& task,
                                                         BreakerCommand command) {
  return otherwise(view, BreakerRequested{task, command});
}

PipelineActions PipelineController::on_node_lost(const PipelineView& view, const std::string& node,
                                                 const std::vector<TaskId>& cut_off) {
  return otherwise(view, NodeLost{node, cut_off});
}

PipelineActions PipelineController::on_heartbeat(const PipelineView& view) {
  return otherwise(view, Heartbeat{});
}

PipelineActions PipelineController::on_timer(const PipelineView& view, const std::string& tag) {
  return otherwise(view, TimerFired{tag});
}

void PipelineController::on_pipeline_completed(const PipelineView& view) {
  otherwise(view, Ended{{.state = State::completed}});
}

void PipelineController::on_pipeline_cancelled(const PipelineView& view) {
  otherwise(view, Ended{{.state = State::cancelled}});
}

void PipelineController::on_pipeline_failed(const PipelineView& view, const std::vector<Failure>& failures) {
  otherwise(view, Ended{{.state = State::failed, .failures = failures}});
}

PipelineActions PipelineController::otherwise(const PipelineView& /*view*/, const PipelineEvent& /*event*/) {
  return {};
}

WrappingController::WrappingController() : inner_{std::make_unique<DefaultPipelineController>()} {}

WrappingController::WrappingController(std::unique_ptr<PipelineController> inner) : inner_{std::move(inner)} {
  if (!inner_) throw InvalidArgument{"the controller to wrap is null"};
}

PipelineActions WrappingController::otherwise(const PipelineView& view, const PipelineEvent& event) {
  return inner_->on_event(view, event);
}

std::string WrappingController::save() const { return save_pair(save_own(), inner_->save()); }

void WrappingController::restore(std::string_view saved) {
  restore_pair(
      saved, [&](std::string_view half) { restore_own(half); },
      [&](std::string_view half) { inner_->restore(half); });
}

}  // namespace weir
