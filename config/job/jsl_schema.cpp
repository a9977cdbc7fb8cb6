#include "config/job/jsl_schema.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "config/refusal.hpp"

namespace weir::config {
namespace {

using Names = std::vector<std::string_view>;

/// A place in an element's sequence of children, which any of the names can fill.
struct Slot {
  enum class Count { optional, one, any };
  Names names;
  Count count = Count::optional;
};

struct Shape {
  Names required = {};
  Names optional = {};
  std::vector<Slot> slots = {};
};

const Shape& shape_of(std::string_view element) {
  using enum Slot::Count;
  static const std::map<std::string_view, Shape> shapes = [] {
    const Slot properties{{"properties"}};
    const Slot listeners{{"listeners"}};
    const Slot elements{{"step", "flow", "split", "decision"}, any};
    const Slot transitions{{"next", "end", "fail", "stop"}, any};
    const Shape artifact{{"ref"}, {}, {properties}};
    const Shape classes{{}, {}, {{{"include"}, any}, {{"exclude"}, any}}};
    return std::map<std::string_view, Shape>{
        {"job", {{"id", "version"}, {"restartable"}, {properties, listeners, elements}}},
        {"step",
         {{"id"},
          {"next", "start-limit", "allow-start-if-complete"},
          {properties, listeners, {{"batchlet", "chunk"}}, {{"partition"}}, transitions}}},
        {"flow", {{"id"}, {"next"}, {elements, transitions}}},
        {"split", {{"id"}, {"next"}, {{{"flow"}, any}}}},
        {"decision", {{"id", "ref"}, {}, {properties, transitions}}},
        {"next", {{"on", "to"}}},
        {"end", {{"on"}, {"exit-status"}}},
        {"fail", {{"on"}, {"exit-status"}}},
        {"stop", {{"on"}, {"exit-status", "restart"}}},
        {"properties", {{}, {"partition"}, {{{"property"}, any}}}},
        {"property", {{"name", "value"}}},
        {"listeners", {{}, {}, {{{"listener"}, any}}}},
        {"chunk",
         {{},
          {"checkpoint-policy", "item-count", "time-limit", "skip-limit", "retry-limit"},
          {{{"reader"}, one},
           {{"processor"}},
           {{"writer"}, one},
           {{"checkpoint-algorithm"}},
           {{"skippable-exception-classes"}},
           {{"retryable-exception-classes"}},
           {{"no-rollback-exception-classes"}}}}},
        {"skippable-exception-classes", classes},
        {"retryable-exception-classes", classes},
        {"no-rollback-exception-classes", classes},
        {"include", {{"class"}}},
        {"exclude", {{"class"}}},
        {"partition", {{}, {}, {{{"mapper", "plan"}}, {{"collector"}}, {{"analyzer"}}, {{"reducer"}}}}},
        {"plan", {{}, {"partitions", "threads"}, {{{"properties"}, any}}}},
        {"listener", artifact},
        {"batchlet", artifact},
        {"reader", artifact},
        {"processor", artifact},
        {"writer", artifact},
        {"checkpoint-algorithm", artifact},
        {"mapper", artifact},
        {"collector", artifact},
        {"analyzer", artifact},
        {"reducer", artifact}};
  }();
  return shapes.at(element);
}

void check_attributes(const Xml& element, const Shape& shape) {
  Names valid = shape.required;
  valid.append_range(shape.optional);
  for (const auto& [space, name, value] : element.attributes) {
    if (space == "http://www.w3.org/2001/XMLSchema-instance") continue;
    if (!space.empty())
      refuse(element.line, "the attribute {} of <{}> cannot have a prefix", in_quotes(name), element.name);
    if (!std::ranges::contains(valid, name))
      refuse(element.line, "<{}>: {}", element.name, unknown_name("attribute", name, valid));
  }
  for (const std::string_view name : shape.required) {
    if (element.attribute(name) == nullptr)
      refuse(element.line, "<{}> needs the attribute {}", element.name, name);
  }
}

void check_element(const Xml& element) {
  const Shape& shape = shape_of(element.name);
  check_attributes(element, shape);
  const Xml* previous = nullptr;
  auto reached = shape.slots.begin();
  for (const Xml& child : element.children) {
    if (child.space != element.space)
      refuse(child.line, "<{}> is in the namespace {}, and not in the job's", child.name,
             in_quotes(child.space));
    const auto slot = std::ranges::find_if(
        shape.slots, [&](const Slot& each) { return std::ranges::contains(each.names, child.name); });
    if (slot == shape.slots.end()) {
      Names valid;
      for (const Slot& each : shape.slots) valid.append_range(each.names);
      refuse(child.line, "in <{}>: {}", element.name, unknown_name("element", child.name, valid));
    }
    if (previous != nullptr && slot < reached)
      refuse(child.line, "<{}> must come before <{}>", child.name, previous->name);
    if (previous != nullptr && slot == reached && slot->count != Slot::Count::any)
      refuse(child.line, "<{}> can have only one <{}>", element.name, fmt::join(slot->names, "> or <"));
    reached = slot;
    previous = &child;
    check_element(child);
  }
  for (const Slot& slot : shape.slots) {
    if (slot.count == Slot::Count::one &&
        !std::ranges::contains(element.children, slot.names.front(), &Xml::name))
      refuse(element.line, "<{}> needs a <{}>", element.name, slot.names.front());
  }
}

}  // namespace

void check_jsl_schema(const Xml& root) {
  constexpr std::string_view first = "http://xmlns.jcp.org/xml/ns/javaee";
  constexpr std::string_view second = "https://jakarta.ee/xml/ns/jakartaee";
  if (root.name != "job") refuse(root.line, "the root element must be <job>, not <{}>", root.name);
  if (root.space != first && root.space != second)
    refuse(root.line, R"(<job> needs xmlns="{}" with version="2.0", or xmlns="{}" with version="1.0")",
           second, first);
  check_element(root);
  const std::string_view version = root.space == first ? "1.0" : "2.0";
  if (*root.attribute("version") != version)
    refuse(root.line, "the version that goes with {} is {}, not {}", root.space, version,
           in_quotes(*root.attribute("version")));
}

}  // namespace weir::config
