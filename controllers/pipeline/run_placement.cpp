// The part of RunMachine that follows where regions run, and answers the loss of a node.

#include <algorithm>

#include <fmt/core.h>

#include <weir/limits.hpp>

#include "controllers/pipeline/run_machine.hpp"

namespace weir {

std::optional<PipelineEvent> RunMachine::apply(RegionPlaced& placed) {
  Whereabouts& where = regions_[placed.region].where;
  if (where == placed.where) return std::nullopt;
  where = std::move(placed.where);
  for (const std::size_t task : graph().regions[placed.region].tasks) {
    if (!state().task(task).active) continue;
    journal_.change_task(task, [&](TaskProgress& progress) { progress.where = where; });
    journal_.record(where.node.empty() ? "task-waiting" : "task-placed", name(task),
                    state().task(task).attempt, where.node.empty() ? where.waiting : "on " + where.node);
  }
  return std::nullopt;
}

std::optional<PipelineEvent> RunMachine::apply(NodeGone& gone) {
  std::erase_if(gone.regions, [this](std::size_t region) { return !regions_[region].open; });
  if (gone.regions.empty() || suspended_ || concluded()) return std::nullopt;
  journal_.record("node-lost", {}, 0, gone.node + (gone.crashed ? "" : ", which left"));
  if (gone.crashed) journal_.change_header().set_crashes(journal_.header().crashes() + 1);

  NodeLost lost{.node = gone.node};
  for (const std::size_t region : gone.regions) {
    for (const std::size_t task : graph().regions[region].tasks) {
      if (state().task(task).active) lost.cut_off.push_back(name(task));
      if (!state().task(task).restartable_alone) continue;
      journal_.change_task(task, [](TaskProgress& progress) { progress.restartable_alone = false; });
    }
    regions_[region].open = false;
    const std::string obstacle = obstacle_to_moving(region);
    if (obstacle.empty()) {
      move_region(region);
    } else {
      fail_region(region, {.message = fmt::format("its node {} was lost, and {}", gone.node, obstacle),
                           .retryable = false});
    }
  }
  return lost;
}

std::string RunMachine::obstacle_to_moving(std::size_t region) const {
  if (!regions_[region].restart_forbidden.empty())
    return "it cannot be restarted: " + regions_[region].restart_forbidden;
  const std::uint32_t crashes = journal_.header().crashes();
  if (crashes < limits::crashes_without_progress || !state().region_active(region)) return {};
  return fmt::format("the run has had {} crashes without progress", crashes);
}

void RunMachine::move_region(std::size_t region) {
  const std::vector<std::size_t>& tasks = graph().regions[region].tasks;
  const auto wanted = [this](std::size_t task) {
    const TaskProgress& progress = state().task(task);
    return progress.restart_due || (progress.active && progress.stopping == StopReason::none);
  };
  const auto sound = [this](std::size_t task) {
    return state().task(task).idle() || state().task(task).state == State::completed;
  };
  // A region that has failed, or is being cancelled, is the controller's to answer for.
  if (std::ranges::none_of(tasks, wanted) && !std::ranges::all_of(tasks, sound)) return;
  restart_region(region, state().now());
  restart_candidates_.insert(tasks.front());
}

void RunMachine::fail_region(std::size_t region, const Failure& cause) {
  for (const std::size_t task : graph().regions[region].tasks) {
    if (state().task(task).restart_due) call_off_restart(task);
    if (state().task(task).active) perform(FailTask{name(task), cause});
  }
}

}  // namespace weir
