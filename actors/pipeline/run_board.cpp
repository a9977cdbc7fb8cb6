#include "actors/pipeline/run_board.hpp"

#include <weir/limits.hpp>

namespace weir {
namespace {

void add_counts(TaskMetrics& total, const TaskMetrics& part) {
  for (const auto counter : task_counters) total.*counter += part.*counter;
  for (const auto& [name, amount] : part.custom) total.custom[name] += amount;
}

bool is_tripped(const TaskMetrics& metrics) {
  return metrics.breaker.position != BreakerStatus::Position::closed;
}

}  // namespace

RunBoard::RunBoard(std::shared_ptr<const Plan> plan, const std::string& id)
    : plan_{std::move(plan)},
      status_{{.id = id, .pipeline = plan_->graph.name}},
      meters_(plan_->tasks.size()) {
  for (const TaskInfo& task : plan_->graph.tasks) status_.tasks.push_back({task.name});
}

void RunBoard::show(const StoredRun& stored) {
  RunUpdate whole{.header = stored.header, .setup = stored.setup};
  for (const auto& [task, record] : stored.tasks) whole.tasks.emplace(task, record);
  show(whole);
}

void RunBoard::show(const RunUpdate& update) {
  const std::lock_guard lock{mutex_};
  if (update.header) static_cast<RunSummary&>(status_) = summary_of(status_.id, *update.header);
  if (update.setup) status_.params = params_of(*update.setup);
  for (const auto& [task, record] : update.tasks) {
    const auto found = plan_->graph.indexes.find(task);
    if (found == plan_->graph.indexes.end()) continue;
    status_.tasks[found->second] = record ? status_of(task, *record) : TaskStatus{task};
  }
}

void RunBoard::set_queue(std::size_t task, std::weak_ptr<const InputQueue> queue) {
  const std::lock_guard lock{mutex_};
  meters_[task].queue = std::move(queue);
}

void RunBoard::worker_started(std::size_t task, const Metered& worker) {
  const std::lock_guard lock{mutex_};
  meters_[task].workers.push_back(&worker);
  ++meters_[task].ended.workers_started;
}

void RunBoard::worker_ended(std::size_t task, const Metered& worker, State end) {
  const std::lock_guard lock{mutex_};
  TaskMetrics& totals = meters_[task].ended;
  std::erase(meters_[task].workers, &worker);
  worker.add_figures(totals);
  totals.held_by_policy = false;
  if (end == State::completed) ++totals.workers_completed;
  if (end == State::cancelled) ++totals.workers_stopped;
  if (end == State::failed) ++totals.workers_failed;
}

void RunBoard::count(std::size_t task, std::string_view metric, std::uint64_t amount) {
  const std::lock_guard lock{mutex_};
  auto& custom = meters_[task].ended.custom;
  auto found = custom.find(metric);
  if (found == custom.end()) found = custom.emplace(metric, 0).first;
  found->second += amount;
}

void RunBoard::show_breaker(std::size_t task, BreakerStatus breaker) {
  const std::lock_guard lock{mutex_};
  meters_[task].ended.breaker = breaker;
}

void RunBoard::show_remote(std::size_t task, const std::string& line, TaskMetrics metrics) {
  const std::lock_guard lock{mutex_};
  remote_[line][task] = std::move(metrics);
}

void RunBoard::forget_remote(const std::string& line) {
  const std::lock_guard lock{mutex_};
  for (const auto& [task, metrics] : remote_[line]) add_counts(meters_[task].ended, metrics);
  remote_.erase(line);
}

void RunBoard::strand(std::size_t task) {
  const std::lock_guard lock{mutex_};
  stranded_.insert(task);
}

std::set<std::size_t> RunBoard::stranded() const {
  const std::lock_guard lock{mutex_};
  return stranded_;
}

TaskMetrics RunBoard::metrics(std::size_t task) const {
  // Declared first: if this is the last reference, the queue's items are destroyed outside the lock.
  std::shared_ptr<const InputQueue> queue;
  const std::lock_guard lock{mutex_};
  const Meter& meter = meters_[task];
  TaskMetrics metrics = meter.ended;
  metrics.live_workers = meter.workers.size();
  for (const Metered* const worker : meter.workers) worker->add_figures(metrics);
  queue = meter.queue.lock();
  if (queue) metrics.queue_depth = queue->depth();
  for (const auto& [line, tasks] : remote_) {
    const auto there = tasks.find(task);
    if (there == tasks.end()) continue;
    add_counts(metrics, there->second);
    metrics.live_workers += there->second.live_workers;
    metrics.queue_depth += there->second.queue_depth;
    metrics.held_by_policy = metrics.held_by_policy || there->second.held_by_policy;
    if (plan_->graph.tasks[task].per_item) metrics.breaker = there->second.breaker;
  }
  return metrics;
}

RunStatus RunBoard::snapshot() const {
  std::unique_lock lock{mutex_};
  RunStatus status = status_;
  lock.unlock();
  for (std::size_t task = 0; task < status.tasks.size(); ++task) status.tasks[task].metrics = metrics(task);
  return status;
}

messages::RunFigures RunBoard::figures() const {
  std::vector<std::size_t> shown;
  std::unique_lock lock{mutex_};
  for (std::size_t task = 0; task < meters_.size() && shown.size() < limits::measured_tasks; ++task) {
    if (status_.tasks[task].state == State::running || is_tripped(meters_[task].ended)) shown.push_back(task);
  }
  lock.unlock();
  messages::RunFigures figures;
  for (const std::size_t task : shown) {
    TaskMetrics live = metrics(task);
    live.custom.clear();
    messages::RunFigures::Task& added = *figures.add_tasks();
    added.set_name(plan_->graph.tasks[task].name);
    *added.mutable_figures() = to_stored(live);
  }
  return figures;
}

}  // namespace weir
