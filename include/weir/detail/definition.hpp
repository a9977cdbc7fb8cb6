#pragma once

#include <functional>
#include <string>
#include <vector>

#include <weir/detail/worker.hpp>
#include <weir/graph.hpp>
#include <weir/pipeline_controller.hpp>
#include <weir/task_options.hpp>

namespace weir::detail {

enum class TaskKind { loop, resumable_source, per_item, batch };

/// Where an edge begins.
struct Outlet {
  TaskId task;
  Port port = Port::main;
  bool operator==(const Outlet&) const = default;
};

/// What a task does, with its types erased.
struct TaskBody {
  TaskKind kind = TaskKind::loop;
  /// Runs one worker from start to end.
  std::function<void(Worker&)> run = nullptr;
  /// Null where the task has no such end.
  const ItemType* input = nullptr;
  const ItemType* output = nullptr;
  /// Whether the handler can be called by several workers at once.
  bool concurrent = true;
  /// Whether a per-item handler can be called and leave its item as it was.
  bool can_keep_item = true;
  /// How many items of its input make one of its output.
  std::size_t gathers = 1;
  /// How many it takes to keep one worker busy, if that handles all that are waiting together.
  std::size_t busy_with = 1;
};

struct TaskDefinition {
  TaskId name;
  TaskOptions options;
  TaskBody body;
  std::vector<Outlet> from = {};
  std::vector<TaskId> needs = {};
};

/// A pipeline as it was declared, which may not be valid.
struct Definition {
  std::string name;
  PipelineOptions options;
  std::vector<TaskDefinition> tasks = {};
  ControllerFactory controller = nullptr;
  std::vector<Listener> listeners = {};
};

}  // namespace weir::detail
