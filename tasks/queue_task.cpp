#include "tasks/queue_task.hpp"

/// A chunk here is one line, or one payload that stands for a line.
template <>
struct weir::Codec<weir::tasks::Chunk> {
  static std::string encode(const tasks::Chunk& line) {
    return std::string{line.bytes().substr(0, line.bytes().size() - 1)};
  }
  static tasks::Chunk decode(std::string_view payload) {
    return tasks::Chunk::copy_of(std::string{payload} + '\n');
  }
};

namespace weir::tasks {

void add_queue_task(Pipeline& pipeline, const PlannedTask& task, TaskOptions options) {
  const auto add_needs = [&](const auto& stage) {
    for (const TaskId& need : task.needs) stage.needs(need);
  };
  const Queue<Chunk> queue{task.command};
  try {
    if (task.from.empty())
      return add_needs(pipeline.from_queue(task.name, queue, task.taking, std::move(options)));
    // The lines that wait here make the next commit.
    options.capacity = 512;
    const auto message = [queue](const Chunk& line) { return queue.message(line); };
    add_needs(pipeline.from<Chunk>(task.from).to_queue(task.name, queue, message, std::move(options)));
  } catch (const InvalidArgument& error) {
    throw InvalidPipeline{"task \"" + task.name + "\": " + error.what(), {task.name}};
  }
}

}  // namespace weir::tasks
