#include "testing/task_rig.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "controllers/pipeline/consulting.hpp"

namespace weir::testing {

TaskRig::TaskRig(std::unique_ptr<TaskController> controller, int workers, std::size_t most_workers)
    : controller_{std::move(controller)}, machine_{"t", 1, workers, most_workers} {
  if (!controller_) throw InvalidArgument{"the controller's factory returned null"};
}

std::string TaskRig::step(const std::string& text) {
  const Command command{text};
  const std::string& verb = command.verb;
  if (verb == "cancel") {
    machine_.request_cancel();
  } else if (verb == "scale") {
    machine_.scale(static_cast<int>(command.number()));
  } else if (verb == "shut-down" || verb == "no-readers") {
    machine_.force_stop(verb == "shut-down" ? StopReason::shutdown : StopReason::no_readers);
  } else if (verb == "heartbeat") {
    settle();
    if (!machine_.concluded()) deliver(Heartbeat{});
  } else if (verb == "wait") {
    const Time end = later(now_, Duration{command.number()});
    for (; next_due() <= end; settle()) now_ = std::max(now_, next_due());
    now_ = end;
  } else if (verb != "begin") {
    report_end(command);
  }
  settle();
  return results();
}

void TaskRig::report_end(const Command& command) {
  const std::string& verb = command.verb;
  WorkerEnd end{.state = State::failed};
  if (verb == "complete") {
    end.state = State::completed;
  } else if (verb == "fail") {
    end.failure = Failure{"boom " + command.rest};
  } else if (verb == "abandon") {
    end.failure = Failure{"stuck", FailureKind::stop_timeout};
  } else if (verb == "stopped" || verb == "dropped") {
    end = {.state = State::cancelled, .dropped_items = verb == "dropped"};
  } else {
    command.refuse("there is no such command");
  }
  end.worker = static_cast<WorkerId>(command.number());
  if (std::ranges::count(machine_.view().workers, end.worker, &WorkerView::id) == 0)
    command.refuse("no such worker is running");
  machine_.worker_ended(std::move(end));
}

void TaskRig::deliver(const TaskEvent& event) {
  TaskDecision decision;
  try {
    decision.actions = controller_->on_event(machine_.view(), event);
    check_heartbeat_interval(controller_->heartbeat_interval());
  } catch (...) {
    decision = {.error = Failure::from(std::current_exception())};
  }
  machine_.decide(std::move(decision), now_);
}

void TaskRig::settle() {
  for (int events = 0; const auto event = machine_.next(now_); ++events) {
    check_not_endless(events);
    deliver(*event);
  }
  if (outcome() && !std::exchange(ended_, true)) controller_->on_event(machine_.view(), Ended{*outcome()});
}

std::string TaskRig::results() {
  std::vector<std::string> parts;
  for (const TaskEffect& effect : machine_.take_effects()) {
    if (const auto* launch = std::get_if<LaunchWorker>(&effect))
      parts.push_back(fmt::format("start {}", launch->worker));
    if (const auto* halt = std::get_if<HaltWorker>(&effect))
      parts.push_back(fmt::format("stop {}{}", halt->worker, describe(halt->reason)));
  }
  if (outcome()) parts.push_back(describe(*outcome()));
  return take_joined(parts);
}

}  // namespace weir::testing
