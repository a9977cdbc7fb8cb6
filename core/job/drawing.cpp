#include <fmt/core.h>

#include "core/job/fault.hpp"
#include "core/job/job_plan.hpp"
#include "core/markup.hpp"

namespace weir {
namespace job {
namespace {

/// Each form takes a node's number and then a label, and an edge takes two numbers first.
struct JobNotation {
  std::string_view entity_prefix;
  std::string_view step;
  std::string_view decision;
  std::string_view ending;
  std::string_view box_begins;
  std::string_view box_ends;
  std::string_view edge;
  std::string_view labelled_edge;
};

class Drawing {
 public:
  Drawing(const Job& job, const JobNotation& notation)
      : plan_{std::make_shared<const detail::JobDefinition>(job.definition()), std::nullopt},
        written_{job.document().elements},
        notation_{notation},
        next_number_{written_.size()} {}

  std::string draw() {
    for (std::size_t index = 0; index < written_.size(); ++index) {
      if (!written_[index].parent) draw_element(index);
    }
    for (std::size_t index = 0; index < written_.size(); ++index) draw_ways(index);
    return text_;
  }

 private:
  void add(std::string_view form, auto... values) { text_ += fmt::format(fmt::runtime(form), values...); }
  std::string label(std::string_view text) const { return escape_markup(text, notation_.entity_prefix); }

  void draw_element(std::size_t index) {
    const jsl::Element& element = written_[index];
    if (element.kind == jsl::Element::Kind::step)
      return add(notation_.step, index,
                 label(element.id.value + (element.partition ? " (partitioned)" : "")));
    if (element.kind == jsl::Element::Kind::decision)
      return add(notation_.decision, index, label(element.id.value));
    add(notation_.box_begins, index, label(fmt::format("{} {}", to_string(element.kind), element.id.value)));
    for (const std::size_t child : plan_.links(index).children) draw_element(child);
    text_ += notation_.box_ends;
  }

  /// A node for an end of the job, or for a target that a parameter names.
  std::size_t draw_ending(std::string_view text) {
    add(notation_.ending, next_number_, label(text));
    return next_number_++;
  }

  void draw_ways(std::size_t index) {
    const jsl::Element& element = written_[index];
    const JobPlan::Links& links = plan_.links(index);
    for (std::size_t at = 0; at < element.transitions.size(); ++at) {
      const jsl::Transition& transition = element.transitions[at];
      const bool leads_on = transition.kind == jsl::Transition::Kind::next;
      const std::string_view end = leads_on ? transition.target.value : to_string(transition.kind);
      const std::size_t to = links.targets[at] ? *links.targets[at] : draw_ending(end);
      add(notation_.labelled_edge, index, to, label(transition.on.value));
    }
    if (!element.next.empty())
      add(notation_.edge, index, links.next ? *links.next : draw_ending(element.next.value));
  }

  const JobPlan plan_;
  const std::vector<jsl::Element>& written_;
  const JobNotation& notation_;
  std::size_t next_number_;
  std::string text_;
};

}  // namespace
}  // namespace job

std::string to_mermaid(const Job& job) {
  constexpr job::JobNotation mermaid{"#",
                                     "  e{}[\"{}\"]\n",
                                     "  e{}{{\"{}\"}}\n",
                                     "  e{}([\"{}\"])\n",
                                     "  subgraph e{} [\"{}\"]\n",
                                     "  end\n",
                                     "  e{} --> e{}\n",
                                     "  e{0} -->|\"{2}\"| e{1}\n"};
  return "flowchart LR\n" + job::Drawing{job, mermaid}.draw();
}

std::string to_dot(const Job& job) {
  // An edge cannot end at a cluster, so each has a point for that.
  constexpr job::JobNotation dot{"&#",
                                 "  e{} [label=\"{}\"];\n",
                                 "  e{} [label=\"{}\", shape=diamond];\n",
                                 "  e{} [label=\"{}\", shape=oval];\n",
                                 "  subgraph cluster_{0} {{\n  label=\"{1}\";\n  e{0} [shape=point];\n",
                                 "  }\n",
                                 "  e{} -> e{};\n",
                                 "  e{} -> e{} [label=\"{}\"];\n"};
  return fmt::format("digraph \"{}\" {{\n  rankdir=LR;\n  node [shape=box];\n{}}}\n",
                     escape_markup(job.name(), dot.entity_prefix), job::Drawing{job, dot}.draw());
}

}  // namespace weir
