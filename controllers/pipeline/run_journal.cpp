#include "controllers/pipeline/run_journal.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir {
namespace {

messages::TaskRecord to_record(const TaskProgress& task, const std::string& fingerprint) {
  messages::TaskRecord record;
  // An end that the controller has yet to hear of is not stored, so that a crash shows the task as cut off.
  const bool unreported = task.active || task.stopping != StopReason::none;
  record.set_state(to_stored(unreported ? State::running : task.state));
  record.set_attempt(task.attempt);
  record.set_fingerprint(fingerprint);
  record.set_started(to_stored(task.started.value_or(Time{})));
  record.set_ended(to_stored(task.ended.value_or(Time{})));
  record.set_restart_due(to_stored(task.restart_due.value_or(Time{})));
  record.set_restart_counts(task.restart_counts);
  if (task.failure && !task.active) *record.mutable_failure() = to_stored(*task.failure);
  record.set_failure_order(task.failure_order);
  record.set_paused(task.paused);
  record.set_workers(task.workers);
  record.set_consumed(task.consumed);
  record.set_produced(task.produced);
  record.set_policy(task.policy);
  record.set_node(task.where.node);
  record.set_waiting(task.where.waiting);
  return record;
}

TaskProgress from_record(const messages::TaskRecord& record) {
  TaskStatus status = status_of({}, record);
  return {.state = from_stored(record.state()),
          .attempt = status.attempts,
          .restart_due = status.restart_due,
          .restart_counts = record.restart_counts(),
          .failure = std::move(status.failure),
          .failure_order = record.failure_order(),
          .paused = status.paused,
          .workers = record.workers(),
          .started = status.started,
          .ended = status.ended,
          .consumed = record.consumed(),
          .produced = record.produced(),
          .policy = record.policy(),
          .where = {record.node()}};
}

Params effective_params(const Plan& plan, const RunRequest& request, const StoredRun& stored) {
  Params params = request.params;
  // A nested run has no params of its own to keep: they are its parent's.
  if (request.parent.empty()) params.merge(params_of(stored.setup));
  params.merge(Params{plan.graph.options.params});
  return params;
}

}  // namespace

RunJournal::RunJournal(std::shared_ptr<const Plan> plan, const RunRequest& request, StoredRun stored,
                       bool crashed, Time now, MetricsSource metrics)
    : plan_{std::move(plan)},
      state_{std::make_shared<RunState>(plan_, request.id, effective_params(*plan_, request, stored),
                                        std::move(metrics))},
      fingerprints_{fingerprint(plan_->graph, state_->params(), request.salt)} {
  set_now(now);
  open(stored, request, crashed);
  for (std::size_t region = 0; region < plan_->graph.regions.size(); ++region) adopt_region(region, stored);
  if (opening_ == Opening::already_completed) return;

  // What no region adopted belongs to tasks that have changed, have gone, or are to run again.
  for (const auto& [task, record] : stored.tasks) update_.tasks[task] = std::nullopt;
  for (const auto& [task, checkpoint] : stored.checkpoints) update_.checkpoints[task] = std::nullopt;
  replace_setup(stored);

  if (opening_ == Opening::resumed) {
    controller_ = std::move(stored.controller);
    for (const auto& timer : stored.timers.timers()) timers_.add(time_of(timer.due()), timer.tag());
    state_->set_cancel_requests(header_.cancel_requests());
    if (header_.winding_down())
      state_->wind_down(header_.finally_called_off() ? Phase::finally : Phase::main);
    record("run-resumed", {}, 0, crashed ? "after a crash" : "");
  } else {
    if (!stored.controller.empty()) update_.controller = "";
    timers_changed_ = stored.timers.timers_size() > 0;
    const auto kept = std::ranges::count_if(
        plan_->graph.tasks, [this](const TaskInfo& task) { return state_->region_completed(task.region); });
    record("run-started", {}, 0,
           kept == 0 ? "" : fmt::format("{} of {} tasks already completed", kept, plan_->tasks.size()));
  }
}

void RunJournal::open(StoredRun& stored, const RunRequest& request, bool crashed) {
  const messages::RunHeader old = stored.header.value_or(messages::RunHeader{});
  const bool unchanged = old.fingerprint() == fingerprints_.whole;
  const bool cut_off = unchanged && old.state() == messages::RUNNING;
  const bool under_way = old.begun() || old.verdict() != messages::READY;
  if ((cut_off && under_way) || (unchanged && old.state() == messages::COMPLETED)) {
    opening_ = old.state() == messages::RUNNING ? Opening::resumed : Opening::already_completed;
    header_ = old;
  }
  if (cut_off) header_.set_crashes(old.crashes() + (crashed ? 1 : 0));
  if (opening_ != Opening::already_completed)
    header_.set_trace(request.trace.empty() ? old.trace() : request.trace);
  if (opening_ != Opening::started) return;
  owes_cancel_ = old.state() == messages::RUNNING && old.cancel_requests() > 0;
  // The first is the time, so that none is that of a run which had this id and was removed.
  header_.set_round(old.round() > 0 ? old.round() + 1 : static_cast<std::uint64_t>(to_stored(state_->now())));
  header_.set_pipeline(plan_->graph.name);
  header_.set_state(messages::RUNNING);
  header_.set_created(stored.header ? old.created() : to_stored(state_->now()));
  header_.set_parent(request.parent);
  header_.set_fingerprint(fingerprints_.whole);
  header_.set_history_length(old.history_length());
  header_.set_inbox_major(old.inbox_major());
  header_.set_inbox_minor(old.inbox_minor());
}

