#include <algorithm>

#include <fmt/core.h>

#include <weir/limits.hpp>
#include <weir/task_controller.hpp>

#include "core/overloaded.hpp"

namespace weir {
namespace {

TaskActions stop_all(const TaskView& view) {
  TaskActions actions;
  for (const WorkerView& worker : view.workers) {
    if (!worker.stopping || worker.gracefully) actions.emplace_back(StopWorker{.worker = worker.id});
  }
  return actions;
}

TaskActions keep_desired_workers(const TaskView& view) {
  const auto staying = std::ranges::count(view.workers, false, &WorkerView::stopping);
  TaskActions actions;
  for (auto count = staying; count < view.desired_workers; ++count) actions.emplace_back(StartWorker{});
  for (auto count = staying; count > view.desired_workers; --count) {
    actions.emplace_back(StopWorker{.gracefully = true});
  }
  return actions;
}

}  // namespace

TaskActions TaskController::on_event(const TaskView& view, const TaskEvent& event) {
  return std::visit(
      Overloaded{
          [&](const TaskStart&) { return on_task_start(view); },
          [&](const WorkerStarted& started) { return on_worker_started(view, started.worker); },
          [&](const WorkerCompleted& completed) { return on_worker_completed(view, completed.worker); },
          [&](const WorkerFailed& failed) { return on_worker_failed(view, failed.worker, failed.failure); },
          [&](const WorkerStopped& stopped) {
            return on_worker_stopped(view, stopped.worker, stopped.asked);
          },
          [&](const ScaleRequested&) { return on_scale_requested(view); },
          [&](const CancelRequested&) { return on_cancel_requested(view); },
          [&](const Heartbeat&) { return on_heartbeat(view); },
          [&](const TimerFired& timer) { return on_timer(view, timer.tag); },
          [&](const Ended& ended) {
            on_task_ended(view, ended.outcome);
            return TaskActions{};
          }},
      event);
}

TaskActions TaskController::on_scale_requested(const TaskView& /*view*/) { return {}; }
TaskActions TaskController::on_heartbeat(const TaskView& /*view*/) { return {}; }
TaskActions TaskController::on_timer(const TaskView& /*view*/, const std::string& /*tag*/) { return {}; }

TaskActions DefaultTaskController::on_task_start(const TaskView& view) { return decide(view); }

TaskActions DefaultTaskController::on_worker_started(const TaskView& view, WorkerId /*worker*/) {
  return decide(view);
}

TaskActions DefaultTaskController::on_worker_completed(const TaskView& view, WorkerId /*worker*/) {
  completing_ = true;
  return decide(view);
}

TaskActions DefaultTaskController::on_worker_failed(const TaskView& view, WorkerId /*worker*/,
                                                    const Failure& error) {
  failures_.push_back(error);
  return decide(view);
}

TaskActions DefaultTaskController::on_worker_stopped(const TaskView& view, WorkerId /*worker*/, bool asked) {
  if (asked || completing_ || cancelling_ || !failures_.empty()) return decide(view);
  std::erase_if(replacements_, [&](Time time) {
    return view.now - time >= std::chrono::seconds{limits::replacement_seconds};
  });
  replacements_.push_back(view.now);
  if (replacements_.size() > limits::worker_replacements) {
    failures_.push_back({.message = fmt::format("more than {} workers stopped unasked within {}s",
                                                limits::worker_replacements, limits::replacement_seconds),
                         .task = view.task});
  }
  return decide(view);
}

TaskActions DefaultTaskController::on_cancel_requested(const TaskView& view) {
  cancelling_ = true;
  return decide(view);
}

TaskActions DefaultTaskController::on_scale_requested(const TaskView& view) { return decide(view); }

TaskActions DefaultTaskController::decide(const TaskView& view) const {
  if (!failures_.empty() || cancelling_) {
    if (!view.workers.empty()) return stop_all(view);
    if (failures_.empty()) return {Cancel{}};
    return {Fail{failures_.front(), {failures_.begin() + 1, failures_.end()}}};
  }
  if (!completing_) return keep_desired_workers(view);
  if (view.workers.empty()) return {Succeed{}};
  return {};
}

}  // namespace weir
