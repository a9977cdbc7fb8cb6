#pragma once

#include <any>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/error.hpp>
#include <weir/job_status.hpp>

namespace weir {

namespace detail {

/// What is the same throughout one execution.
struct JobFacts {
  std::string job = {};
  std::string run_id = {};
  std::uint64_t instance_id = 0;
  std::uint64_t execution_id = 0;
  Params params = {};
  Params properties = {};
};

/// The job as the top level, one flow of a split, or one partition sees it.
struct JobScope {
  std::shared_ptr<const JobFacts> facts;
  std::stop_token stop;
  std::stop_token abandon;
  /// The step or decision, or empty.
  std::string element = {};
  std::shared_ptr<std::any> transient = std::make_shared<std::any>();
  BatchStatus status = BatchStatus::started;
  std::string exit_status = {};
  std::stop_token interrupt = {};
  bool resumed = false;
};

/// A step, or one of its partitions.
struct StepScope {
  std::shared_ptr<JobScope> job;
  std::uint64_t id = 0;
  Params properties = {};
  std::optional<std::size_t> partition = {};
  BatchStatus status = BatchStatus::started;
  std::string exit_status = {};
  StepMetrics metrics = {};
  std::optional<Failure> error = {};
  std::any transient = {};
  std::optional<std::string> persistent = {};
};

std::optional<bool> parse_truth(std::string_view text);

}  // namespace detail

/// What every artifact is given. A context is a copyable handle, for use during the call that it is passed
/// to, and by one thread at a time.
class ArtifactContext {
 public:
  /// The artifact's own. One that is empty is left out, here as in every list of properties.
  const Params& properties() const { return *properties_; }
  /// Throws NotFound if it is absent.
  const std::string& property(std::string_view name) const;
  /// As a string, bool or number. Throws InvalidArgument if it is there and is not one.
  template <class T = std::string>
  std::optional<T> find_property(std::string_view name) const {
    const auto found = properties_->find(name);
    if (found == properties_->end()) return std::nullopt;
    const std::string& text = found->second;
    if constexpr (std::is_same_v<T, bool>) {
      if (const auto truth = detail::parse_truth(text)) return truth;
      refuse_property(name, "true or false");
    } else if constexpr (std::is_arithmetic_v<T>) {
      T number{};
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error == std::errc{} && end == text.data() + text.size()) return number;
      refuse_property(name, std::is_integral_v<T> ? "a whole number in range" : "a number");
    } else {
      return T{text};
    }
  }

  /// Raised by an operator's stop, and by a shutdown, after which what the artifact returns is discarded.
  /// Throwing Stopped is then no failure.
  std::stop_token stop_token() const { return job_->stop; }
  bool stop_requested() const { return job_->stop.stop_requested(); }
  /// For cleaning up, which should outlast an operator's stop. Raised by a shutdown, a lost lease or
  /// `terminate`.
  std::stop_token interrupt_token() const { return job_->interrupt; }
  /// Raised when the run is terminated, or this process gives up waiting: the time to use force.
  std::stop_token abandon_token() const { return job_->abandon; }

 protected:
  ArtifactContext(std::shared_ptr<detail::JobScope> job, std::shared_ptr<const Params> properties)
      : job_{std::move(job)}, properties_{std::move(properties)} {}

  BatchStatus shown(BatchStatus status) const {
    return status == BatchStatus::started && stop_requested() ? BatchStatus::stopping : status;
  }

  std::shared_ptr<detail::JobScope> job_;
  std::shared_ptr<const Params> properties_;

 private:
  [[noreturn]] void refuse_property(std::string_view name, std::string_view expected) const;
};

/// Each flow of a split, and each partition, has its own exit status and transient value, which do not reach
/// the job's.
class JobContext : public ArtifactContext {
 public:
  JobContext(std::shared_ptr<detail::JobScope> job, std::shared_ptr<const Params> properties)
      : ArtifactContext{std::move(job), std::move(properties)} {}

  const std::string& job_name() const { return job_->facts->job; }
  const std::string& run_id() const { return job_->facts->run_id; }
  std::uint64_t instance_id() const { return job_->facts->instance_id; }
  std::uint64_t execution_id() const { return job_->facts->execution_id; }
  /// The id of the step or decision that is running. Empty in a job's listener.
  const std::string& element() const { return job_->element; }
  const Params& params() const { return job_->facts->params; }
  const Params& job_properties() const { return job_->facts->properties; }

  /// In `after_job`, the end that the job is coming to.
  BatchStatus batch_status() const { return shown(job_->status); }
  /// Empty while it is unset.
  const std::string& exit_status() const { return job_->exit_status; }
  void set_exit_status(std::string status) const;
  /// Shared by consecutive steps and deciders. It is never saved, so a crash empties it.
  std::any& transient() const { return *job_->transient; }
};

class StepContext : public ArtifactContext {
 public:
  StepContext(std::shared_ptr<detail::StepScope> step, std::shared_ptr<const Params> properties)
      : ArtifactContext{step->job, std::move(properties)}, step_{std::move(step)} {}

  JobContext job() const { return {job_, properties_}; }
  const std::string& step_name() const { return job_->element; }
  std::uint64_t step_execution_id() const { return step_->id; }
  const Params& step_properties() const { return step_->properties; }
  /// From 0. Nothing outside a partition.
  std::optional<std::size_t> partition() const { return step_->partition; }
  /// Whether a crash, a shutdown or a lost lease cut this step execution off before.
  bool resumed() const { return job_->resumed; }
  /// The same in every attempt at this step or partition in this instance, and in no other.
  std::string idempotency_key() const;

  /// In `after_step`, the end that the step is coming to.
  BatchStatus batch_status() const { return shown(step_->status); }
  /// Empty while it is unset.
  const std::string& exit_status() const { return step_->exit_status; }
  /// It beats what a batchlet returns.
  void set_exit_status(std::string status) const;
  const StepMetrics& metrics() const { return step_->metrics; }
  /// The latest, even if it was skipped or retried.
  const std::optional<Failure>& error() const { return step_->error; }

  std::any& transient() const { return step_->transient; }
  /// It is saved with each checkpoint and when the step ends, and the step's next attempt starts with it.
  const std::optional<std::string>& persistent_data() const { return step_->persistent; }
  void set_persistent_data(std::optional<std::string> bytes) const;

 private:
  std::shared_ptr<detail::StepScope> step_;
};

}  // namespace weir
