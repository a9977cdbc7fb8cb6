#include "tasks/plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>

#include <boost/pending/disjoint_sets.hpp>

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
    if (task.reads_standard_input && (is_each(task) || has_several_workers(task) || !task.from.empty())) {
      planned.from.push_back(tasks.emplace_back(adapter(task, Role::standard_input)).name);
    }
    tasks.push_back(std::move(planned));
    if (is_each(task) && task.options.ordered && has_several_workers(task) &&
        !subscribed_to.contains(task.name)) {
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
      if (is_each(tasks[reader])) require(Framing::single_lines);
    }
  }
}

void choose_conduits(Tasks& tasks, const Edges& edges) {
  const auto is_run = [](const PlannedTask& task) {
    return task.kind == CommandKind::run && task.role == Role::declared;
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
    tasks[task].spools = retried[regions.find_set(task)];
}

}  // namespace

std::vector<PlannedTask> plan(const CommandPipeline& commands, Printing parent) {
  Tasks tasks = with_adapters(commands.tasks);
  const Edges edges{tasks};
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    tasks[task].has_subscribers = !edges.subscribers[task].empty();
  }
  choose_framing(tasks, edges, parent.framing);
  choose_conduits(tasks, edges);
  choose_spooling(tasks, edges, parent.spools);
  return tasks;
}

}  // namespace weir::tasks
