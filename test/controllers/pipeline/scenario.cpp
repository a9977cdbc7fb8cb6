#include "test/controllers/pipeline/scenario.hpp"

#include <set>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <weir/controllers.hpp>
#include <weir/pipeline.hpp>

#include "core/overloaded.hpp"
#include "test/controllers/pipeline/transcript.hpp"

namespace weir::test {
namespace {

std::shared_ptr<const Plan> plan_of(const std::vector<TaskSpec>& tasks, const PipelineOptions& options) {
  std::set<TaskId> read;
  for (const TaskSpec& task : tasks) read.insert(task.from.begin(), task.from.end());
  Pipeline pipeline{"test", options};
  for (const TaskSpec& task : tasks) {
    const auto link = [&](const auto& stage) {
      for (const TaskId& needed : task.needs) stage.needs(needed);
    };
    const Stream<int> input = pipeline.from<int>(task.from);
    if (task.from.empty() && read.contains(task.name)) {
      link(pipeline.source<int>(task.name, [](Sink<int>&) {}, task.options));
    } else if (task.from.empty()) {
      link(pipeline.task(task.name, [] {}, task.options));
    } else if (read.contains(task.name)) {
      link(input.transform<int>(task.name, [](Source<int>&, Sink<int>&) {}, task.options));
    } else if (task.per_item) {
      link(input.sink(task.name, [](const int&) {}, task.options));
    } else {
      link(input.consume(task.name, [](Source<int>&) {}, task.options));
    }
  }
  return make_plan(pipeline);
}

std::string describe_event(const PipelineEvent& event) {
  using fmt::format;
  return std::visit(
      Overloaded{[](const PipelineStarted&) { return format("begun"); },
                 [](const PipelineResumed& e) { return format("resumed [{}]", fmt::join(e.cut_off, " ")); },
                 [](const TaskStarted& e) { return format("started {}#{}", e.task, e.attempt); },
                 [](const TaskCompleted& e) { return format("completed {}#{}", e.task, e.attempt); },
                 [](const TaskCancelled& e) {
                   return format("cancelled {}#{}{}", e.task, e.attempt, describe(e.reason));
                 },
                 [](const TaskFailed& e) { return format("failed {}#{}", e.task, e.attempt); },
                 [](const CancelRequested&) { return format("cancel"); },
                 [](const BreakerRequested& e) { return format("breaker {}", e.task); },
                 [](const NodeLost& e) { return format("lost {} [{}]", e.node, fmt::join(e.cut_off, " ")); },
                 [](const Heartbeat&) { return format("heartbeat"); },
                 [](const TimerFired& e) { return format("timer {}", e.tag); },
                 [](const Ended& e) { return format("run {}", to_string(e.outcome.state)); }},
      event);
}

void store_entries(auto& stored, auto& changed) {
  for (auto& [key, value] : changed) {
    if (value) {
      stored[key] = std::move(*value);
    } else {
      stored.erase(key);
    }
  }
}

void store(StoredRun& stored, RunUpdate& update) {
  stored.header = std::move(update.header);
  if (update.setup) stored.setup = std::move(*update.setup);
  if (update.timers) stored.timers = std::move(*update.timers);
  if (update.controller) stored.controller = std::move(*update.controller);
  store_entries(stored.tasks, update.tasks);
  store_entries(stored.checkpoints, update.checkpoints);
}

std::string take_joined(std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(std::exchange(parts, {}), ", "));
}

}  // namespace

class Scenario::Spy final : public WrappingController {
 public:
  explicit Spy(Scenario& scenario) : WrappingController{scenario.controller()}, scenario_{scenario} {}

 private:
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override {
    const auto reply = scenario_.replies.find(scenario_.heard_.emplace_back(describe_event(event)));
    return reply != scenario_.replies.end() ? reply->second : WrappingController::otherwise(view, event);
  }

  Scenario& scenario_;
};

Scenario::Scenario(std::vector<TaskSpec> specs, PipelineOptions pipeline_options)
    : tasks{std::move(specs)}, options{std::move(pipeline_options)} {}

void Scenario::play(std::string_view transcript) {
  check_transcript(transcript, [this](const std::string& command) { return step(command); });
}

std::string Scenario::heard() { return take_joined(heard_); }

