#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/failure.hpp>
#include <weir/policy.hpp>
#include <weir/time.hpp>

namespace weir {

/// A task's name.
using TaskId = std::string;

using Params = std::map<std::string, std::string, std::less<>>;

/// Runs and attempts of tasks move from ready to running, and then to one of the three ends.
enum class State { ready, running, completed, failed, cancelled };

std::string_view to_string(State state);

constexpr bool has_ended(State state) { return state != State::ready && state != State::running; }

/// How a run ended.
struct Outcome {
  State state = State::completed;
  /// The cause, then later failures in the order that they arrived. Empty unless the run failed.
  std::vector<Failure> failures = {};

  bool completed() const { return state == State::completed; }
};

/// A task's figures under one owner, over all its attempts. Those from `workers_started` to `custom`
/// only rise.
struct TaskMetrics {
  std::size_t live_workers = 0;
  std::size_t queue_depth = 0;
  /// Whether a call is being held back by the task's breaker or policy.
  bool held_by_policy = false;
  std::uint64_t workers_started = 0;
  std::uint64_t workers_completed = 0;
  std::uint64_t workers_stopped = 0;
  std::uint64_t workers_failed = 0;
  std::uint64_t consumed = 0;
  /// An item counts once, however many subscribers it has.
  std::uint64_t produced = 0;
  /// Takes that found the task's queue empty.
  std::uint64_t waits = 0;
  /// Deliveries by the task that found a subscriber's queue full.
  std::uint64_t stalls = 0;
  /// What workers added through `TaskContext::count`.
  std::map<std::string, std::uint64_t, std::less<>> custom = {};
  /// Of the breaker in the task's options.
  BreakerStatus breaker = {};
};

/// A task's place in its pipeline, as the last owner of the run defined it.
struct TaskShape {
  std::vector<TaskId> sources = {};
  std::vector<TaskId> needs = {};
  int workers = 1;
  int capacity = 0;
  /// Tasks that are joined by edges have the same number.
  std::size_t region = 0;
  bool finally = false;
  bool has_breaker = false;
};

struct TaskStatus {
  TaskId name = {};
  State state = State::ready;
  /// The number of the latest attempt, or 0 before the first.
  int attempts = 0;
  bool paused = false;
  std::optional<Time> started = {};
  std::optional<Time> ended = {};
  /// When the task will be started again.
  std::optional<Time> restart_due = {};
  /// The latest attempt's.
  std::optional<Failure> failure = {};
  /// In a status from the store, as in RunFigures. Where those have none, only `consumed` and `produced`, as
  /// of the task's last change of state.
  TaskMetrics metrics = {};
  /// The node of the latest attempt.
  std::string node = {};
  /// Why no node runs a task that has been told to start.
  std::string waiting = {};
  /// Only in a status from the store.
  TaskShape shape = {};
};

struct RunSummary {
  std::string id = {};
  std::string pipeline = {};
  State state = State::ready;
  Time created = {};
  std::optional<Time> ended = {};
  /// The run that this one is a task of, if any.
  std::string parent = {};
  std::vector<Failure> failures = {};
  /// Whether it is an instance of the job that `pipeline` names. One that `Client::start` submitted is known
  /// to be only once a process has taken it up.
  bool is_job = false;
};

struct RunStatus : RunSummary {
  Params params = {};
  /// In the order of declaration. Empty until a process has taken the run up.
  std::vector<TaskStatus> tasks = {};
  /// The process whose lease on the run has not expired. A running run without one awaits a resume.
  std::string owner = {};
  /// As in RunFigures.
  std::optional<Time> measured = {};

  /// Throws NotFound for an unknown name.
  const TaskStatus& task(std::string_view name) const;
  /// The running tasks that hold their regions back: items pile up before them, or they are sources, and none
  /// pile up after them. It needs a status from the store.
  std::vector<TaskId> bottlenecks() const;
};

/// What a run's owner stores with each renewal of its lease, which is four times in the lease's period.
struct RunFigures {
  /// As in RunStatus. Without one there are no figures.
  std::string owner = {};
  std::optional<Time> measured = {};
  /// The tasks that run, or whose breaker is not closed. Their `custom` figures are left out.
  std::map<TaskId, TaskMetrics> tasks = {};
};

struct HistoryEntry {
  /// Counts from 1, so the first entry's number tells how many were dropped.
  std::uint64_t number = 0;
  Time time = {};
  /// Such as "run-started" or "task-failed".
  std::string event = {};
  TaskId task = {};
  int attempt = 0;
  std::string detail = {};
  /// The encoded value of an event that a flow's handler recorded.
  std::string payload = {};
};

enum class NoticeKind {
  pipeline_started,
  pipeline_resumed,
  cancel_requested,
  pipeline_ended,
  task_started,
  task_cancel_requested,
  task_ended,
  worker_started,
  worker_stop_requested,
  worker_ended,
};

/// What a listener hears. A worker that was stopped ends as `cancelled`.
struct Notice {
  NoticeKind kind = NoticeKind::pipeline_started;
  TaskId task = {};
  int attempt = 0;
  int worker = 0;
  /// The end, in the three notices of one.
  State state = State::running;
  std::optional<Failure> failure = {};
  /// Why a task is being cancelled, or was.
  StopReason reason = StopReason::none;
  /// The wait before the next attempt, if the controller restarts a task that has just ended.
  std::optional<Duration> restart_in = {};
  /// Of a job's step that has ended. A job's steps are announced as its tasks.
  std::string exit_status = {};
};

/// Called for one notice at a time. What it throws is logged and affects nothing else.
using Listener = std::function<void(const Notice&)>;

}  // namespace weir
