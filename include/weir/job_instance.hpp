#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/future.hpp>
#include <weir/job_status.hpp>
#include <weir/jsl.hpp>

namespace weir {

struct Services;

struct RestartRefused : WrongState {
  enum class Reason {
    already_complete,
    not_the_latest,
    /// It is running or abandoned, or its job forbids restarts.
    not_restartable,
  };

  RestartRefused(const std::string& message, Reason why) : WrongState{message}, reason{why} {}
  Reason reason;
};

/// An instance of a job, by the id of its run. It needs only the store, so its calls are acknowledged whether
/// or not a host is up. Safe to copy and to use from any thread.
///
/// A future fails with NotFound if the id, or an execution's, is not known, or is not a job's.
class JobInstance {
 public:
  /// `settled` is set when calls may go to the store. Throws InvalidArgument for an empty or overlong id.
  JobInstance(std::shared_ptr<Services> services, std::string id, Future<void> settled);

  const std::string& id() const { return id_; }

  // These two give the new execution's id once it is stored. It goes to whichever process hosts the job.

  /// Fails with Conflict if the id is in use.
  Future<std::uint64_t> start(std::string job, const Params& params = {}) const;
  /// The new execution has only these parameters. If `execution` is given, it must be the latest. Fails with
  /// RestartRefused.
  Future<std::uint64_t> restart(const Params& params = {}, std::optional<std::uint64_t> execution = {}) const;

  /// Asks the running execution to stop, and answers once the request is stored. Fails with WrongState if
  /// none is running.
  Future<void> stop() const;
  /// Marks an execution, by default the latest, never to be restarted. Fails with WrongState if it is
  /// running.
  Future<void> abandon(std::optional<std::uint64_t> execution = {}) const;
  /// Deletes the instance and all its executions, and frees the id. Fails with WrongState if one is running.
  Future<void> remove() const;

  Future<JobExecution> latest() const;
  /// Oldest first.
  Future<std::vector<JobExecution>> executions() const;
  /// The job as a process last took it up, if one has: only its id, and its elements' kinds, ids, parents and
  /// transitions.
  Future<std::optional<jsl::Document>> outline() const;

 private:
  template <class Call>
  auto ask(Call call) const;

  std::shared_ptr<Services> services_;
  std::string id_;
  Future<void> settled_;
};

}  // namespace weir
