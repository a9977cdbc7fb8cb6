#include "testing/walks.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

namespace weir::testing {
namespace {

constexpr int most_steps = 100'000;
/// With nothing running and no timer set, only a heartbeat can help. They come after ever longer waits.
constexpr std::array<Duration, 5> waits_for_heartbeat{std::chrono::minutes{1}, std::chrono::hours{1},
                                                      std::chrono::days{1}, std::chrono::days{30},
                                                      std::chrono::years{1}};

Duration time_until(Time due, Time now) { return due == never ? forever : Duration{due - now}; }

}  // namespace

Outcome Walk::to_the_end() {
  step("begin");
  // Some are short, as one mishap can wake a controller that another has left stuck.
  for (std::size_t left = one_in(2) ? 60 : below(20); left > 0 && !outcome(); --left) disturb();
  if (!outcome()) relent();
  std::size_t heartbeats = 0;
  for (int steps = 0; !outcome(); ++steps) {
    if (steps == most_steps) throw Hang{fmt::format("it has not ended after {} more steps", steps)};
    if (report(false)) {
      heartbeats = 0;
    } else if (const Duration left = until_next_timer(); left != forever) {
      step(fmt::format("wait {}", std::min(std::ceil(left.count()), 1e8)));
      step("heartbeat");
    } else if (heartbeats < waits_for_heartbeat.size()) {
      step(fmt::format("wait {}", waits_for_heartbeat.at(heartbeats++).count()));
      step("heartbeat");
    } else {
      throw Hang{
          "it has not ended, nothing that runs can finish, no timer is set, and heartbeats do not help"};
    }
  }
  return *outcome();
}

void Walk::step(const std::string& command) {
  note(command + " =>");
  if (const std::string results = play(command); !results.empty()) lines_.back() += " " + results;
}

std::string Walk::transcript() const {
  constexpr std::size_t head = 100;
  constexpr std::size_t tail = 20;
  std::string text;
  for (std::size_t line = 0; line < lines_.size(); ++line) {
    if (line == head && lines_.size() > head + tail) {
      text += "...\n";
      line = lines_.size() - tail;
    }
    text += lines_[line] + "\n";
  }
  return text;
}

const TaskInfo& RunWalk::any_task() {
  const std::vector<TaskInfo>& tasks = rig_.view().graph().tasks;
  return tasks[below(tasks.size())];
}

void RunWalk::disturb() {
  // A copy, as a crash replaces the graph.
  const TaskInfo task = any_task();
  rig_.metrics.queue_depth = one_in(2) ? 0 : below(static_cast<std::size_t>(task.options.capacity) + 1);
  if (one_in(60)) {
    cancelled_ = true;
    step("cancel");
  } else if (one_in(30)) {
    step("crash");
  } else if (one_in(20)) {
    const int commits = 1 + static_cast<int>(below(3));
    rig_.crash_at_commit = rig_.commits() + commits;
    note(fmt::format("(it will crash after {} more commit{})", commits, commits == 1 ? "" : "s"));
  } else if (one_in(15) && task.options.breaker.enabled) {
    forced_open_.insert(task.name);
    step("open-breaker " + task.name);
  } else if (one_in(15) && task.options.breaker.enabled) {
    reset_breaker(task.name);
  } else if (one_in(30) && rig_.attempts().contains(task.name) &&
             !rig_.view().graph().regions[task.region].with_owner) {
    lose_node_of(task);
  } else if (one_in(20)) {
    step("heartbeat");
  } else if (one_in(5) || !report(true)) {
    step(fmt::format("wait {}", one_in(10) ? 3600 : below(5)));
  }
}

/// The attempts there are at once reported as stopped.
void RunWalk::lose_node_of(const TaskInfo& task) {
  const Graph& graph = rig_.view().graph();
  std::vector<TaskId> region;
  for (const std::size_t member : graph.regions[task.region].tasks)
    region.push_back(graph.tasks[member].name);
  step("lose " + task.name);
  const auto is_stopping = [this](const TaskId& member) {
    return rig_.attempts().contains(member) && rig_.attempts().at(member).stopping;
  };
  for (const TaskId& member : region) {
    if (is_stopping(member) && !rig_.attempts().at(member).reported) step("started " + member);
    if (is_stopping(member)) step("stopped " + member);
  }
}

/// A task may close its input and complete early, but it cannot be counted on to.
bool RunWalk::can_finish(const TaskId& task, const RunRig::Attempt& attempt) {
  const PipelineView& view = rig_.view();
  const TaskInfo& info = view.graph().task(task);
  const auto has_completed = [&](std::size_t source) {
    return view.state(view.graph().tasks[source].name) == State::completed;
  };
  const bool is_held = attempt.paused && !(info.sources.empty() && info.subscribers.empty());
  return !is_held && std::ranges::all_of(info.sources, has_completed);
}

bool RunWalk::report(bool may_fail) {
  std::vector<TaskId> able;
  for (const auto& [task, attempt] : rig_.attempts()) {
    if (may_fail || !attempt.reported || attempt.stopping || can_finish(task, attempt)) able.push_back(task);
  }
  if (able.empty()) return false;
  const TaskId& task = able[below(able.size())];
  const RunRig::Attempt& attempt = rig_.attempts().at(task);
  if (!attempt.reported) {
    step("started " + task);
  } else if (may_fail && one_in(3)) {
    constexpr std::array manners{"",       "",       "",       "",           "",
                                 " alone", " alone", " alone", " permanent", " forbidden"};
    step("fail " + task + manners.at(below(manners.size() - (forbids_restarts_ ? 0 : 1))));
  } else {
    step((attempt.stopping && !one_in(4) ? "stopped " : "complete ") + task);
  }
  return true;
}

Duration RunWalk::until_next_timer() { return time_until(rig_.next_due(), rig_.now()); }

void RunWalk::relent() {
  while (!forced_open_.empty()) reset_breaker(TaskId{*forced_open_.begin()});
}

void RunWalk::reset_breaker(const TaskId& task) {
  forced_open_.erase(task);
  step("reset-breaker " + task);
}

void TaskWalk::disturb() {
  if (one_in(30)) {
    step("cancel");
  } else if (one_in(3) && rig_.machine().view().workers.size() <= 4) {
    step(fmt::format("scale {}", 1 + below(4)));
  } else if (one_in(10)) {
    step("heartbeat");
  } else if (one_in(5) || !report(true)) {
    step(fmt::format("wait {}", below(5)));
  }
}

bool TaskWalk::report(bool may_fail) {
  const std::vector<WorkerView>& workers = rig_.machine().view().workers;
  if (workers.empty()) return false;
  const WorkerView worker = workers[below(workers.size())];
  const bool fails = may_fail && one_in(8);
  const bool stops = (may_fail || worker.stopping) && !one_in(5);
  failed_ = failed_ || fails;
  step(fmt::format("{} {}", fails ? "fail" : stops ? "stopped" : "complete", worker.id));
  return true;
}

Duration TaskWalk::until_next_timer() { return time_until(rig_.next_due(), rig_.now()); }

}  // namespace weir::testing
