#include "config/job/jsl_reader.hpp"

#include <algorithm>

#include <weir/limits.hpp>

#include "config/job/jsl_schema.hpp"
#include "config/refusal.hpp"

namespace weir::config {
namespace {

/// Elements and transitions each have four kinds.
template <class Kind>
std::optional<Kind> kind_of(const Xml& xml) {
  for (const Kind kind : {Kind{0}, Kind{1}, Kind{2}, Kind{3}}) {
    if (to_string(kind) == xml.name) return kind;
  }
  return std::nullopt;
}

/// An element without a name stands for one that is absent.
const Xml& child_of(const Xml& parent, std::string_view name) {
  static const Xml absent;
  const auto found = std::ranges::find(parent.children, name, &Xml::name);
  return found == parent.children.end() ? absent : *found;
}

bool is_present(const Xml& xml) { return !xml.name.empty(); }

jsl::Text text_in(const Xml& xml, std::string_view attribute) {
  const std::string* const value = xml.attribute(attribute);
  return {value != nullptr ? *value : "", xml.line};
}

jsl::Properties read_list(const Xml& list) {
  jsl::Properties properties;
  for (const Xml& property : list.children)
    properties.push_back({text_in(property, "name"), text_in(property, "value")});
  return properties;
}

jsl::Properties properties_in(const Xml& holder) { return read_list(child_of(holder, "properties")); }

jsl::Artifact read_artifact(const Xml& xml) {
  return is_present(xml) ? jsl::Artifact{text_in(xml, "ref"), properties_in(xml)} : jsl::Artifact{};
}

std::vector<jsl::Artifact> listeners_in(const Xml& holder) {
  std::vector<jsl::Artifact> listeners;
  std::ranges::transform(child_of(holder, "listeners").children, std::back_inserter(listeners),
                         read_artifact);
  return listeners;
}

jsl::ErrorClasses read_classes(const Xml& list) {
  jsl::ErrorClasses classes;
  for (const Xml& entry : list.children)
    (entry.name == "include" ? classes.include : classes.exclude).push_back(text_in(entry, "class"));
  return classes;
}

jsl::Chunk read_chunk(const Xml& chunk) {
  return {.reader = read_artifact(child_of(chunk, "reader")),
          .processor = read_artifact(child_of(chunk, "processor")),
          .writer = read_artifact(child_of(chunk, "writer")),
          .item_count = text_in(chunk, "item-count"),
          .time_limit = text_in(chunk, "time-limit"),
          .checkpoint_policy = text_in(chunk, "checkpoint-policy"),
          .checkpoint_algorithm = read_artifact(child_of(chunk, "checkpoint-algorithm")),
          .skip_limit = text_in(chunk, "skip-limit"),
          .retry_limit = text_in(chunk, "retry-limit"),
          .skippable = read_classes(child_of(chunk, "skippable-exception-classes")),
          .retryable = read_classes(child_of(chunk, "retryable-exception-classes")),
          .no_rollback = read_classes(child_of(chunk, "no-rollback-exception-classes"))};
}

jsl::Partition read_partition(const Xml& xml) {
  const Xml& plan = child_of(xml, "plan");
  jsl::Partition partition{.partitions = text_in(plan, "partitions"),
                           .threads = text_in(plan, "threads"),
                           .mapper = read_artifact(child_of(xml, "mapper")),
                           .collector = read_artifact(child_of(xml, "collector")),
                           .analyzer = read_artifact(child_of(xml, "analyzer")),
                           .reducer = read_artifact(child_of(xml, "reducer"))};
  for (const Xml& list : plan.children)
    partition.properties.push_back({text_in(list, "partition"), read_list(list)});
  return partition;
}

jsl::Element read_element(const Xml& xml, jsl::Element::Kind kind, std::optional<std::size_t> parent) {
  jsl::Element element{
      .kind = kind, .id = text_in(xml, "id"), .parent = parent, .next = text_in(xml, "next")};
  for (const Xml& child : xml.children) {
    const auto way = kind_of<jsl::Transition::Kind>(child);
    if (!way) continue;
    element.transitions.push_back({*way, text_in(child, "on"),
                                   text_in(child, *way == jsl::Transition::Kind::next ? "to" : "restart"),
                                   text_in(child, "exit-status")});
  }
  if (kind == jsl::Element::Kind::decision) element.artifact = read_artifact(xml);
  if (kind != jsl::Element::Kind::step) return element;
  element.artifact = read_artifact(child_of(xml, "batchlet"));
  element.properties = properties_in(xml);
  element.listeners = listeners_in(xml);
  if (const Xml& chunk = child_of(xml, "chunk"); is_present(chunk)) element.chunk = read_chunk(chunk);
  if (const Xml& partition = child_of(xml, "partition"); is_present(partition))
    element.partition = read_partition(partition);
  element.start_limit = text_in(xml, "start-limit");
  element.allow_start_if_complete = text_in(xml, "allow-start-if-complete");
  return element;
}

void add_elements(const Xml& holder, std::optional<std::size_t> parent, std::vector<jsl::Element>& elements) {
  for (const Xml& child : holder.children) {
    const auto kind = kind_of<jsl::Element::Kind>(child);
    if (!kind) continue;
    at_line(child.line, [&] { limits::job_elements.check(elements.size() + 1, "the job"); });
    elements.push_back(read_element(child, *kind, parent));
    add_elements(child, elements.size() - 1, elements);
  }
}

}  // namespace

jsl::Document read_jsl(std::string_view bytes) {
  const Xml root = parse_xml(bytes);
  check_jsl_schema(root);
  jsl::Document document{text_in(root, "id"), text_in(root, "restartable"), properties_in(root),
                         listeners_in(root)};
  add_elements(root, std::nullopt, document.elements);
  return document;
}

}  // namespace weir::config
