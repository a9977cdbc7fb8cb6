// The half of RunMachine that checks a controller's actions and carries them out on the journal.

#include <algorithm>

#include <fmt/core.h>

#include <weir/limits.hpp>

#include "controllers/pipeline/run_machine.hpp"
#include "core/pipeline/task_checks.hpp"

namespace weir {

std::size_t RunMachine::started_task(const TaskId& task, std::string_view verb) const {
  const std::size_t index = graph().index(task);
  if (state().task(index).attempt == 0)
    throw Error{fmt::format(R"(cannot {} task "{}", which was never started)", verb, task)};
  return index;
}

void RunMachine::perform(const StartTask& action) {
  const std::size_t task = graph().index(action.task);
  if (!state().task(task).idle()) throw Error{fmt::format(R"(cannot start task "{}" twice)", action.task)};
  if (!regions_[region_of(task)].restarting) return start(task);
  journal_.change_task(task, [this](TaskProgress& progress) {
    progress.attempt = std::max(progress.attempt, 1);
    progress.restart_due = state().now();
  });
}

void RunMachine::start(std::size_t task) {
  RegionRuntime& region = regions_[region_of(task)];
  if (!std::exchange(region.open, true)) {
    effects_.emplace_back(journal_.region_setup(region_of(task)));
    // Most regions stay here, and then need no commit to say so.
    region.where = {graph().regions[region_of(task)].on.empty() ? node_ : ""};
  }
  journal_.change_task(task, [&](TaskProgress& progress) {
    progress = {.attempt = std::max(progress.attempt + (progress.restart_counts ? 1 : 0), 1),
                .active = true,
                .paused = progress.paused,
                .workers = progress.workers,
                .started = state().now(),
                .policy = std::move(progress.policy),
                .where = region.where};
  });
  const TaskProgress& progress = state().task(task);
  const State outcome = graph().tasks[task].options.finally ? outcome_so_far() : State::completed;
  journal_.record("task-started", name(task), progress.attempt);
  effects_.emplace_back(
      StartAttempt{task, progress.attempt, state().desired_workers(name(task)), progress.paused, outcome});
}

State RunMachine::outcome_so_far() const {
  const auto of_main = [this](const Failure& failure) { return !graph().task(failure.task).options.finally; };
  if (std::ranges::any_of(state().failures(), of_main)) return State::failed;
  const bool cancelled = state().winding_down() && state().cancel_requests() > 0;
  return cancelled || !state().phase_completed(Phase::main) ? State::cancelled : State::completed;
}

void RunMachine::perform(const CancelTask& action) {
  const std::size_t task = started_task(action.task, "cancel");
  if (state().task(task).restart_due) return call_off_restart(task);
  if (state().task(task).active && state().task(task).stopping == StopReason::none)
    stop(task, StopReason::cancelled, false);
}

void RunMachine::perform(const FailTask& action) {
  const std::size_t task = started_task(action.task, "fail");
  const TaskProgress& progress = state().task(task);
  if (!progress.active || progress.failure || progress.restart_due) return;
  journal_.change_task(task, [&](TaskProgress& changed) { changed.failure = action.cause; });
  stop(task, action.cause.kind == FailureKind::timeout ? StopReason::timed_out : StopReason::cancelled, true);
}

void RunMachine::stop(std::size_t task, StopReason reason, bool forced) {
  if (state().task(task).stopping == StopReason::none) {
    journal_.change_task(task, [reason](TaskProgress& progress) { progress.stopping = reason; });
    effects_.emplace_back(Notice{.kind = NoticeKind::task_cancel_requested,
                                 .task = name(task),
                                 .attempt = state().task(task).attempt,
                                 .reason = reason});
  }
  effects_.emplace_back(StopAttempt{task, reason, forced});
}

void RunMachine::perform(const RestartTask& action) {
  const std::size_t task = started_task(action.task, "restart");
  const TaskProgress& progress = state().task(task);
  const bool pending = progress.restart_due.has_value();
  if (!pending &&
      ((progress.state != State::failed && progress.state != State::cancelled) || progress.active)) {
    throw Error{fmt::format(R"(cannot restart task "{}", which is not failed or cancelled)", action.task)};
  }
  // Its last restart was called off, and the event that says so must come first.
  if (!pending && progress.stopping != StopReason::none) return;
  RegionRuntime& region = regions_[region_of(task)];
  const bool whole = region.restarting || !progress.restartable_alone;
  if (whole && !region.restart_forbidden.empty()) {
    throw Error{fmt::format(R"(cannot restart task "{}": {})", action.task, region.restart_forbidden)};
  }

  const Time due = later(state().now(), action.delay);
  restarts_.remove(task);
  restarts_.add(due, task);
  journal_.change_task(task, [&](TaskProgress& changed) {
    changed.restart_due = due;
    if (!pending) changed.restart_counts = true;
    changed.failure_order = 0;
  });
  journal_.record("task-restart-scheduled", action.task, progress.attempt + (progress.restart_counts ? 1 : 0),
                  due == never ? "held" : fmt::format("in {:.3f}s", Duration{due - state().now()}.count()));
  if (whole) restart_region(region_of(task), due);
}

void RunMachine::restart_region(std::size_t region, Time due) {
  regions_[region].restarting = true;
  for (const std::size_t other : graph().regions[region].tasks) {
    const TaskProgress& sibling = state().task(other);
    // One that is failing or being cancelled is the controller's to answer for.
    const bool troubled =
        sibling.failure_order != 0 || (sibling.stopping != StopReason::none && !sibling.restart_due);
    if (sibling.idle() || sibling.restart_counts || restarts_.contains(other) || troubled) continue;
    journal_.change_task(other, [due](TaskProgress& changed) { changed.restart_due = due; });
    if (sibling.active && sibling.stopping == StopReason::none) stop(other, StopReason::region_restart, true);
  }
}

void RunMachine::restart_if_ready(std::size_t task) {
  const std::size_t index = region_of(task);
  RegionRuntime& region = regions_[index];
  if (!region.restarting) {
    if (state().task(task).restart_due && !restarts_.contains(task)) start(task);
    return;
  }
  if (state().region_active(index)) return;
  const std::vector<std::size_t>& members = graph().regions[index].tasks;
  const auto not_yet = [this](std::size_t member) {
    return restarts_.contains(member) || state().task(member).stopping != StopReason::none;
  };
  if (std::ranges::any_of(members, not_yet)) return;

  region = {};
  for (const std::size_t member : members) {
    if (!state().task(member).idle()) start(member);
  }
}

void RunMachine::call_off_restart(std::size_t task) {
  RegionRuntime& region = regions_[region_of(task)];
  const bool whole = std::exchange(region.restarting, false);
  for (const std::size_t member : whole ? graph().regions[region_of(task)].tasks : std::vector{task}) {
    if (!state().task(member).restart_due) continue;
    restarts_.remove(member);
    journal_.change_task(member, [](TaskProgress& progress) {
      progress.restart_due.reset();
      progress.restart_counts = false;
      progress.stopping = StopReason::cancelled;
      if (!progress.active) progress.state = State::cancelled;
    });
    if (state().task(member).active) continue;
    report(AttemptEnded{.task = member, .state = State::cancelled, .restartable_alone = !whole});
  }
}

void RunMachine::set_paused(const TaskId& task, bool paused) {
  const std::size_t index = graph().index(task);
  if (state().task(index).paused == paused) return;
  journal_.change_task(index, [paused](TaskProgress& progress) { progress.paused = paused; });
  journal_.record(paused ? "task-paused" : "task-resumed", task, state().task(index).attempt);
  adjust(index);
}

void RunMachine::perform(const ScaleTask& action) {
  const std::size_t task = graph().index(action.task);
  check_workers(action.workers, plan_->tasks[task].body,
                fmt::format(R"(the workers of task "{}")", action.task));
  if (state().desired_workers(action.task) == action.workers) return;
  journal_.change_task(task, [&](TaskProgress& progress) { progress.workers = action.workers; });
  journal_.record("task-scaled", action.task, state().task(task).attempt,
                  fmt::format("to {} workers", action.workers));
  adjust(task);
}

void RunMachine::adjust(std::size_t task) {
  const TaskProgress& progress = state().task(task);
  if (progress.active)
    effects_.emplace_back(AdjustAttempt{task, state().desired_workers(name(task)), progress.paused});
}

void RunMachine::perform(const SetTimer& action) {
  limits::timer_tag_size.check(action.tag.size(), "a timer's tag");
  limits::timers.check(journal_.timers().size() + 1, "the controller");
  journal_.change_timers().add(later(state().now(), action.delay), action.tag);
}

void RunMachine::perform(const CancelTimer& action) {
  if (journal_.timers().contains(action.tag)) journal_.change_timers().remove(action.tag);
}

void RunMachine::perform(const Succeed& /*action*/) {
  if (state().anything_live()) throw Error{"cannot succeed while a task is live"};
  conclude({State::completed}, StopReason::cancelled);
}

void RunMachine::perform(const Cancel& /*action*/) { conclude({State::cancelled}, StopReason::cancelled); }

void RunMachine::perform(const Fail& action) {
  Outcome outcome{State::failed, action.others};
  outcome.failures.insert(outcome.failures.begin(), action.cause);
  conclude(std::move(outcome), StopReason::cancelled);
}

}  // namespace weir