void RunJournal::adopt_region(std::size_t region, StoredRun& stored) {
  const RegionInfo& info = plan_->graph.regions[region];
  const auto name = [this](std::size_t task) -> const TaskId& { return plan_->graph.tasks[task].name; };
  const auto current = [&](std::size_t task) -> const messages::TaskRecord* {
    const auto found = stored.tasks.find(name(task));
    const bool counts =
        found != stored.tasks.end() && found->second.fingerprint() == fingerprints_.regions[region];
    return counts ? &found->second : nullptr;
  };
  const bool completed = !info.finally && std::ranges::all_of(info.tasks, [&](std::size_t task) {
    return current(task) && current(task)->state() == messages::COMPLETED &&
           current(task)->restart_due() == 0;
  });

  for (const std::size_t task : info.tasks) {
    if (current(task) == nullptr) continue;
    TaskProgress progress = from_record(*current(task));
    stored.tasks.erase(name(task));
    if (auto checkpoint = stored.checkpoints.extract(name(task)))
      checkpoints_[task] = std::move(checkpoint.mapped());

    if (!completed && opening_ == Opening::started) {
      // Its record stays, to say which definition its checkpoint belongs to.
      progress = {};
      changed_tasks_.insert(task);
    } else if (header_.verdict() != messages::READY) {
      // The end has been decided, so nothing will run again.
      if (progress.state == State::running) {
        progress.state = State::cancelled;
        changed_tasks_.insert(task);
      }
    } else if (!completed && (progress.state == State::running || progress.state == State::completed)) {
      if (!progress.restart_due) cut_off_.push_back(name(task));
      progress.state = State::ready;
      progress.started = progress.ended = std::nullopt;
      progress.where = {};
      changed_tasks_.insert(task);
    }
    last_failure_order_ = std::max(last_failure_order_, progress.failure_order);
    state_->set_task(task, std::move(progress));
  }
}

void RunJournal::replace_setup(const StoredRun& stored) {
  messages::RunSetup setup = to_stored(state_->params());
  for (const TaskInfo& task : plan_->graph.tasks) {
    setup.add_tasks(task.name);
    *setup.add_shapes() = shape_of(task);
  }
  if (setup.SerializeAsString() != stored.setup.SerializeAsString()) update_.setup = std::move(setup);
}

OpenRegion RunJournal::region_setup(std::size_t region) const {
  OpenRegion setup{.region = region, .inputs_fingerprint = fingerprints_.inputs[region]};
  for (const std::size_t task : plan_->graph.regions[region].tasks) {
    if (const auto found = checkpoints_.find(task); found != checkpoints_.end())
      setup.checkpoints.insert(*found);
  }
  return setup;
}

void RunJournal::mark_running(std::size_t task) {
  TaskProgress progress = state_->task(task);
  progress.state = State::running;
  state_->set_task(task, std::move(progress));
}

messages::RunHeader& RunJournal::change_header() {
  changed_ = true;
  return header_;
}

TimerSet<std::string>& RunJournal::change_timers() {
  timers_changed_ = true;
  return timers_;
}

void RunJournal::set_controller(std::string saved) {
  if (!header_.begun()) change_header().set_begun(true);
  if (saved == controller_) return;
  update_.controller = controller_ = std::move(saved);
  changed_ = true;
}

void RunJournal::set_checkpoint(std::size_t source, messages::Checkpoint checkpoint) {
  update_.checkpoints[plan_->graph.tasks[source].name] = checkpoints_[source] = std::move(checkpoint);
  change_header().clear_crashes();
}

void RunJournal::complete_region(std::size_t region) {
  for (const std::size_t task : plan_->graph.regions[region].tasks) {
    if (checkpoints_.erase(task) > 0) update_.checkpoints[plan_->graph.tasks[task].name] = std::nullopt;
  }
  change_header().clear_crashes();
}

void RunJournal::count_cancel_request() {
  change_header().set_cancel_requests(header_.cancel_requests() + 1);
  state_->set_cancel_requests(header_.cancel_requests());
  record("cancel-requested");
}

void RunJournal::wind_down(Phase phase) {
  if (state_->winding_down(phase)) return;
  change_header().set_winding_down(true);
  header_.set_finally_called_off(phase == Phase::finally);
  state_->wind_down(phase);
}

void RunJournal::record(std::string event, const TaskId& task, int attempt, std::string detail) {
  update_.history.push_back(next_history_entry(
      change_header(), {0, state_->now(), std::move(event), task, attempt, std::move(detail)}));
}

RunUpdate RunJournal::take_update() {
  if (!changed_ && !timers_changed_ && changed_tasks_.empty()) return {};
  for (const std::size_t task : changed_tasks_) {
    const TaskInfo& info = plan_->graph.tasks[task];
    update_.tasks[info.name] = to_record(state_->task(task), fingerprints_.regions[info.region]);
  }
  if (timers_changed_) {
    update_.timers.emplace();
    for (const auto& [slot, tag] : timers_.in_order()) {
      auto* const timer = update_.timers->add_timers();
      timer->set_due(to_stored(slot.first));
      timer->set_tag(tag);
    }
  }
  update_.header = header_;
  changed_tasks_.clear();
  changed_ = timers_changed_ = false;
  return std::exchange(update_, {});
}

}  // namespace weir
