#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/pipeline_controller.hpp>

#include "controllers/pipeline/run_protocol.hpp"
#include "core/pipeline/plan.hpp"

namespace weir {

/// Where one task stands.
struct TaskProgress {
  State state = State::ready;
  int attempt = 0;
  /// An attempt has been told to start and has not reported its end.
  bool active = false;
  /// Why it was asked to stop. For a task that is not active, its restart has been called off and the
  /// controller has yet to hear.
  StopReason stopping = StopReason::none;
  std::optional<Time> restart_due = {};
  /// The restart is the task's own, and not only its region's.
  bool restart_counts = false;
  /// Its region's queues still hold every item that the ended attempt did not finish.
  bool restartable_alone = false;
  /// The cause of the last attempt's failure or, while one is being stopped to fail, of that.
  std::optional<Failure> failure = {};
  /// Above 0 while the failure has not been answered with a restart.
  std::uint64_t failure_order = 0;
  bool paused = false;
  /// 0 for the number in the definition.
  int workers = 0;
  std::optional<Time> started = {};
  std::optional<Time> ended = {};
  std::uint64_t consumed = 0;
  std::uint64_t produced = 0;
  std::string policy = {};
  Whereabouts where = {};

  bool live() const { return active || restart_due || stopping != StopReason::none; }
  bool idle() const { return state == State::ready && !live(); }
};

/// Gives the live figures of a task, by index, on any thread.
using MetricsSource = std::function<TaskMetrics(std::size_t)>;

/// The state of a run that its controller sees. It keeps running totals, so that neither a change nor a
/// question costs more than the tasks that it concerns.
class RunState final : public PipelineView {
 public:
  RunState(std::shared_ptr<const Plan> plan, std::string id, Params params, MetricsSource metrics);

  const TaskProgress& task(std::size_t index) const { return tasks_[index]; }
  void set_task(std::size_t index, TaskProgress progress);

  bool region_completed(std::size_t region) const;
  bool phase_completed(Phase phase) const { return totals(phase).unfinished_regions == 0; }
  bool region_active(std::size_t region) const { return regions_[region].active > 0; }
  bool anything_live() const { return live_count(Phase::main) + live_count(Phase::finally) > 0; }

  void set_now(Time now) { now_ = now; }
  void set_cancel_requests(int count) { cancel_requests_ = count; }
  void wind_down(Phase phase) { called_off_ = std::max(called_off_, std::optional{phase}); }

  Time now() const override { return now_; }
  const std::string& run_id() const override { return id_; }
  const Params& params() const override { return params_; }
  const Graph& graph() const override { return plan_->graph; }
  State state(const TaskId& task) const override { return named(task).state; }
  int attempt(const TaskId& task) const override { return named(task).attempt; }
  bool live(const TaskId& task) const override { return named(task).live(); }
  std::optional<Time> restart_due(const TaskId& task) const override { return named(task).restart_due; }
  int desired_workers(const TaskId& task) const override;
  TaskMetrics metrics(const TaskId& task) const override { return metrics_(graph().index(task)); }
  std::size_t live_count(Phase phase) const override { return totals(phase).live_tasks; }
  bool all_completed() const override {
    return phase_completed(Phase::main) && phase_completed(Phase::finally);
  }
  std::vector<TaskId> cancellable(Phase phase) const override;
  std::vector<TaskId> startable(Phase phase, int parallel) const override;
  const std::vector<Failure>& failures() const override { return failures_; }
  int cancel_requests() const override { return cancel_requests_; }
  bool winding_down(Phase phase) const override { return called_off_ >= phase; }
  using PipelineView::winding_down;

 private:
  /// Counts of a region's tasks.
  struct RegionTotals {
    std::ptrdiff_t begun = 0;
    std::ptrdiff_t live = 0;
    std::ptrdiff_t active = 0;
    std::ptrdiff_t completed = 0;
    /// Failed, cancelled or awaiting a restart, so that no more of the region should start.
    std::ptrdiff_t troubled = 0;
    /// Regions, not tasks.
    std::ptrdiff_t unmet_needs = 0;
  };

  struct PhaseTotals {
    std::size_t live_tasks = 0;
    std::size_t live_regions = 0;
    std::size_t unfinished_regions = 0;
    std::set<std::size_t> cancellable;
    /// Regions that have not begun and need nothing more.
    std::set<std::size_t> fresh_regions;
    /// Idle tasks of untroubled regions that have begun, whose subscribers have all started.
    std::set<std::size_t> next_tasks;
  };

  const TaskProgress& named(const TaskId& task) const { return tasks_[graph().index(task)]; }
  const PhaseTotals& totals(Phase phase) const { return phases_[static_cast<std::size_t>(phase)]; }
  PhaseTotals& totals_of(std::size_t region) { return phases_[graph().regions[region].finally ? 1 : 0]; }

  void count(std::size_t index, std::ptrdiff_t sign);
  void update_failures(const TaskProgress& before, const TaskProgress& after);
  void update_next(std::size_t index);
  void update_fresh(std::size_t region);

  std::shared_ptr<const Plan> plan_;
  std::string id_;
  Params params_;
  MetricsSource metrics_;
  Time now_ = {};
  int cancel_requests_ = 0;
  std::optional<Phase> called_off_;

  std::vector<TaskProgress> tasks_;
  std::vector<std::ptrdiff_t> unstarted_subscribers_;
  std::vector<RegionTotals> regions_;
  std::array<PhaseTotals, 2> phases_;

  std::vector<Failure> failures_;
  /// Parallel to `failures_`, and rising.
  std::vector<std::uint64_t> failure_orders_;
};

}  // namespace weir
