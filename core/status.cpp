#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/status.hpp>

namespace weir {

std::string_view to_string(State state) {
  constexpr std::array names{"ready", "running", "completed", "failed", "cancelled"};
  return names.at(static_cast<std::size_t>(state));
}

const TaskStatus& RunStatus::task(std::string_view name) const {
  const auto found = std::ranges::find(tasks, name, &TaskStatus::name);
  if (found == tasks.end()) throw NotFound{fmt::format(R"(run "{}" has no task "{}")", id, name)};
  return *found;
}

std::vector<TaskId> RunStatus::bottlenecks() const {
  const auto is_backed_up = [](const TaskStatus& one) {
    return one.metrics.queue_depth > 0 &&
           2 * one.metrics.queue_depth >= static_cast<std::size_t>(one.shape.capacity);
  };
  std::set<TaskId> held_up;
  std::set<TaskId> awaited;
  for (const TaskStatus& one : tasks) {
    const std::vector<TaskId>& sources = one.shape.sources;
    if (is_backed_up(one)) held_up.insert(sources.begin(), sources.end());
    // Between two commands, the only item is a pipe, so the queue says nothing.
    if (one.metrics.consumed > 1 && one.metrics.waits > 0) awaited.insert(sources.begin(), sources.end());
  }
  std::vector<TaskId> found;
  for (const TaskStatus& one : tasks) {
    const bool has_input = one.shape.sources.empty() ? awaited.contains(one.name) : is_backed_up(one);
    if (one.state == State::running && has_input && !held_up.contains(one.name)) found.push_back(one.name);
  }
  return found;
}

}  // namespace weir
