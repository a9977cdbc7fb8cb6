#include "core/job/catalogue.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include <boost/core/demangle.hpp>

#include "core/job/fault.hpp"
#include "core/job/pattern.hpp"
#include "core/job/settings.hpp"

namespace weir::job {
namespace {

using detail::ArtifactMaker;
using detail::Roles;
using detail::roles_of;

std::string_view role_name(Roles roles) {
  constexpr std::pair<Roles, std::string_view> names[] = {
      {roles_of<Batchlet>, "batchlet"},
      {roles_of<Decider>, "decider"},
      {roles_of<JobListener>, "job listener"},
      {roles_of<detail::AnyReader>, "reader"},
      {roles_of<detail::AnyProcessor>, "processor"},
      {roles_of<detail::AnyWriter>, "writer"},
      {roles_of<CheckpointAlgorithm>, "checkpoint algorithm"},
      {roles_of<PartitionMapper>, "mapper"},
      {roles_of<PartitionCollector>, "collector"},
      {roles_of<PartitionAnalyzer>, "analyzer"},
      {roles_of<PartitionReducer>, "reducer"}};
  for (const auto& [role, name] : names) {
    if (role == roles) return name;
  }
  return "step listener";
}

std::string type_name(const std::type_info& type) {
  return type == typeid(std::string) ? "std::string" : boost::core::demangle(type.name());
}

/// Null if it is absent.
const jsl::Text* property_in(const jsl::Artifact& artifact, const std::string& name) {
  const auto from_last = artifact.properties | std::views::reverse;
  const auto found = std::ranges::find(from_last, jsl::Text{name}, &jsl::Property::name);
  return found == from_last.end() ? nullptr : &found->value;
}

void check_required(const jsl::Artifact& artifact, const ArtifactMaker& maker) {
  if (std::ranges::any_of(artifact.properties, &jsl::Text::open, &jsl::Property::name)) return;
  const jsl::Text* const value = property_in(artifact, maker.required);
  if (value != nullptr && maker.required_is_code && value->origin != jsl::Text::Origin::literal) {
    blame(
        *value,
        R"(the property {} of {} may not contain substitutions; put them in another, and use "$WEIR_PROP_name")",
        maker.required, artifact.ref.value);
  }
  if (value == nullptr || (value->empty() && !value->open()))
    blame(value != nullptr ? *value : artifact.ref, "{} needs a value for its property {}",
          artifact.ref.value, maker.required);
}

}  // namespace

Catalogue::Catalogue(const std::vector<ArtifactMaker>& makers) : makers_{makers} {
  for (std::size_t index = 0; index < makers.size(); ++index) {
    by_pattern_[makers[index].pattern].push_back(index);
    if (makers[index].pattern.find_first_of("*?") != std::string::npos) wild_.push_back(index);
  }
}

const ArtifactMaker& Catalogue::find(const jsl::Artifact& artifact, Roles roles) const {
  if (const ArtifactMaker* const maker = look_up(artifact.ref.value, roles)) return *maker;
  blame(artifact.ref, "there is no artifact for the {} {}", role_name(roles), in_quotes(artifact.ref.value));
}

const ArtifactMaker* Catalogue::look_up(const std::string& ref, Roles roles) const {
  const auto plays = [&](std::size_t index) { return (makers_[index].roles & roles) != 0; };
  std::size_t first = makers_.size();
  if (const auto same = by_pattern_.find(ref); same != by_pattern_.end()) {
    if (const auto exact = std::ranges::find_if(same->second, plays); exact != same->second.end())
      first = *exact;
  }
  for (const std::size_t index : wild_) {
    if (index < first && plays(index) && matches(makers_[index].pattern, ref)) first = index;
  }
  if (first == makers_.size()) return nullptr;
  // A later one with the same pattern has replaced it.
  return &makers_[*std::ranges::find_if(by_pattern_.at(makers_[first].pattern) | std::views::reverse, plays)];
}

std::optional<std::string> Catalogue::output_of(const jsl::Element& step) const {
  if (!step.chunk || step.chunk->writer.ref.open()) return std::nullopt;
  const jsl::Artifact& writer = step.chunk->writer;
  const ArtifactMaker* const maker = look_up(writer.ref.value, roles_of<detail::AnyWriter>);
  if (maker == nullptr || !maker->required_is_output) return std::nullopt;
  const jsl::Text* const path = property_in(writer, maker->required);
  if (path == nullptr || path->open()) return std::nullopt;
  return std::filesystem::path{path->value}.lexically_normal().string();
}

const ArtifactMaker* ArtifactCheck::check(const jsl::Artifact& artifact, Roles roles) const {
  if (!artifact.given || artifact.ref.open()) return nullptr;
  if (artifact.ref.empty()) blame(artifact.ref, "the ref of its {} is empty", role_name(roles));
  if (missing_ == Missing::allowed && catalogue_.look_up(artifact.ref.value, roles) == nullptr)
    return nullptr;
  const ArtifactMaker& maker = catalogue_.find(artifact, roles);
  if (!maker.required.empty()) check_required(artifact, maker);
  return &maker;
}

void ArtifactCheck::operator()(const jsl::Document& job) const {
  for (const jsl::Artifact& listener : job.listeners) check(listener, roles_of<JobListener>);
}

void ArtifactCheck::operator()(const jsl::Element& element) const {
  check(element.artifact, element.kind == jsl::Element::Kind::step ? roles_of<Batchlet> : roles_of<Decider>);
  for (const jsl::Artifact& listener : element.listeners) check(listener, step_listener_roles);
  if (element.chunk) check(*element.chunk);
  if (!element.partition) return;
  check(element.partition->mapper, roles_of<PartitionMapper>);
  check(element.partition->collector, roles_of<PartitionCollector>);
  check(element.partition->analyzer, roles_of<PartitionAnalyzer>);
  check(element.partition->reducer, roles_of<PartitionReducer>);
}

void ArtifactCheck::check(const jsl::Chunk& chunk) const {
  const ArtifactMaker* const reader = check(chunk.reader, roles_of<detail::AnyReader>);
  const ArtifactMaker* const processor = check(chunk.processor, roles_of<detail::AnyProcessor>);
  const ArtifactMaker* const writer = check(chunk.writer, roles_of<detail::AnyWriter>);
  if (settings_of(chunk).custom) check(chunk.checkpoint_algorithm, roles_of<CheckpointAlgorithm>);

  const auto connect = [](const jsl::Artifact& from, const std::type_info& given, const jsl::Artifact& to,
                          const std::type_info& taken) {
    if (given == taken) return;
    blame(to.ref, "{} gives items of type {}, but {} takes {}", in_quotes(from.ref.value), type_name(given),
          in_quotes(to.ref.value), type_name(taken));
  };
  if (reader != nullptr && processor != nullptr)
    connect(chunk.reader, *reader->reads, chunk.processor, *processor->takes);
  if (processor != nullptr && writer != nullptr)
    connect(chunk.processor, *processor->gives, chunk.writer, *writer->writes);
  if (reader != nullptr && writer != nullptr && !chunk.processor.given)
    connect(chunk.reader, *reader->reads, chunk.writer, *writer->writes);
}

}  // namespace weir::job
