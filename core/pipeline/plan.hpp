#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <weir/detail/definition.hpp>
#include <weir/graph.hpp>
#include <weir/pipeline.hpp>

namespace weir {

namespace detail {
struct JobDefinition;
}

/// What running a task takes, beyond its TaskInfo.
struct TaskPlan {
  detail::TaskBody body;
  /// The subscribers of each output, in the order that the edges were declared.
  std::vector<std::size_t> main_edges = {};
  std::vector<std::size_t> dead_letter_edges = {};
  /// Whether a resumable source is upstream, so that the task's input items are followed to their end.
  bool tracked = false;
  /// For a resumable source, the tasks downstream that have a checkpoint hook, upstream first.
  std::vector<std::size_t> hooked = {};
};

/// A valid pipeline, frozen. `tasks` runs parallel to `graph.tasks`.
struct Plan {
  Graph graph;
  std::vector<TaskPlan> tasks;
  ControllerFactory controller;
  std::vector<Listener> listeners;
  /// Set, in place of tasks and a controller, if the run is a job's.
  std::shared_ptr<const detail::JobDefinition> job = nullptr;
};

/// Throws InvalidPipeline.
std::shared_ptr<const Plan> make_plan(const Pipeline& pipeline);

}  // namespace weir
