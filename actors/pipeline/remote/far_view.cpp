#include "actors/pipeline/remote/far_view.hpp"

#include <algorithm>

#include "actors/pipeline/remote/signals.hpp"

namespace weir::remote {
namespace {

void assign_list(const auto& values, auto* stored) { stored->Assign(values.begin(), values.end()); }

void describe_task(const PipelineView& view, const TaskInfo& info, ControllerQuestion::Task& task) {
  task.set_name(info.name);
  task.set_per_item(info.per_item);
  assign_list(info.sources, task.mutable_sources());
  assign_list(info.subscribers, task.mutable_subscribers());
  assign_list(info.needs, task.mutable_needs());
  task.set_region(info.region);
  task.set_declared_workers(info.options.workers);
  task.set_timeout_seconds(info.options.timeout.count());
  task.set_state(to_stored(view.state(info.name)));
  task.set_attempt(view.attempt(info.name));
  task.set_live(view.live(info.name));
  if (const std::optional<Time> due = view.restart_due(info.name)) task.set_restart_due(to_stored(*due));
  task.set_desired_workers(view.desired_workers(info.name));
  *task.mutable_figures() = to_stored(view.metrics(info.name));
}

void describe_region(const RegionInfo& info, ControllerQuestion::Region& region) {
  assign_list(info.tasks, region.mutable_tasks());
  assign_list(info.needs, region.mutable_needs());
  assign_list(info.needed_by, region.mutable_needed_by());
  region.set_finally(info.finally);
  assign_list(info.on, region.mutable_on());
  region.set_with_owner(info.with_owner);
}

void describe_phase(const PipelineView& view, Phase phase, ControllerQuestion::Phase& stored) {
  stored.set_live_count(view.live_count(phase));
  stored.set_winding_down(view.winding_down(phase));
  assign_list(view.cancellable(phase), stored.mutable_cancellable());
  assign_list(view.startable(phase, unlimited), stored.mutable_startable());
  stored.set_within_begun_regions(view.startable(phase, 0).size());
}

Graph graph_in(const ControllerQuestion& question) {
  const auto checked = [](std::uint64_t index, int count) {
    if (index >= static_cast<std::uint64_t>(count)) throw DecodeError{"the question's graph is damaged"};
    return static_cast<std::size_t>(index);
  };
  const auto indexes = [&](const auto& stored, int count) {
    std::vector<std::size_t> all;
    for (const std::uint64_t index : stored) all.push_back(checked(index, count));
    return all;
  };
  const int tasks = question.tasks_size();
  const int regions = question.regions_size();
  Graph graph{question.pipeline(), {question.parallel(), question.keep_going()}};
  for (const ControllerQuestion::Region& region : question.regions()) {
    graph.regions.push_back({indexes(region.tasks(), tasks), indexes(region.needs(), regions),
                             indexes(region.needed_by(), regions), region.finally(),
                             std::vector<std::string>(region.on().begin(), region.on().end()),
                             region.with_owner()});
  }
  for (const ControllerQuestion::Task& task : question.tasks()) {
    const std::size_t region = checked(task.region(), regions);
    graph.indexes[task.name()] = graph.tasks.size();
    graph.tasks.push_back({task.name(),
                           {.workers = task.declared_workers(),
                            .timeout = Duration{task.timeout_seconds()},
                            .finally = graph.regions[region].finally},
                           task.per_item(),
                           indexes(task.sources(), tasks),
                           indexes(task.subscribers(), tasks),
                           indexes(task.needs(), tasks),
                           region});
  }
  return graph;
}

}  // namespace

void store_failures(const std::vector<Failure>& failures, ThrownList& stored) {
  for (const Failure& failure : failures) *stored.Add() = thrown_of(failure);
}

std::vector<Failure> failures_in(const ThrownList& stored) {
  std::vector<Failure> failures;
  for (const messages::Thrown& thrown : stored) failures.push_back(failure_of(thrown));
  return failures;
}

void describe_view(const PipelineView& view, ControllerQuestion& question) {
  const Graph& graph = view.graph();
  question.set_now(to_stored(view.now()));
  question.set_run(view.run_id());
  *question.mutable_params() = to_stored(view.params());
  question.set_pipeline(graph.name);
  question.set_parallel(graph.options.parallel);
  question.set_keep_going(graph.options.keep_going);
  for (const TaskInfo& task : graph.tasks) describe_task(view, task, *question.add_tasks());
  for (const RegionInfo& region : graph.regions) describe_region(region, *question.add_regions());
  describe_phase(view, Phase::main, *question.mutable_main());
  describe_phase(view, Phase::finally, *question.mutable_finally());
  question.set_all_completed(view.all_completed());
  store_failures(view.failures(), *question.mutable_failures());
  question.set_cancel_requests(view.cancel_requests());
}

FarView::FarView(const ControllerQuestion& question)
    : question_{question},
      params_{params_of(question.params())},
      graph_{graph_in(question)},
      failures_{failures_in(question.failures())} {}

Time FarView::now() const { return time_of(question_.now()); }
State FarView::state(const TaskId& task) const { return from_stored(named(task).state()); }
TaskMetrics FarView::metrics(const TaskId& task) const { return from_stored(named(task).figures()); }

std::optional<Time> FarView::restart_due(const TaskId& task) const {
  return named(task).has_restart_due() ? std::optional{time_of(named(task).restart_due())} : std::nullopt;
}

std::vector<TaskId> FarView::cancellable(Phase phase) const {
  return {in(phase).cancellable().begin(), in(phase).cancellable().end()};
}

std::vector<TaskId> FarView::startable(Phase phase, int parallel) const {
  const auto is_live = [&](std::size_t task) { return live(graph_.tasks[task].name); };
  std::ptrdiff_t room =
      parallel - std::ranges::count_if(graph_.regions, [&](const RegionInfo& region) {
        return region.finally == (phase == Phase::finally) && std::ranges::any_of(region.tasks, is_live);
      });
  std::vector<TaskId> tasks;
  std::optional<std::size_t> newest_region;
  for (const TaskId& task : in(phase).startable()) {
    const std::size_t region = graph_.task(task).region;
    const bool opens_region =
        tasks.size() >= in(phase).within_begun_regions() && std::exchange(newest_region, region) != region;
    if (opens_region && --room < 0) break;
    tasks.push_back(task);
  }
  return tasks;
}

}  // namespace weir::remote
