#include "core/job/substitution.hpp"

#include <algorithm>
#include <ranges>

#include <weir/limits.hpp>

#include "core/job/fault.hpp"

namespace weir::job {

/// Walks one part of a document, and knows the properties that are in sight at each point.
class Substitution::Pass {
 public:
  Pass(const Substitution& sources, std::size_t& inserted)
      : sources_{sources}, scopes_{&sources.job_properties_}, inserted_{inserted} {}

  /// Null leaves the plan open.
  void use_plan(const Params* plan) { plan_ = plan; }

  void operator()(jsl::Text& text) {
    if (!text.value.contains("#{")) return;
    Reading reading{text, text.value};
    std::string value = expand(reading, 0);
    text.value = std::move(value);
    text.origin = reading.open ? jsl::Text::Origin::open : jsl::Text::Origin::substituted;
  }

  /// Does a list whose entries stay in sight, in `scope`.
  void enter(jsl::Properties& properties, Scope& scope) {
    scopes_.push_back(&scope);
    for (auto& [name, value] : properties) {
      all(name, value);
      if (name.value.starts_with("jakarta.batch"))
        blame(name, "the property name {} is reserved", in_quotes(name.value));
      scope.insert_or_assign(name.value, value);
    }
  }

  void operator()(jsl::Properties& properties) {
    Scope own;
    enter(properties, own);
    scopes_.pop_back();
  }

  void operator()(jsl::Artifact& artifact) { all(artifact.ref, artifact.properties); }
  void operator()(jsl::Transition& transition) {
    all(transition.on, transition.target, transition.exit_status);
  }
  void operator()(jsl::ErrorClasses& classes) { all(classes.include, classes.exclude); }
  void operator()(jsl::PartitionProperties& plan) { all(plan.partition, plan.properties); }

  void operator()(jsl::Chunk& chunk) {
    all(chunk.reader, chunk.processor, chunk.writer, chunk.item_count, chunk.time_limit,
        chunk.checkpoint_policy, chunk.checkpoint_algorithm, chunk.skip_limit, chunk.retry_limit,
        chunk.skippable, chunk.retryable, chunk.no_rollback);
  }

  template <class Part>
  void operator()(std::vector<Part>& parts) {
    for (Part& part : parts) (*this)(part);
  }

  void all(auto&... parts) { ((*this)(parts), ...); }

 private:
  struct Reading {
    const jsl::Text& text;
    std::string_view rest;
    bool open = false;

    bool take(std::string_view prefix) {
      if (!rest.starts_with(prefix)) return false;
      rest.remove_prefix(prefix.size());
      return true;
    }

    std::string_view take_through(std::string_view end) {
      const std::size_t size = rest.find(end);
      if (size == std::string_view::npos)
        blame(text, "{} has an expression that is not of the form #{{source['name']}}",
              in_quotes(text.value));
      return std::exchange(rest, rest.substr(size + end.size())).substr(0, size);
    }
  };

  /// Reads to the end or, within a default, through its semicolon.
  std::string expand(Reading& reading, std::size_t depth) {
    limits::file_depth.check(depth, "a chain of defaults");
    std::string value;
    while (depth == 0 || !reading.take(";")) {
      if (reading.take("#{")) {
        value += expression(reading, depth);
      } else if (!reading.rest.empty()) {
        value += reading.rest.front();
        reading.rest.remove_prefix(1);
      } else if (depth == 0) {
        break;
      } else {
        blame(reading.text, R"(the default after "?:" in {} must end with ";")",
              in_quotes(reading.text.value));
      }
    }
    return value;
  }

  std::string expression(Reading& reading, std::size_t depth) {
    const std::string_view source = reading.take_through("['");
    std::string value = look_up(reading, source, reading.take_through("']}"));
    limits::substituted_size.check(inserted_ += value.size(), "the text that is substituted");
    if (!reading.take("?:")) return value;
    std::string fallback = expand(reading, depth + 1);
    return value.empty() ? fallback : value;
  }

  std::string look_up(Reading& reading, std::string_view source, std::string_view name) const {
    if (name.contains('\''))
      blame(reading.text, "{} has an expression that is not closed by ']}}", in_quotes(reading.text.value));
    const auto from = [&](const Params* values) {
      reading.open = reading.open || values == nullptr;
      return values != nullptr && values->contains(name) ? values->find(name)->second : std::string{};
    };
    if (source == "jobParameters") return from(sources_.parameters_);
    if (source == "systemProperties") return from(sources_.system_properties_);
    if (source == "partitionPlan") return from(plan_);
    if (source != "jobProperties") {
      blame(reading.text, "{} is not one of jobParameters, jobProperties, systemProperties and partitionPlan",
            in_quotes(source));
    }
    for (const Scope* const scope : scopes_ | std::views::reverse) {
      const auto found = scope->find(name);
      if (found == scope->end()) continue;
      reading.open = reading.open || found->second.open();
      return found->second.value;
    }
    return {};
  }

  const Substitution& sources_;
  const Params no_plan_;
  const Params* plan_ = &no_plan_;
  /// The outermost first.
  std::vector<const Scope*> scopes_;
  std::size_t& inserted_;
};

void Substitution::apply(jsl::Document& job) {
  Pass pass{*this, inserted_};
  pass(job.restartable);
  pass.enter(job.properties, job_properties_);
  pass(job.listeners);
}

void Substitution::apply(jsl::Element& element, const Params* plan) const {
  std::size_t for_partition = 0;
  Pass pass{*this, plan != nullptr ? for_partition : inserted_};
  pass.all(element.next, element.start_limit, element.allow_start_if_complete);

  // What runs on the step's own thread sees no plan, so the step's properties are read once without it.
  jsl::Properties for_body = element.partition ? element.properties : jsl::Properties{};
  Scope scope;
  pass.enter(element.properties, scope);
  if (plan == nullptr) pass(element.listeners);
  if (element.kind == jsl::Element::Kind::decision) {
    pass(element.artifact.ref);
    pass.enter(element.artifact.properties, scope);
    return pass(element.transitions);
  }
  pass(element.transitions);

  Scope body_scope;
  if (auto& partition = element.partition) {
    pass.all(partition->partitions, partition->threads, partition->properties, partition->mapper,
             partition->analyzer, partition->reducer);
    scope.clear();
    pass.use_plan(plan);
    pass.enter(for_body, body_scope);
    pass(partition->collector);
    if (plan != nullptr) {
      pass(element.listeners);
      element.properties = std::move(for_body);
    }
  }
  pass(element.artifact);
  if (element.chunk) pass(*element.chunk);
}

Params values_of(const jsl::Properties& properties) {
  Params values;
  for (const auto& [name, value] : properties) values.insert_or_assign(name.value, value.value);
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  return values;
}

}  // namespace weir::job
