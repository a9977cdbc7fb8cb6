#include "testing/run_rig.hpp"

#include <utility>

#include <fmt/core.h>

#include "controllers/pipeline/consulting.hpp"
#include "core/overloaded.hpp"

namespace weir::testing {
namespace {

void store_entries(auto& stored, auto& changed) {
  for (auto& [key, value] : changed) {
    if (value) {
      stored[key] = std::move(*value);
    } else {
      stored.erase(key);
    }
  }
}

void store_update(StoredRun& stored, RunUpdate& update) {
  stored.header = std::move(update.header);
  if (update.setup) stored.setup = std::move(*update.setup);
  if (update.timers) stored.timers = std::move(*update.timers);
  if (update.controller) stored.controller = std::move(*update.controller);
  store_entries(stored.tasks, update.tasks);
  store_entries(stored.checkpoints, update.checkpoints);
}

std::pair<std::string, std::string> split_last_word(const std::string& text) {
  const std::size_t space = text.rfind(' ');
  if (space == std::string::npos) return {text, {}};
  return {text.substr(0, space), text.substr(space + 1)};
}

}  // namespace

RunMachine& RunRig::machine() {
  if (!machine_) throw WrongState{"the run has not begun"};
  return *machine_;
}

std::string RunRig::step(const std::string& text, Failure failure) {
  const Command command{text};
  const auto& [verb, task] = command;
  if (verb == "begin" || verb == "crash") {
    take_up(verb == "crash");
  } else if (verb == "started") {
    if (!attempts_.contains(task) || attempts_.at(task).reported) command.refuse("no such task is starting");
    report_start(task);
  } else if (verb == "complete") {
    report_end(command, State::completed, {});
  } else if (verb == "fail") {
    report_end(command, State::failed, std::move(failure));
  } else if (verb == "stopped") {
    report_end(command, State::cancelled, {});
  } else if (verb == "cancel") {
    send(messages::Request::CANCEL);
  } else if (verb == "open-breaker") {
    send(messages::Request::OPEN_BREAKER, task);
  } else if (verb == "reset-breaker") {
    send(messages::Request::RESET_BREAKER, task);
  } else if (verb == "terminate") {
    machine().terminate(now_);
  } else if (verb == "suspend") {
    machine().suspend();
  } else if (verb == "heartbeat") {
    if (const auto event = machine().heartbeat(now_)) deliver(*event);
  } else if (verb == "place") {
    const auto [placed, node] = split_last_word(task);
    machine().report(RegionPlaced{view().graph().task(placed).region, {node}});
  } else if (verb == "lose") {
    machine().report(NodeGone{"far", {view().graph().task(task).region}, true});
  } else if (verb == "wait") {
    wait(Duration{command.number()});
  } else {
    command.refuse("there is no such command");
  }
  settle();
  return take_joined(results_);
}

void RunRig::take_up(bool crashed) {
  attempts_.clear();
  ended_ = false;
  const std::shared_ptr<const Plan> plan = plan_();
  machine_.emplace(plan, request, stored_, crashed, now_, [this](std::size_t) { return metrics; });
  controller_ = make_controller(plan->controller, machine_->journal().controller(),
                                [](const TaskInfo& task) { return make_policy(task.options); });
}

void RunRig::report_start(const TaskId& task) {
  Attempt& attempt = attempts_.at(task);
  attempt.reported = true;
  machine_->report(AttemptStarted{attempt.start.task});
}

void RunRig::report_end(const Command& command, State state, Failure failure) {
  const auto [task, manner] = attempts_.contains(command.rest) ? std::pair{command.rest, std::string{}}
                                                               : split_last_word(command.rest);
  const bool is_manner =
      manner.empty() || manner == "permanent" || manner == "alone" || manner == "forbidden";
  if (!is_manner || !attempts_.contains(task)) command.refuse("no such task is running");
  AttemptEnded ended{
      .task = attempts_.at(task).start.task, .state = state, .restartable_alone = manner == "alone"};
  attempts_.erase(task);
  if (manner == "permanent") failure.retryable = false;
  if (state == State::failed) ended.failure = std::move(failure);
  if (manner == "forbidden") ended.restart_forbidden = "input is gone";
  machine_->report(std::move(ended));
}

void RunRig::send(messages::Request::Kind kind, const TaskId& task) {
  InboxRequest entry{.major = ++requests_};
  entry.request.set_kind(kind);
  entry.request.set_task(task);
  machine().report(std::move(entry));
}

void RunRig::wait(Duration time) {
  const Time end = later(now_, time);
  while (next_due() <= end) {
    now_ = std::max(now_, machine_->next_due());
    settle();
  }
  now_ = end;
}

void RunRig::deliver(const PipelineEvent& event) {
  on_event(view(), event);
  RunDecision decision;
  try {
    decision.actions = controller_->on_event(view(), event);
    decision.saved = controller_->save();
    check_heartbeat_interval(controller_->heartbeat_interval());
  } catch (...) {
    decision = {.error = Failure::from(std::current_exception())};
  }
  machine_->decide(std::move(decision), now_);
}

void RunRig::settle() {
  for (int events = 0;; ++events) {
    check_not_endless(events);
    const std::optional<PipelineEvent> event = machine_->next(now_);
    if (event) deliver(*event);
    if (!commit() && !event) break;
  }
  if (const auto outcome = machine_->outcome(); outcome && !std::exchange(ended_, true)) {
    controller_->on_event(view(), Ended{*outcome});
    results_.push_back(describe(*outcome));
  }
}

bool RunRig::commit() {
  auto [update, effects] = machine_->take_changes();
  const bool writes = update.header.has_value();
  if (writes) {
    store_update(stored_, update);
    if (++commits_ == crash_at_commit && !machine_->outcome()) {
      take_up(true);
      return true;
    }
  }
  for (const RunEffect& effect : effects) carry_out(effect);
  return writes || !effects.empty();
}

void RunRig::carry_out(const RunEffect& effect) {
  on_effect(effect);
  const auto name = [this](std::size_t task) { return view().graph().tasks[task].name; };
  std::visit(
      Overloaded{[&](const StartAttempt& start) {
                   results_.push_back(fmt::format("start {}#{}", name(start.task), start.attempt));
                   attempts_[name(start.task)] = {.start = start, .paused = start.paused};
                   if (prompt) report_start(name(start.task));
                 },
                 [&](const StopAttempt& stop) {
                   results_.push_back(fmt::format("stop {}{}", name(stop.task), describe(stop.reason)));
                   if (attempts_.contains(name(stop.task))) attempts_[name(stop.task)].stopping = true;
                 },
                 [&](const AdjustAttempt& adjust) {
                   results_.push_back(fmt::format("{} x{}{}", name(adjust.task), adjust.workers,
                                                  adjust.paused ? " paused" : ""));
                   if (attempts_.contains(name(adjust.task)))
                     attempts_[name(adjust.task)].paused = adjust.paused;
                 },
                 [&](const Notice& notice) { notices_.push_back(notice); }, [](const auto&) {}},
      effect);
}

}  // namespace weir::testing
