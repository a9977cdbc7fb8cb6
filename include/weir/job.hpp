#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/detail/job_definition.hpp>
#include <weir/job_instance.hpp>
#include <weir/pipeline_file.hpp>

namespace weir {

/// A job was refused. For one from a file, the message has the form "FILE:LINE: cause".
struct InvalidJob : FileError {
  using FileError::FileError;
};

/// A step, flow, split or decision that is being declared. Each method stands for the attribute or child of
/// that name in JSL, and one that its kind cannot have makes the job invalid.
class JobElement {
 public:
  JobElement(std::shared_ptr<detail::JobDefinition> job, jsl::Element::Kind kind, std::string id,
             std::optional<std::size_t> parent);

  // Children. A flow begins at its first.

  JobElement step(std::string id) const;
  JobElement flow(std::string id) const;
  JobElement split(std::string id) const;
  JobElement decision(std::string id, jsl::Artifact decider) const;

  JobElement property(jsl::Text name, jsl::Text value) const;
  JobElement listener(jsl::Artifact listener) const;
  JobElement batchlet(jsl::Text ref, jsl::Properties properties = {}) const;
  JobElement chunk(jsl::Chunk chunk) const;
  JobElement partition(jsl::Partition partition) const;
  JobElement start_limit(jsl::Text limit) const;
  JobElement allow_start_if_complete(jsl::Text allowed = true) const;

  /// Where to go if no transition matches, unless a step failed.
  JobElement next(jsl::Text id) const;

  // Transitions. The first whose pattern matches the exit status acts.

  JobElement next_on(jsl::Text pattern, jsl::Text id) const;
  JobElement end_on(jsl::Text pattern, jsl::Text exit_status = {}) const;
  JobElement fail_on(jsl::Text pattern, jsl::Text exit_status = {}) const;
  JobElement stop_on(jsl::Text pattern, jsl::Text exit_status = {}, jsl::Text restart = {}) const;

 private:
  template <class Value>
  JobElement set(Value jsl::Element::* member, Value value) const;
  template <class Value>
  JobElement add(std::vector<Value> jsl::Element::* member, Value value) const;

  std::shared_ptr<detail::JobDefinition> job_;
  std::size_t index_;
};

/// A batch job: a document of steps, flows, splits and decisions, and the artifacts that its refs name.
/// Copies share one declaration, of which `run` and `host` take a frozen copy.
///
/// Every job has the artifacts "weir.command", "weir.lineReader" and "weir.lineWriter".
class Job {
 public:
  explicit Job(std::string name);
  explicit Job(detail::JobDefinition definition);
  /// Reads a JSL file, and checks all that depends on no parameter or artifact. `artifacts` may name a YAML
  /// map from refs to commands, which write to `streams`. Throws FileError.
  static Job from_file(const std::string& path, const std::string& artifacts = {},
                       const StandardStreams& streams = {});

  // The document. The job begins at its first element.

  JobElement step(std::string id);
  JobElement flow(std::string id);
  JobElement split(std::string id);
  JobElement decision(std::string id, jsl::Artifact decider);
  Job& property(jsl::Text name, jsl::Text value);
  Job& listener(jsl::Artifact listener);
  Job& restartable(jsl::Text allowed);

  // Artifacts. A ref may be a pattern with `*` and `?`, and the first that matches and plays the role is
  // used. Giving the same ref and role again replaces the artifact.

  /// Each occurrence gets a `T` of its own, made from copies of the arguments.
  template <class T, class... Arguments>
  Job& artifact(std::string ref, Arguments... arguments) {
    return add(detail::maker_of<T>(std::move(ref), std::move(arguments)...));
  }

  // Artifacts that are one function. It is called concurrently, through const.

  /// It takes `(StepContext&)`, and may return an exit status.
  template <class F>
  Job& batchlet(std::string ref, F function) {
    return artifact<detail::FunctionBatchlet<F>>(std::move(ref), share(std::move(function)));
  }
  /// It takes `(JobContext&, std::span<const StepExecution>)`, and returns text.
  template <class F>
  Job& decider(std::string ref, F function) {
    return artifact<detail::FunctionDecider<F>>(std::move(ref), share(std::move(function)));
  }
  /// It takes `(StepContext&, const In&)`, and returns an item, or an optional one to filter.
  template <class In, class F>
  Job& processor(std::string ref, F function) {
    return artifact<detail::FunctionProcessor<In, F>>(std::move(ref), share(std::move(function)));
  }
  /// It takes `(StepContext&, std::span<const T>)`.
  template <class T, class F>
  Job& writer(std::string ref, F function) {
    return artifact<detail::FunctionWriter<T, F>>(std::move(ref), share(std::move(function)));
  }
  /// It takes `(StepContext&)`, and returns a PartitionPlan.
  template <class F>
  Job& mapper(std::string ref, F function) {
    return artifact<detail::FunctionMapper<F>>(std::move(ref), share(std::move(function)));
  }

  Job& add(detail::ArtifactMaker maker);

  /// A value for `#{systemProperties['name']}`.
  Job& system_property(std::string name, std::string value);
  /// Hears of each run of the job, whose steps are announced as tasks.
  Job& listen(Listener listener);

  /// Checks the document, and the artifacts that the job has so far. Without parameters, what depends on them
  /// is left out. It gives a warning for a loop that is possible but not certain. Throws InvalidJob.
  std::vector<std::string> check(std::optional<Params> params = {}) const;
  /// As `check`, and no ref may lack its artifact.
  void check_complete(std::optional<Params> params = {}) const;

  const std::string& name() const { return definition_->document.id.value; }
  const jsl::Document& document() const { return definition_->document; }
  const detail::JobDefinition& definition() const { return *definition_; }

 private:
  template <class F>
  static std::shared_ptr<const F> share(F function) {
    return std::make_shared<const F>(std::move(function));
  }

  std::shared_ptr<detail::JobDefinition> definition_;
};

/// Flows and splits are drawn as boxes around their children. These throw InvalidJob.
std::string to_mermaid(const Job& job);
std::string to_dot(const Job& job);

}  // namespace weir
