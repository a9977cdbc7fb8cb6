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
  const Queue<Chunk> queue{task.command};
  if (task.from.empty())
    return task.add_needs_to(pipeline.from_queue(task.name, queue, task.taking, std::move(options)));
  options.capacity = lines_per_commit;
  const auto message = [queue](const Chunk& line) { return queue.message(line); };
  task.add_needs_to(pipeline.from<Chunk>(task.from).to_queue(task.name, queue, message, std::move(options)));
}

}  // namespace weir::tasks
