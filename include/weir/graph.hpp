#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <weir/error.hpp>
#include <weir/status.hpp>
#include <weir/task_options.hpp>

namespace weir {

/// A pipeline that cannot be built.
struct InvalidPipeline : InvalidArgument {
  InvalidPipeline(const std::string& cause, std::vector<TaskId> at_fault)
      : InvalidArgument{cause}, tasks{std::move(at_fault)} {}

  /// The tasks at fault. Those of a cycle come in its order.
  std::vector<TaskId> tasks;
};

struct PipelineOptions {
  /// The regions that the default controller runs at once.
  int parallel = 32;
  /// After a failure, the default controller still runs what does not depend on it.
  bool keep_going = false;
  /// Defaults for a run's params.
  Params params = {};
};

/// Links are indexes into `Graph::tasks`, in the order declared.
struct TaskInfo {
  TaskId name = {};
  TaskOptions options = {};
  /// Whether its handler is called once for each item.
  bool per_item = false;
  std::vector<std::size_t> sources = {};
  std::vector<std::size_t> subscribers = {};
  std::vector<std::size_t> needs = {};
  /// An index into `Graph::regions`.
  std::size_t region = 0;
};

/// Tasks that are joined by edges. They run together, complete together and start over together.
struct RegionInfo {
  std::vector<std::size_t> tasks = {};
  /// Indexes into `Graph::regions`.
  std::vector<std::size_t> needs = {};
  std::vector<std::size_t> needed_by = {};
  bool finally = false;
  /// What its tasks' options ask of a node, together. The labels are sorted.
  Labels on = {};
  bool with_owner = false;
};

/// The shape of a valid pipeline. Tasks and regions are in the order declared.
struct Graph {
  std::string name = {};
  PipelineOptions options = {};
  std::vector<TaskInfo> tasks = {};
  std::vector<RegionInfo> regions = {};
  std::unordered_map<TaskId, std::size_t> indexes = {};

  /// These throw NotFound for an unknown name.
  std::size_t index(const TaskId& task) const;
  const TaskInfo& task(const TaskId& name) const { return tasks[index(name)]; }
};

/// Edges are drawn solid, and `needs` links dashed.
std::string to_mermaid(const Graph& graph);
std::string to_dot(const Graph& graph);

}  // namespace weir
