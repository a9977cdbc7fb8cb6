#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "controllers/pipeline/run_protocol.hpp"
#include "controllers/pipeline/run_state.hpp"
#include "controllers/pipeline/timer_set.hpp"
#include "core/pipeline/fingerprints.hpp"

namespace weir {

/// All of a run that is durable. Every change goes through here, so that the next update has just what
/// changed.
class RunJournal {
 public:
  /// How the run was found.
  enum class Opening { started, resumed, already_completed };

  /// Takes over what is stored, and keeps what still counts under this plan and request. `crashed` says
  /// that the last owner did not release the run.
  RunJournal(std::shared_ptr<const Plan> plan, const RunRequest& request, StoredRun stored, bool crashed,
             Time now, MetricsSource metrics);

  Opening opening() const { return opening_; }
  const std::vector<TaskId>& cut_off() const { return cut_off_; }
  /// Whether a cancel request was stored that the run's new controller has not heard.
  bool owes_cancel() const { return owes_cancel_; }

  const RunState& state() const { return *state_; }
  std::shared_ptr<const PipelineView> view() const { return state_; }
  const messages::RunHeader& header() const { return header_; }
  const TimerSet<std::string>& timers() const { return timers_; }
  const std::string& controller() const { return controller_; }
  OpenRegion region_setup(std::size_t region) const;

  void set_now(Time now) { state_->set_now(now); }
  /// Leaves the current view unchanged from now on, for a controller that may still be reading it.
  void detach_view() { state_ = std::make_shared<RunState>(*state_); }

  template <class Change>
  void change_task(std::size_t task, Change change) {
    TaskProgress progress = state_->task(task);
    change(progress);
    state_->set_task(task, std::move(progress));
    changed_tasks_.insert(task);
  }
  /// Changes only the view: a task is stored as running from the decision to start it.
  void mark_running(std::size_t task);
  /// The order of a failure that arrives now.
  std::uint64_t next_failure_order() { return ++last_failure_order_; }

  messages::RunHeader& change_header();
  TimerSet<std::string>& change_timers();
  void set_controller(std::string saved);
  void set_checkpoint(std::size_t source, messages::Checkpoint checkpoint);
  /// Drops the region's checkpoints, which nothing needs any more.
  void complete_region(std::size_t region);
  void count_cancel_request();
  void wind_down(Phase phase);
  /// Adds an entry to the history, at the current time.
  void record(std::string event, const TaskId& task = {}, int attempt = 0, std::string detail = {});

  RunUpdate take_update();

 private:
  void open(StoredRun& stored, const RunRequest& request, bool crashed);
  void adopt_region(std::size_t region, StoredRun& stored);
  void replace_setup(const StoredRun& stored);

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<RunState> state_;
  Fingerprints fingerprints_;
  Opening opening_ = Opening::started;
  std::vector<TaskId> cut_off_;
  bool owes_cancel_ = false;

  messages::RunHeader header_;
  TimerSet<std::string> timers_;
  std::string controller_;
  std::unordered_map<std::size_t, messages::Checkpoint> checkpoints_;
  std::uint64_t last_failure_order_ = 0;

  RunUpdate update_;
  std::set<std::size_t> changed_tasks_;
  bool timers_changed_ = false;
  bool changed_ = false;
};

}  // namespace weir
