#include "tasks/log_task.hpp"

#include <weir/log_tasks.hpp>

#include "tasks/chunk.hpp"

namespace weir::tasks {
namespace {

Chunk line_of_event(const Event<std::string>& event) {
  return Chunk::copy_of(event.key + '\t' + event.value + '\n');
}

/// Nothing for a blank line.
std::optional<Event<std::string>> event_of_line(const Chunk& chunk) {
  std::string_view line = chunk.bytes();
  for (const char ending : {'\n', '\r'}) {
    if (line.ends_with(ending)) line.remove_suffix(1);
  }
  if (line.empty()) return std::nullopt;
  const std::size_t tab = line.find('\t');
  if (tab == std::string_view::npos)
    throw PermanentError{"a line has no tab between its key and its payload; begin it with one for no key"};
  return Event<std::string>{std::string{line.substr(0, tab)}, std::string{line.substr(tab + 1)}};
}

}  // namespace

void add_log_task(Pipeline& pipeline, const PlannedTask& task, TaskOptions options) {
  const Log<std::string> log{task.command};
  options.capacity = lines_per_commit;
  if (!task.from.empty())
    return task.add_needs_to(
        pipeline.from<Chunk>(task.from).to_log(task.name, log, event_of_line, std::move(options)));
  LogSourceOptions reading = task.reading;
  reading.drain = task.taking.drain;
  if (reading.processor.empty()) reading.processor = pipeline.name() + '/' + task.name;
  const TaskOptions formatting{.capacity = options.capacity, .stateless = true, .finally = options.finally};
  task.add_needs_to(pipeline.from_log(task.name + " (events)", log, reading, std::move(options))
                        .map(task.name, line_of_event, formatting));
}

}  // namespace weir::tasks
