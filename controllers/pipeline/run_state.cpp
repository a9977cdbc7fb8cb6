#include "controllers/pipeline/run_state.hpp"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

void set_member(std::set<std::size_t>& members, std::size_t index, bool is_member) {
  if (is_member) {
    members.insert(index);
  } else {
    members.erase(index);
  }
}

/// +1 if a condition has become true, -1 if it has become false.
std::ptrdiff_t turn(bool before, bool after) { return std::ptrdiff_t{after} - std::ptrdiff_t{before}; }

}  // namespace

RunState::RunState(std::shared_ptr<const Plan> plan, std::string id, Params params, MetricsSource metrics)
    : plan_{std::move(plan)},
      id_{std::move(id)},
      params_{std::move(params)},
      metrics_{std::move(metrics)},
      tasks_(plan_->tasks.size()),
      regions_(plan_->graph.regions.size()) {
  for (const TaskInfo& task : plan_->graph.tasks)
    unstarted_subscribers_.push_back(std::ssize(task.subscribers));
  for (std::size_t region = 0; region < regions_.size(); ++region) {
    regions_[region].unmet_needs = std::ssize(plan_->graph.regions[region].needs);
    ++totals_of(region).unfinished_regions;
    update_fresh(region);
  }
}

void RunState::set_task(std::size_t index, TaskProgress progress) {
  const TaskInfo& info = graph().tasks[index];
  const RegionInfo& region = graph().regions[info.region];
  const RegionTotals& now = regions_[info.region];
  const RegionTotals before = now;
  const bool was_completed = region_completed(info.region);
  const std::ptrdiff_t started = turn(tasks_[index].state != State::ready, progress.state != State::ready);

  update_failures(tasks_[index], progress);
  count(index, -1);
  tasks_[index] = std::move(progress);
  count(index, +1);

  const TaskProgress& task = tasks_[index];
  PhaseTotals& phase = totals_of(info.region);
  phase.live_regions += turn(before.live > 0, now.live > 0);
  set_member(phase.cancellable, index,
             task.restart_due || (task.active && task.stopping == StopReason::none));

  if (started != 0) {
    for (const std::size_t source : info.sources) {
      unstarted_subscribers_[source] -= started;
      update_next(source);
    }
  }
  update_next(index);
  if ((before.begun > 0) != (now.begun > 0) || (before.troubled > 0) != (now.troubled > 0)) {
    update_fresh(info.region);
    for (const std::size_t member : region.tasks) update_next(member);
  }
  if (const std::ptrdiff_t completed = turn(was_completed, region_completed(info.region)); completed != 0) {
    phase.unfinished_regions -= completed;
    for (const std::size_t waiting : region.needed_by) {
      regions_[waiting].unmet_needs -= completed;
      update_fresh(waiting);
    }
  }
}

void RunState::count(std::size_t index, std::ptrdiff_t sign) {
  const TaskProgress& task = tasks_[index];
  const std::size_t region_index = graph().tasks[index].region;
  RegionTotals& region = regions_[region_index];
  if (!task.idle()) region.begun += sign;
  if (task.active) region.active += sign;
  if (task.state == State::completed && !task.live()) region.completed += sign;
  if (task.state == State::failed || task.state == State::cancelled || task.restart_due)
    region.troubled += sign;
  if (task.live()) {
    region.live += sign;
    totals_of(region_index).live_tasks += sign;
  }
}

void RunState::update_failures(const TaskProgress& before, const TaskProgress& after) {
  if (before.failure_order == after.failure_order) return;
  const auto place = [this](std::uint64_t order) {
    return std::ranges::lower_bound(failure_orders_, order) - failure_orders_.begin();
  };
  if (before.failure_order != 0) {
    const auto at = place(before.failure_order);
    failures_.erase(failures_.begin() + at);
    failure_orders_.erase(failure_orders_.begin() + at);
  }
  if (after.failure_order != 0) {
    const auto at = place(after.failure_order);
    failures_.insert(failures_.begin() + at, after.failure.value_or(Failure{}));
    failure_orders_.insert(failure_orders_.begin() + at, after.failure_order);
  }
}

void RunState::update_next(std::size_t index) {
  const std::size_t region = graph().tasks[index].region;
  set_member(totals_of(region).next_tasks, index,
             tasks_[index].idle() && unstarted_subscribers_[index] == 0 && regions_[region].begun > 0 &&
                 regions_[region].troubled == 0);
}

void RunState::update_fresh(std::size_t region) {
  set_member(totals_of(region).fresh_regions, region,
             regions_[region].begun == 0 && regions_[region].unmet_needs == 0);
}

bool RunState::region_completed(std::size_t region) const {
  return regions_[region].completed == std::ssize(graph().regions[region].tasks);
}

int RunState::desired_workers(const TaskId& task) const {
  const int scaled = named(task).workers;
  return scaled != 0 ? scaled : graph().task(task).options.workers;
}

std::vector<TaskId> RunState::cancellable(Phase phase) const {
  std::vector<TaskId> names;
  for (const std::size_t task : totals(phase).cancellable) names.push_back(graph().tasks[task].name);
  return names;
}

std::vector<TaskId> RunState::startable(Phase phase, int parallel) const {
  const PhaseTotals& all = totals(phase);
  std::vector<TaskId> names;
  for (const std::size_t task : all.next_tasks) {
    if (regions_[graph().tasks[task].region].unmet_needs == 0) names.push_back(graph().tasks[task].name);
  }
  std::ptrdiff_t room = parallel - static_cast<std::ptrdiff_t>(all.live_regions);
  for (auto region = all.fresh_regions.begin(); region != all.fresh_regions.end() && room > 0;
       ++region, --room) {
    for (const std::size_t task : graph().regions[*region].tasks) {
      if (graph().tasks[task].subscribers.empty()) names.push_back(graph().tasks[task].name);
    }
  }
  return names;
}

}  // namespace weir
