#include <fmt/core.h>

#include <weir/graph.hpp>

#include "core/markup.hpp"

namespace weir {
namespace {

std::string label(const TaskInfo& task) {
  std::string text = task.name;
  if (task.options.workers > 1) text += fmt::format(" x{}", task.options.workers);
  if (task.options.finally) text += " (finally)";
  return text;
}

struct Notation {
  std::string_view entity_prefix;
  std::string_view node;
  std::string_view edge;
  std::string_view need;
};

std::string draw(const Graph& graph, const Notation& notation) {
  std::string text;
  for (std::size_t task = 0; task < graph.tasks.size(); ++task) {
    text += fmt::format(fmt::runtime(notation.node), task,
                        escape_markup(label(graph.tasks[task]), notation.entity_prefix));
  }
  for (std::size_t task = 0; task < graph.tasks.size(); ++task) {
    for (const std::size_t source : graph.tasks[task].sources)
      text += fmt::format(fmt::runtime(notation.edge), source, task);
    for (const std::size_t needed : graph.tasks[task].needs)
      text += fmt::format(fmt::runtime(notation.need), needed, task);
  }
  return text;
}

}  // namespace

std::size_t Graph::index(const TaskId& task) const {
  const auto found = indexes.find(task);
  if (found == indexes.end()) throw NotFound{fmt::format(R"(pipeline "{}" has no task "{}")", name, task)};
  return found->second;
}

std::string to_mermaid(const Graph& graph) {
  return "flowchart LR\n" + draw(graph, {"#", "  t{}[\"{}\"]\n", "  t{} --> t{}\n", "  t{} -.-> t{}\n"});
}

std::string to_dot(const Graph& graph) {
  constexpr Notation dot{"&#", "  t{} [label=\"{}\"];\n", "  t{} -> t{};\n",
                         "  t{} -> t{} [style=dashed];\n"};
  return fmt::format("digraph \"{}\" {{\n  rankdir=LR;\n  node [shape=box];\n{}}}\n",
                     escape_markup(graph.name, dot.entity_prefix), draw(graph, dot));
}

}  // namespace weir