std::string Scenario::step(const std::string& command) {
  std::string verb;
  std::string task;
  std::string manner;
  std::istringstream{command} >> verb >> task >> manner;
  if (verb == "begin" || verb == "crash") {
    take_up(verb == "crash");
  } else if (verb == "started") {
    report_start(task);
  } else if (verb == "complete") {
    report_end(task, State::completed, manner);
  } else if (verb == "fail") {
    report_end(task, State::failed, manner);
  } else if (verb == "stopped") {
    report_end(task, State::cancelled, manner);
  } else if (verb == "cancel") {
    send(messages::Request::CANCEL);
  } else if (verb == "open-breaker") {
    send(messages::Request::OPEN_BREAKER, task);
  } else if (verb == "reset-breaker") {
    send(messages::Request::RESET_BREAKER, task);
  } else if (verb == "terminate") {
    machine_->terminate(now_);
  } else if (verb == "suspend") {
    machine_->suspend();
  } else if (verb == "heartbeat") {
    if (const auto event = machine_->heartbeat(now_)) deliver(*event);
  } else if (verb == "place") {
    machine_->report(RegionPlaced{view().graph().task(task).region, {manner}});
  } else if (verb == "lose") {
    machine_->report(NodeGone{"far", {view().graph().task(task).region}, true});
  } else if (verb == "wait") {
    wait(Duration{std::stod(task)});
  } else {
    throw std::invalid_argument{"unknown command: " + command};
  }
  settle();
  return take_joined(results_);
}

void Scenario::take_up(bool crashed) {
  attempts_.clear();
  ended_ = false;
  machine_.emplace(plan_of(tasks, options), request, stored_, crashed, now_,
                   [this](std::size_t) { return metrics; });
  controller_ = with_task_options(std::make_unique<Spy>(*this));
  if (const std::string& saved = machine_->journal().controller(); !saved.empty())
    controller_->restore(saved);
}

void Scenario::report_start(const TaskId& task) {
  Attempt& attempt = attempts_.at(task);
  attempt.reported = true;
  machine_->report(AttemptStarted{attempt.start.task});
}

void Scenario::report_end(const TaskId& task, State state, const std::string& manner) {
  AttemptEnded ended{
      .task = attempts_.at(task).start.task, .state = state, .restartable_alone = manner == "alone"};
  attempts_.erase(task);
  if (state == State::failed) ended.failure = Failure{.message = "boom", .retryable = manner != "permanent"};
  if (manner == "forbidden") ended.restart_forbidden = "input is gone";
  machine_->report(std::move(ended));
}

void Scenario::send(messages::Request::Kind kind, const TaskId& task) {
  InboxRequest entry{.major = ++requests_};
  entry.request.set_kind(kind);
  entry.request.set_task(task);
  machine_->report(std::move(entry));
}

void Scenario::wait(Duration time) {
  const Time end = later(now_, time);
  while (machine_->next_due() <= end) {
    now_ = std::max(now_, machine_->next_due());
    settle();
  }
  now_ = end;
}

void Scenario::deliver(const PipelineEvent& event) {
  on_event(view(), event);
  RunDecision decision;
  try {
    decision.actions = controller_->on_event(view(), event);
    decision.saved = controller_->save();
  } catch (const std::exception&) {
    decision = {.error = Failure::from(std::current_exception())};
  }
  machine_->decide(std::move(decision), now_);
}

void Scenario::settle() {
  for (bool busy = true; busy;) {
    const std::optional<PipelineEvent> event = machine_->next(now_);
    if (event) deliver(*event);
    busy = commit() || event;
  }
  if (const auto outcome = machine_->outcome(); outcome && !std::exchange(ended_, true)) {
    controller_->on_event(view(), Ended{*outcome});
    results_.push_back(describe(*outcome));
  }
}

bool Scenario::commit() {
  auto [update, effects] = machine_->take_changes();
  const bool writes = update.header.has_value();
  if (writes) {
    store(stored_, update);
    if (++commits_ == crash_at_commit && !machine_->outcome()) {
      take_up(true);
      return true;
    }
  }
  for (const RunEffect& effect : effects) carry_out(effect);
  return writes || !effects.empty();
}

void Scenario::carry_out(const RunEffect& effect) {
  on_effect(effect);
  const auto name = [this](std::size_t task) { return view().graph().tasks[task].name; };
  std::visit(
      Overloaded{[&](const StartAttempt& start) {
                   results_.push_back(fmt::format("start {}#{}", name(start.task), start.attempt));
                   attempts_[name(start.task)] = {start};
                   if (prompt) report_start(name(start.task));
                 },
                 [&](const StopAttempt& stop) {
                   results_.push_back(fmt::format("stop {}{}", name(stop.task), describe(stop.reason)));
                   if (attempts_.contains(name(stop.task))) attempts_[name(stop.task)].stopping = true;
                 },
                 [&](const AdjustAttempt& adjust) {
                   results_.push_back(fmt::format("{} x{}{}", name(adjust.task), adjust.workers,
                                                  adjust.paused ? " paused" : ""));
                 },
                 [&](const Notice& notice) { notices_.push_back(notice); }, [](const auto&) {}},
      effect);
}

}  // namespace weir::test
