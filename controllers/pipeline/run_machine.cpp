#include "controllers/pipeline/run_machine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/limits.hpp>

namespace weir {
namespace {

bool is_cancel(const RunInput& input) {
  const auto* const request = std::get_if<InboxRequest>(&input);
  return request != nullptr && request->request.kind() == messages::Request::CANCEL;
}

/// The failure, if any, that an attempt's end amounts to, given what the controller had asked of it.
std::optional<Failure> failure_of(AttemptEnded& ended, const TaskProgress& task) {
  if (ended.state == State::completed) return std::nullopt;
  const bool abandoned = ended.failure && ended.failure->kind == FailureKind::stop_timeout;
  if (task.active && task.failure && !abandoned) {
    ended.state = State::failed;
    return task.failure;
  }
  if (ended.state == State::failed) return std::move(ended.failure);
  if (task.stopping != StopReason::none) return std::nullopt;
  return Failure{.message = "it was cancelled, and the pipeline had not asked for that",
                 .kind = FailureKind::cancelled};
}

/// Makes a failure final if only a restart of the region could answer it, and that is forbidden. A region
/// that is restarting already fails here, however the attempt ended.
void heed_ban(AttemptEnded& ended, std::optional<Failure>& failure, bool region_restarting) {
  if (ended.restart_forbidden.empty()) return;
  if (region_restarting) {
    ended.state = State::failed;
    if (!failure) failure = Failure{.message = "it was stopped for a restart of its region"};
  }
  if (!failure || !failure->retryable || (ended.restartable_alone && !region_restarting)) return;
  failure->retryable = false;
  failure->message += fmt::format(" (it cannot be restarted: {})", ended.restart_forbidden);
}

}  // namespace

RunMachine::RunMachine(std::shared_ptr<const Plan> plan, const RunRequest& request, StoredRun stored,
                       bool crashed, Time now, MetricsSource metrics)
    : plan_{std::move(plan)},
      node_{request.node},
      journal_{plan_, request, std::move(stored), crashed, now, std::move(metrics)},
      regions_(plan_->graph.regions.size()) {
  for (std::size_t task = 0; task < plan_->tasks.size(); ++task) {
    const std::optional<Time>& due = state().task(task).restart_due;
    if (!due) continue;
    regions_[region_of(task)].restarting = true;
    if (state().task(task).restart_counts) restarts_.add(*due, task);
  }
  // A region that lost its node is to start over although none of its tasks has a restart of its own.
  // A policy that held it back is asked again first.
  for (const RegionInfo& region : graph().regions) {
    if (std::ranges::any_of(region.tasks, [this](std::size_t task) { return restarts_.contains(task); }))
      continue;
    for (const std::size_t task : region.tasks) {
      if (state().task(task).restart_due) restarts_.add(now, task);
    }
  }
  // The queues went with the last process, so the whole region waits for the restart of one of its tasks.
  for (const auto& [slot, waiting] : restarts_.in_order()) {
    for (const std::size_t task : graph().regions[region_of(waiting)].tasks) {
      if (!state().task(task).idle() || state().task(task).attempt == 0) continue;
      journal_.change_task(task, [due = slot.first](TaskProgress& progress) { progress.restart_due = due; });
    }
  }

  const messages::RunHeader& header = journal_.header();
  if (header.state() == messages::COMPLETED) {
    verdict_ = outcome_of(header);
  } else if (header.verdict() != messages::READY) {
    conclude(outcome_of(header), StopReason::cancelled);
  } else if (journal_.owes_cancel()) {
    InboxRequest cancel{.major = header.inbox_major(), .minor = header.inbox_minor()};
    cancel.request.set_kind(messages::Request::CANCEL);
    report(std::move(cancel));
    owes_cancel_ = true;
  }
}

void RunMachine::report(RunInput input) {
  if (is_cancel(input)) ++cancels_waiting_;
  inputs_.push_back(std::move(input));
}

std::optional<PipelineEvent> RunMachine::next(Time now) {
  journal_.set_now(now);
  if (!concluded() && !std::exchange(opened_, true)) return opening_event();
  for (;;) {
    if (!concluded() && !suspended_) {
      for (const std::size_t task : std::exchange(restart_candidates_, {})) restart_if_ready(task);
    }
    // Timers and reports take turns, so that neither can starve the other, but no timer keeps a cancel
    // waiting.
    const bool timers_turn = !std::exchange(timer_had_turn_, false) || inputs_.empty();
    if (timers_turn && next_due() <= now && !cancel_waiting()) {
      timer_had_turn_ = journal_.timers().first_due() == next_due();
      if (timer_had_turn_) return TimerFired{journal_.change_timers().pop()};
      restart_candidates_.insert(restarts_.pop());
      continue;
    }
    if (inputs_.empty()) break;
    RunInput input = std::move(inputs_.front());
    inputs_.pop_front();
    if (is_cancel(input)) --cancels_waiting_;
    auto event = std::visit([this](auto& alternative) { return apply(alternative); }, input);
    if (event && !concluded()) return event;
  }
  end_if_quiet();
  return std::nullopt;
}

std::optional<PipelineEvent> RunMachine::heartbeat(Time now) {
  if (concluded() || suspended_) return std::nullopt;
  journal_.set_now(now);
  return Heartbeat{};
}

Time RunMachine::next_due() const {
  return concluded() || suspended_ ? never : std::min(journal_.timers().first_due(), restarts_.first_due());
}

PipelineEvent RunMachine::opening_event() {
  if (journal_.opening() == RunJournal::Opening::started) {
    effects_.emplace_back(Notice{NoticeKind::pipeline_started});
    return PipelineStarted{};
  }
  effects_.emplace_back(Notice{NoticeKind::pipeline_resumed});
  PipelineResumed resumed;
  for (const TaskId& task : journal_.cut_off()) {
    if (!state().live(task)) resumed.cut_off.push_back(task);
  }
  return resumed;
}

std::optional<PipelineEvent> RunMachine::apply(AttemptStarted& started) {
  journal_.mark_running(started.task);
  const int attempt = state().task(started.task).attempt;
  effects_.emplace_back(Notice{NoticeKind::task_started, name(started.task), attempt});
  return TaskStarted{name(started.task), attempt};
}

std::optional<PipelineEvent> RunMachine::apply(AttemptEnded& ended) {
  if (suspended_ && !concluded() && ended.state != State::completed) return std::nullopt;
  const TaskId& task = name(ended.task);
  const std::size_t region = region_of(ended.task);
  const TaskProgress before = state().task(ended.task);
  std::optional<Failure> failure = failure_of(ended, before);
  heed_ban(ended, failure, regions_[region].restarting);
  if (failure) {
    restarts_.remove(ended.task);
    failure->task = task;
    failure->attempts = std::max(failure->attempts, before.attempt);
  }

  journal_.change_task(ended.task, [&](TaskProgress& progress) {
    progress.state = ended.state;
    progress.active = false;
    progress.stopping = StopReason::none;
    progress.restartable_alone = ended.restartable_alone;
    progress.where.waiting.clear();
    if (failure) {
      progress.restart_due.reset();
      progress.failure_order = journal_.next_failure_order();
    }
    // The end of a restart that was called off keeps the figures and the failure of the last real attempt.
    if (!before.active) return;
    progress.failure = failure;
    progress.ended = state().now();
    progress.consumed = ended.consumed;
    progress.produced = ended.produced;
  });
  if (!ended.restart_forbidden.empty()) {
    regions_[region].restart_forbidden = std::move(ended.restart_forbidden);
    if (regions_[region].restarting) call_off_restart(ended.task);
  }
  if (regions_[region].restarting) restart_candidates_.insert(ended.task);
  if (state().region_completed(region)) {
    journal_.complete_region(region);
    regions_[region].open = false;
    effects_.emplace_back(CloseRegion{region});
  }

  const bool for_restart = ended.state == State::cancelled && before.stopping == StopReason::region_restart;
  journal_.record(fmt::format("task-{}", to_string(ended.state)), task, before.attempt,
                  failure ? failure->message : (for_restart ? "its region is restarting" : ""));
  end_notice_ = effects_.size();
  effects_.emplace_back(
      Notice{NoticeKind::task_ended, task, before.attempt, 0, ended.state, failure, before.stopping});

  if (ended.state == State::completed) return TaskCompleted{task, before.attempt};
  if (ended.state == State::failed) return TaskFailed{task, before.attempt, failure.value_or(Failure{})};
  return TaskCancelled{task, before.attempt, before.stopping};
}

std::optional<PipelineEvent> RunMachine::apply(InboxRequest& request) {
  // What is not acted on stays in the inbox, for whoever resumes the run.
  if (suspended_ || concluded()) return std::nullopt;
  journal_.change_header().set_inbox_major(request.major);
  journal_.change_header().set_inbox_minor(request.minor);

  const auto kind = request.request.kind();
  if (kind == messages::Request::CANCEL) {
    owes_cancel_ = false;
    journal_.count_cancel_request();
    effects_.emplace_back(Notice{NoticeKind::cancel_requested});
    return CancelRequested{};
  }
  const TaskId& task = request.request.task();
  const bool open = kind == messages::Request::OPEN_BREAKER;
  if ((!open && kind != messages::Request::RESET_BREAKER) || !graph().indexes.contains(task))
    return std::nullopt;
  journal_.record(open ? "breaker-forced-open" : "breaker-reset", task);
  return BreakerRequested{task, open ? BreakerCommand::force_open : BreakerCommand::reset};
}

std::optional<PipelineEvent> RunMachine::apply(Notice& notice) {
  effects_.emplace_back(std::move(notice));
  return std::nullopt;
}

void RunMachine::decide(RunDecision decision, Time now) {
  journal_.set_now(now);
  try {
    if (!decision.error) {
      limits::value_size.check(decision.saved.size(), "the controller's saved state");
      journal_.set_controller(std::move(decision.saved));
    }
    for (const PipelineAction& action : decision.actions) {
      if (concluded()) throw Error{"an action follows Succeed, Cancel or Fail"};
      std::visit([this](const auto& alternative) { perform(alternative); }, action);
    }
  } catch (const Error&) {
    decision.error = Failure::from(std::current_exception());
  }

  if (decision.error) {
    decision.error->kind = FailureKind::controller;
    Outcome outcome{State::failed, {std::move(*decision.error)}};
    outcome.failures.insert(outcome.failures.end(), state().failures().begin(), state().failures().end());
    conclude(std::move(outcome), StopReason::cancelled);
  }
  if (const auto at = std::exchange(end_notice_, std::nullopt)) {
    auto& notice = std::get<Notice>(effects_[*at]);
    if (const auto due = state().restart_due(notice.task))
      notice.restart_in = *due == never ? forever : *due - now;
  }
}

void RunMachine::terminate(Time now) {
  if (outcome()) return;
  journal_.detach_view();
  journal_.set_now(now);
  journal_.record("run-terminated");
  conclude(verdict_.value_or(Outcome{State::cancelled}), StopReason::terminated);
}

void RunMachine::conclude(Outcome outcome, StopReason reason) {
  messages::RunHeader& header = journal_.change_header();
  header.set_verdict(to_stored(outcome.state));
  header.clear_failures();
  for (std::size_t at = 0; at < std::min(outcome.failures.size(), limits::stored_failures); ++at) {
    *header.add_failures() = to_stored(outcome.failures[at]);
  }
  verdict_ = std::move(outcome);

  if (journal_.timers().size() > 0) journal_.change_timers() = {};
  for (std::size_t task = 0; task < plan_->tasks.size(); ++task) {
    if (state().task(task).restart_due) call_off_restart(task);
    if (state().task(task).active) stop(task, reason, true);
  }
}

void RunMachine::end_if_quiet() {
  if (!concluded() || outcome() || state().anything_live()) return;
  messages::RunHeader& header = journal_.change_header();
  header.set_state(header.verdict());
  header.set_ended(to_stored(state().now()));
  // The inbox goes with the run's end, and the next one starts from its beginning.
  header.clear_inbox_major();
  header.clear_inbox_minor();
  journal_.record(fmt::format("run-{}", to_string(verdict_->state)), {}, 0,
                  verdict_->failures.empty() ? "" : to_string(verdict_->failures.front()));
}

std::optional<Outcome> RunMachine::outcome() const {
  return journal_.header().state() == messages::RUNNING ? std::nullopt : verdict_;
}

void RunMachine::save_checkpoint(std::size_t source, messages::Checkpoint checkpoint) {
  if (regions_[region_of(source)].open && !outcome()) journal_.set_checkpoint(source, std::move(checkpoint));
}

void RunMachine::save_policy(std::size_t task, std::string saved) {
  if (outcome() || saved == state().task(task).policy) return;
  journal_.change_task(task, [&](TaskProgress& progress) { progress.policy = std::move(saved); });
}

RunChanges RunMachine::take_changes() {
  end_notice_.reset();
  if (owes_cancel_ && !concluded()) return {};
  return {journal_.take_update(), std::exchange(effects_, {})};
}

}  // namespace weir
