#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/records.hpp"

namespace weir::job {

/// What one commit changes of an instance.
struct InstanceUpdate {
  RunUpdate run = {};
  /// Nothing if the run did not exist.
  std::optional<State> state_before = {};
  std::vector<messages::JobExecution> executions = {};
  /// The id of one that is new, and must be no other's.
  std::optional<std::uint64_t> added = {};
};

/// A job's run and its executions, without their steps, and the changes that they allow. Clients and owners
/// alike make them here, and commit them if the run's header is still as it was read.
class Instance {
 public:
  Instance(std::string id, std::optional<messages::RunHeader> header,
           std::vector<messages::JobExecution> executions);

  const std::string& id() const { return id_; }
  bool exists() const { return stored_state_.has_value(); }
  const messages::RunHeader& header() const { return header_; }
  /// A nested run may have had several instances, which follow one another here.
  const std::vector<messages::JobExecution>& executions() const { return executions_; }
  const messages::JobExecution& latest() const { return executions_.back(); }
  bool is_running() const { return !executions_.empty() && !has_ended(batch_status(latest().status())); }

  /// Throws NotFound unless the run is known to be a job's.
  void check_is_job() const;
  /// Throws NotFound or RestartRefused.
  void check_restart(std::optional<std::uint64_t> execution) const;

  /// `fingerprint` tells a nested run whether its instance still counts.
  void identify(const std::string& job, const std::string& parent, const std::string& fingerprint);
  /// Takes the text of a TraceContext. Without one, it keeps the trace that it has.
  void trace_as(std::string_view trace);
  /// These two add an execution that is STARTING.
  void start(std::uint64_t execution, const Params& parameters, Time now);
  void restart(std::uint64_t execution, const Params& parameters, Time now);
  /// An owner has taken the latest up, for the first time or again.
  void take_up(bool restartable, Time now);
  void end(const messages::JobCursor::Ending& ending, const std::string& exit_status, Time now);
  /// Throws NotFound or WrongState.
  void abandon(std::optional<std::uint64_t> execution, Time now);
  void note(std::string event, Time now, std::string detail = {});

  InstanceUpdate take_update();

 private:
  std::size_t index_of(std::optional<std::uint64_t> execution) const;
  messages::JobExecution& change(std::size_t index);
  messages::JobExecution& change_latest() { return change(executions_.size() - 1); }

  std::string id_;
  std::optional<State> stored_state_;
  messages::RunHeader header_;
  std::vector<messages::JobExecution> executions_;
  std::set<std::size_t> changed_;
  InstanceUpdate update_;
};

}  // namespace weir::job
