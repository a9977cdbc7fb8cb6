#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/codec.hpp>
#include <weir/failure.hpp>
#include <weir/status.hpp>
#include <weir/time.hpp>

namespace weir {

template <class In, class Out>
class Flow;
class Job;
class Pipeline;
struct Plan;

namespace detail {
class Worker;
}

/// What a handler can know and do, if it takes one as its first parameter. It is a handle on one worker:
/// copies may be used from any thread, and have no effect on the run once the worker has ended.
class TaskContext {
 public:
  explicit TaskContext(std::shared_ptr<detail::Worker> worker) : worker_{std::move(worker)} {}

  const std::string& run_id() const;
  const TaskId& task() const;
  /// From 1. On a per-item task it counts the calls for the current item.
  int attempt() const;
  int worker() const;
  const Params& params() const;
  /// Throws NotFound if the run has no such param.
  const std::string& param(std::string_view name) const;
  /// The same in every attempt of this task in this run, across crashes. For a key per item, add the item's
  /// own.
  std::string idempotency_key() const;
  /// For a `finally` task, how the other tasks ended: completed, failed or cancelled.
  State outcome() const;

  /// Raised when the worker is to stop, or the current item has timed out. A handler that returns after
  /// that is not taken to have finished.
  std::stop_token stop_token() const;
  bool stop_requested() const { return stop_reason() != StopReason::none; }
  StopReason stop_reason() const;
  /// Raised, after the stop token, when Weir gives up waiting for the worker: the time to use force.
  std::stop_token abandon_token() const;
  /// Waits on the Runtime's clock. Throws Stopped as soon as the stop token is raised.
  void sleep_for(Duration duration) const;

  /// Says that the task wants no more input, as `Source::close` does. A per-item handler is not called again.
  void close_input() const;

  /// Adds to one of the task's custom metrics.
  void count(std::string_view metric, std::uint64_t amount = 1) const;

  /// Has `action` called once every task of this region has completed, before that is recorded. If the
  /// region starts over, it is dropped. If it throws, the region's last task fails. The token is that
  /// task's.
  void on_region_completed(std::function<void(std::stop_token)> action) const;
  /// Says that the region has used up something that it could not have again. A failure in it is then final,
  /// and gives `reason`.
  void forbid_restart(std::string reason) const;

  /// Runs a flow under an id that begins "<run id>/<task>/", and waits for its end. The start happens once
  /// however often this attempt is cut off, and the flow is cancelled with the task. Some process must host
  /// its type.
  template <class In, class Out>
  Out run_flow(const Flow<In, Out>& flow, const std::type_identity_t<In>& input = {}) const {
    return Codec<Out>::decode(run_flow(flow.name(), Codec<In>::encode(input)));
  }

  /// Runs `child` as the run "<run id>/<task>", and waits for it. It stops when this worker does. A later
  /// attempt resumes it, unless this task has an edge or is `finally`, when it starts afresh.
  /// Throws if it does not complete.
  void run_nested(const Pipeline& child, const Params& params = {}) const;
  /// The same for a job. A later attempt restarts its instance, and stopping this worker stops the job.
  void run_nested(const Job& child, const Params& params = {}) const;

 private:
  friend class Pipeline;
  std::string run_flow(const std::string& type, std::string input) const;
  void run_nested(std::shared_ptr<const Plan> child, const Params& params, const std::string& version) const;

  std::shared_ptr<detail::Worker> worker_;
};

}  // namespace weir
