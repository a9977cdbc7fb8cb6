#include "tasks/plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/core.h>

namespace weir::tasks {
namespace {

using Tasks = std::vector<PlannedTask>;

/// For each task, the indexes of the others at its edges.
struct Edges {
  explicit Edges(const Tasks& tasks) : sources(tasks.size()), subscribers(tasks.size()) {
    std::unordered_map<std::string_view, std::size_t> indexes;
    for (std::size_t task = 0; task < tasks.size(); ++task) indexes.emplace(tasks[task].name, task);
    for (std::size_t task = 0; task < tasks.size(); ++task) {
      for (const TaskId& name : tasks[task].from) {
        const auto source = indexes.find(name);
        if (source == indexes.end()) continue;
        sources[task].insert(source->second);
        subscribers[source->second].insert(task);
      }
    }
  }

  std::vector<std::set<std::size_t>> sources;
  std::vector<std::set<std::size_t>> subscribers;
};

bool is_each(const CommandTask& task) { return task.kind == CommandKind::each; }
/// A log's task is planned as a queue's is.
bool is_queue(const CommandTask& task) {
  return task.kind == CommandKind::queue || task.kind == CommandKind::log;
}
bool is_queue_source(const CommandTask& task) {
  return is_queue(task) && task.from.empty() && !task.reads_standard_input;
}
bool takes_lines(const CommandTask& task) { return is_each(task) || is_queue(task); }
bool has_several_workers(const CommandTask& task) { return task.options.workers > 1; }

PlannedTask adapter(const CommandTask& task, Role role) {
  PlannedTask added{{.name = task.name + (role == Role::standard_input ? " (stdin)" : " (stdout)")}, role};
  added.options.finally = task.options.finally;
  if (role == Role::standard_output) added.from = {task.name};
  return added;
}

Tasks with_adapters(const std::vector<CommandTask>& declared) {
  std::set<std::string_view> subscribed_to;
  for (const CommandTask& task : declared) subscribed_to.insert(task.from.begin(), task.from.end());

  Tasks tasks;
  tasks.reserve(declared.size());
  for (const CommandTask& task : declared) {
    PlannedTask planned{task};
    if (task.reads_standard_input && (takes_lines(task) || has_several_workers(task) || !task.from.empty())) {
      planned.from.push_back(tasks.emplace_back(adapter(task, Role::standard_input)).name);
    }
    tasks.push_back(std::move(planned));
    const bool needs_edge =
        is_queue_source(task) || (is_each(task) && task.options.ordered && has_several_workers(task));
    if (needs_edge && !subscribed_to.contains(task.name)) {
      tasks.push_back(adapter(task, Role::standard_output));
    }
  }
  return tasks;
}

void choose_framing(Tasks& tasks, const Edges& edges, Framing parent) {
  // The `finally` tasks never print while the others do.
  std::map<bool, int> printers;
  for (const PlannedTask& task : tasks) printers[task.options.finally] += task.prints() ? 1 : 0;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    PlannedTask& task = tasks[index];
    const auto require = [&](Framing framing) { task.framing = std::max(task.framing, framing); };
    if (task.prints()) require(printers[task.options.finally] > 1 ? Framing::whole_lines : parent);
    if (has_several_workers(task) || edges.subscribers[index].size() > 1) require(Framing::whole_lines);
    for (const std::size_t reader : edges.subscribers[index]) {
      if (has_several_workers(tasks[reader]) || edges.sources[reader].size() > 1)
        require(Framing::whole_lines);
      if (takes_lines(tasks[reader])) require(Framing::single_lines);
    }
  }
}

/// A command that takes its whole input holds every message until it exits, so its queue must come to an end.
void trace_queues(Tasks& tasks, const Edges& edges) {
  for (std::size_t source = 0; source < tasks.size(); ++source) {
    if (!is_queue_source(tasks[source])) continue;
    std::set<std::size_t> seen{source};
    for (std::vector<std::size_t> reached{source}; !reached.empty();) {
      const std::size_t index = reached.back();
      reached.pop_back();
      PlannedTask& task = tasks[index];
      task.tracked = true;
      if (!takes_lines(task) && task.role == Role::declared &&
          (!tasks[source].taking.drain || tasks[source].taking.in_flight)) {
        throw InvalidPipeline{
            fmt::format(
                R"(task "{}" would hold the messages of "{}" until it exits: make it an each, or give {})",
                task.name, tasks[source].name,
                tasks[source].kind == CommandKind::log ? "the log drain: true"
                                                       : "the queue drain: true and no in_flight"),
            {task.name}};
      }
      std::ranges::copy_if(edges.subscribers[index], std::back_inserter(reached),
                           [&](std::size_t next) { return seen.insert(next).second; });
    }
  }
}

void choose_conduits(Tasks& tasks, const Edges& edges) {
  const auto is_run = [](const PlannedTask& task) {
    return task.kind == CommandKind::run && task.role == Role::declared && !task.tracked;
  };
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    PlannedTask& writer = tasks[index];
    // Only an edge from one worker to one other may be cut anywhere.
    if (writer.prints() || writer.framing != Framing::anywhere) continue;
    PlannedTask& reader = tasks[*edges.subscribers[index].begin()];
    writer.writes_conduit = reader.reads_conduit = is_run(writer) && is_run(reader);
  }
}

void choose_spooling(Tasks& tasks, const Edges& edges, bool parent) {
  boost::disjoint_sets_with_storage<> regions{tasks.size()};
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    for (const std::size_t source : edges.sources[task]) regions.union_set(task, source);
  }
  std::vector<bool> retried(tasks.size(), parent);
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (!is_each(tasks[task]) && has_policy(tasks[task].options)) retried[regions.find_set(task)] = true;
  }
  for (std::size_t task = 0; task < tasks.size(); ++task)
    tasks[task].spools = retried[regions.find_set(task)] && !tasks[task].tracked;
}

}  // namespace

std::vector<PlannedTask> plan(const CommandPipeline& commands, Printing parent) {
  Tasks tasks = with_adapters(commands.tasks);
  const Edges edges{tasks};
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    tasks[task].has_subscribers = !edges.subscribers[task].empty();
  }
  trace_queues(tasks, edges);
  choose_framing(tasks, edges, parent.framing);
  choose_conduits(tasks, edges);
  choose_spooling(tasks, edges, parent.spools);
  return tasks;
}

}  // namespace weir::tasks
