#include "controllers/pipeline/task_machine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/limits.hpp>

namespace weir {

TaskMachine::TaskMachine(TaskId task, int attempt, int workers, std::size_t most_workers)
    : view_{.task = std::move(task), .attempt = attempt, .desired_workers = workers},
      most_workers_{most_workers} {}

void TaskMachine::scale(int workers) {
  if (std::exchange(view_.desired_workers, workers) != workers)
    inputs_.emplace_back(TaskEvent{ScaleRequested{}});
}

void TaskMachine::force_stop(StopReason reason) {
  if (concluded()) {
    // A stronger reason still has to reach the workers.
    if (reason == StopReason::terminated) conclude(*verdict_, reason);
    return;
  }
  forced_ = true;
  const bool asked_to_stop = std::ranges::any_of(
      view_.workers, [](const WorkerView& worker) { return worker.stopping && !worker.gracefully; });
  if (!failures_.empty()) return conclude({State::failed, failures_}, reason);
  conclude({reason == StopReason::no_readers && !asked_to_stop ? State::completed : State::cancelled},
           reason);
}

std::optional<TaskEvent> TaskMachine::next(Time now) {
  view_.now = now;
  while (!inputs_.empty()) {
    auto input = std::move(inputs_.front());
    inputs_.pop_front();
    auto* const end = std::get_if<WorkerEnd>(&input);
    TaskEvent event = end != nullptr ? apply(*end) : std::get<TaskEvent>(std::move(input));
    if (const auto* const started = std::get_if<WorkerStarted>(&event)) {
      find(started->worker)->started = true;
      notify(NoticeKind::worker_started, started->worker);
    }
    if (!concluded()) return event;
  }
  if (next_due() <= now) return TimerFired{timers_.pop()};
  return std::nullopt;
}

TaskEvent TaskMachine::apply(WorkerEnd& end) {
  const bool asked = find(end.worker)->stopping;
  std::erase_if(view_.workers, [&](const WorkerView& worker) { return worker.id == end.worker; });
  effects_.emplace_back(
      Notice{NoticeKind::worker_ended, view_.task, view_.attempt, end.worker, end.state, end.failure});

  if (end.dropped_items && !dropped_items_) {
    dropped_items_ = end.failure.value_or(Failure{"a worker stopped with items that it had not finished"});
  }
  if (end.state == State::completed) return WorkerCompleted{end.worker};
  if (end.state == State::cancelled) return WorkerStopped{end.worker, asked};

  const Failure failure = end.failure.value_or(Failure{});
  failures_.push_back(failure);
  if (forced_ || (concluded() && failure.kind == FailureKind::stop_timeout)) {
    verdict_->state = State::failed;
    verdict_->failures.push_back(failure);
  }
  return WorkerFailed{end.worker, failure};
}

void TaskMachine::decide(TaskDecision decision, Time now) {
  if (concluded()) return;
  view_.now = now;
  try {
    bool ended = false;
    for (const TaskAction& action : decision.actions) {
      if (ended) throw Error{"an action follows Succeed, Cancel or Fail"};
      ended = std::holds_alternative<Succeed>(action) || std::holds_alternative<Cancel>(action) ||
              std::holds_alternative<Fail>(action);
      if (!concluded()) std::visit([this](const auto& alternative) { perform(alternative); }, action);
    }
  } catch (const Error&) {
    decision.error = Failure::from(std::current_exception());
  }
  if (!decision.error) return;
  decision.error->kind = FailureKind::controller;
  perform(Fail{std::move(*decision.error), failures_});
}

void TaskMachine::perform(const StartWorker& /*action*/) {
  // No worker can make up for items that are gone.
  if (dropped_items_) return conclude({State::failed, {*dropped_items_}}, StopReason::cancelled);
  if (view_.workers.size() >= most_workers_)
    throw Error{fmt::format("the task can have at most {} live workers", most_workers_)};
  // The controller has dealt with any failure so far.
  failures_.clear();
  const WorkerId worker = next_worker_++;
  view_.workers.push_back({worker});
  effects_.emplace_back(LaunchWorker{worker});
  inputs_.emplace_back(TaskEvent{WorkerStarted{worker}});
}

void TaskMachine::perform(const StopWorker& action) {
  const auto newest =
      std::find_if(view_.workers.rbegin(), view_.workers.rend(), [&](const WorkerView& worker) {
        return action.worker ? worker.id == *action.worker : !worker.stopping;
      });
  if (newest != view_.workers.rend())
    halt(*newest, action.gracefully ? StopReason::scaled_down : StopReason::cancelled);
}

void TaskMachine::perform(const SetTimer& action) {
  limits::timers.check(timers_.size() + 1, "the controller");
  timers_.add(later(view_.now, action.delay), action.tag);
}

void TaskMachine::perform(const Succeed& /*action*/) {
  if (!view_.workers.empty()) throw Error{"cannot succeed while a worker is live"};
  conclude(dropped_items_ ? Outcome{State::failed, {*dropped_items_}} : Outcome{}, StopReason::cancelled);
}

void TaskMachine::perform(const Cancel& /*action*/) { conclude({State::cancelled}, StopReason::cancelled); }

void TaskMachine::perform(const Fail& action) {
  Outcome outcome{State::failed, action.others};
  outcome.failures.insert(outcome.failures.begin(), action.cause);
  conclude(std::move(outcome), StopReason::cancelled);
}

void TaskMachine::conclude(Outcome outcome, StopReason reason) {
  verdict_ = std::move(outcome);
  for (WorkerView& worker : view_.workers) halt(worker, reason);
}

void TaskMachine::halt(WorkerView& worker, StopReason reason) {
  const bool gracefully = reason == StopReason::scaled_down;
  const bool adds_nothing =
      worker.stopping && (gracefully || !worker.gracefully) && reason != StopReason::terminated;
  if (adds_nothing) return;
  if (!worker.stopping) notify(NoticeKind::worker_stop_requested, worker.id);
  worker.stopping = true;
  worker.gracefully = gracefully;
  effects_.emplace_back(HaltWorker{worker.id, reason});
}

WorkerView* TaskMachine::find(WorkerId worker) {
  return &*std::ranges::lower_bound(view_.workers, worker, {}, &WorkerView::id);
}

void TaskMachine::notify(NoticeKind kind, WorkerId worker) {
  effects_.emplace_back(Notice{kind, view_.task, view_.attempt, worker});
}

}  // namespace weir
