#include "core/job/outline.hpp"

#include <weir/error.hpp>

namespace weir::job {
namespace {

template <class Kind>
Kind kind_up_to(Kind last, std::uint32_t stored) {
  if (stored > static_cast<std::uint32_t>(last))
    throw DecodeError{"a stored job has a part of an unknown kind"};
  return static_cast<Kind>(stored);
}

}  // namespace

messages::JobOutline outline_of(const jsl::Document& document) {
  messages::JobOutline outline;
  outline.set_id(document.id.value);
  for (const jsl::Element& element : document.elements) {
    messages::JobOutline::Element& added = *outline.add_elements();
    added.set_kind(static_cast<std::uint32_t>(element.kind));
    added.set_id(element.id.value);
    if (element.parent) added.set_parent(static_cast<std::uint32_t>(*element.parent));
    added.set_next(element.next.value);
    for (const jsl::Transition& transition : element.transitions) {
      messages::JobOutline::Transition& way = *added.add_transitions();
      way.set_kind(static_cast<std::uint32_t>(transition.kind));
      way.set_on(transition.on.value);
      way.set_target(transition.target.value);
      way.set_exit_status(transition.exit_status.value);
    }
  }
  return outline;
}

jsl::Document document_of(const messages::JobOutline& outline) {
  jsl::Document document{.id = outline.id()};
  for (const messages::JobOutline::Element& stored : outline.elements()) {
    jsl::Element element{.kind = kind_up_to(jsl::Element::Kind::decision, stored.kind()),
                         .id = stored.id(),
                         .next = stored.next()};
    if (stored.has_parent()) element.parent = stored.parent();
    if (element.parent >= document.elements.size()) throw DecodeError{"a stored job's element has no parent"};
    for (const messages::JobOutline::Transition& way : stored.transitions()) {
      element.transitions.push_back(
          {kind_up_to(jsl::Transition::Kind::stop, way.kind()), way.on(), way.target(), way.exit_status()});
    }
    document.elements.push_back(std::move(element));
  }
  return document;
}

}  // namespace weir::job
