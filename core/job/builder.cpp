// Job and JobElement, but for what needs commands or files.

#include <algorithm>

#include <weir/job.hpp>

#include "core/job/job_plan.hpp"

namespace weir {

using Kind = jsl::Element::Kind;

std::string_view jsl::to_string(Element::Kind kind) {
  constexpr std::string_view names[] = {"step", "flow", "split", "decision"};
  return names[static_cast<int>(kind)];
}

std::string_view jsl::to_string(Transition::Kind kind) {
  constexpr std::string_view names[] = {"next", "end", "fail", "stop"};
  return names[static_cast<int>(kind)];
}

JobElement::JobElement(std::shared_ptr<detail::JobDefinition> job, Kind kind, std::string id,
                       std::optional<std::size_t> parent)
    : job_{std::move(job)}, index_{job_->document.elements.size()} {
  job_->document.elements.push_back({.kind = kind, .id = std::move(id), .parent = parent});
}

template <class Value>
JobElement JobElement::set(Value jsl::Element::* member, Value value) const {
  job_->document.elements[index_].*member = std::move(value);
  return *this;
}

template <class Value>
JobElement JobElement::add(std::vector<Value> jsl::Element::* member, Value value) const {
  (job_->document.elements[index_].*member).push_back(std::move(value));
  return *this;
}

JobElement JobElement::step(std::string id) const { return {job_, Kind::step, std::move(id), index_}; }
JobElement JobElement::flow(std::string id) const { return {job_, Kind::flow, std::move(id), index_}; }
JobElement JobElement::split(std::string id) const { return {job_, Kind::split, std::move(id), index_}; }
JobElement JobElement::decision(std::string id, jsl::Artifact decider) const {
  return JobElement{job_, Kind::decision, std::move(id), index_}.set(&jsl::Element::artifact,
                                                                     std::move(decider));
}

JobElement JobElement::property(jsl::Text name, jsl::Text value) const {
  jsl::Element& element = job_->document.elements[index_];
  (element.kind == Kind::decision ? element.artifact.properties : element.properties)
      .push_back({std::move(name), std::move(value)});
  return *this;
}
JobElement JobElement::listener(jsl::Artifact listener) const {
  return add(&jsl::Element::listeners, std::move(listener));
}
JobElement JobElement::batchlet(jsl::Text ref, jsl::Properties properties) const {
  return set(&jsl::Element::artifact, {std::move(ref), std::move(properties)});
}
JobElement JobElement::chunk(jsl::Chunk chunk) const { return set(&jsl::Element::chunk, {std::move(chunk)}); }
JobElement JobElement::partition(jsl::Partition partition) const {
  return set(&jsl::Element::partition, {std::move(partition)});
}
JobElement JobElement::start_limit(jsl::Text limit) const {
  return set(&jsl::Element::start_limit, std::move(limit));
}
JobElement JobElement::allow_start_if_complete(jsl::Text allowed) const {
  return set(&jsl::Element::allow_start_if_complete, std::move(allowed));
}
JobElement JobElement::next(jsl::Text id) const { return set(&jsl::Element::next, std::move(id)); }

JobElement JobElement::next_on(jsl::Text pattern, jsl::Text id) const {
  return add(&jsl::Element::transitions, {jsl::Transition::Kind::next, std::move(pattern), std::move(id)});
}
JobElement JobElement::end_on(jsl::Text pattern, jsl::Text exit_status) const {
  return add(&jsl::Element::transitions,
             {jsl::Transition::Kind::end, std::move(pattern), {}, std::move(exit_status)});
}
JobElement JobElement::fail_on(jsl::Text pattern, jsl::Text exit_status) const {
  return add(&jsl::Element::transitions,
             {jsl::Transition::Kind::fail, std::move(pattern), {}, std::move(exit_status)});
}
JobElement JobElement::stop_on(jsl::Text pattern, jsl::Text exit_status, jsl::Text restart) const {
  return add(&jsl::Element::transitions,
             {jsl::Transition::Kind::stop, std::move(pattern), std::move(restart), std::move(exit_status)});
}

JobElement Job::step(std::string id) { return {definition_, Kind::step, std::move(id), std::nullopt}; }
JobElement Job::flow(std::string id) { return {definition_, Kind::flow, std::move(id), std::nullopt}; }
JobElement Job::split(std::string id) { return {definition_, Kind::split, std::move(id), std::nullopt}; }
JobElement Job::decision(std::string id, jsl::Artifact decider) {
  const JobElement decision{definition_, Kind::decision, std::move(id), std::nullopt};
  definition_->document.elements.back().artifact = std::move(decider);
  return decision;
}

Job& Job::property(jsl::Text name, jsl::Text value) {
  definition_->document.properties.push_back({std::move(name), std::move(value)});
  return *this;
}

Job& Job::listener(jsl::Artifact listener) {
  definition_->document.listeners.push_back(std::move(listener));
  return *this;
}

Job& Job::restartable(jsl::Text allowed) {
  definition_->document.restartable = std::move(allowed);
  return *this;
}

Job& Job::add(detail::ArtifactMaker maker) {
  definition_->artifacts.push_back(std::move(maker));
  return *this;
}

Job& Job::system_property(std::string name, std::string value) {
  definition_->system_properties.insert_or_assign(std::move(name), std::move(value));
  return *this;
}

Job& Job::listen(Listener listener) {
  definition_->listeners.push_back(std::move(listener));
  return *this;
}

std::vector<std::string> Job::check(std::optional<Params> params) const {
  const job::JobPlan plan{definition_, std::move(params)};
  plan.check_artifacts(job::Missing::allowed);
  return plan.warnings();
}

void Job::check_complete(std::optional<Params> params) const {
  job::JobPlan{definition_, std::move(params)}.check_artifacts();
}

}  // namespace weir
