#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controllers/pipeline/run_journal.hpp"
#include "controllers/pipeline/run_protocol.hpp"
#include "controllers/pipeline/timer_set.hpp"

namespace weir {

/// The lifecycle of one run: it turns reports into events for the controller, and the controller's actions
/// into writes and effects. It has no thread, clock or I/O.
///
/// The driver alternates `next` and `decide`. In between, the controller is reading the view, and only
/// `report`, `suspend` and `terminate` may be called.
class RunMachine {
 public:
  /// The arguments are RunJournal's.
  RunMachine(std::shared_ptr<const Plan> plan, const RunRequest& request, StoredRun stored, bool crashed,
             Time now, MetricsSource metrics);

  void report(RunInput input);

  /// The next event, already applied to the view, if there is one at this time. Never Ended or Heartbeat.
  std::optional<PipelineEvent> next(Time now);
  /// A Heartbeat in place of `next`, unless the controller is to hear no more.
  std::optional<PipelineEvent> heartbeat(Time now);
  void decide(RunDecision decision, Time now);
  RunChanges take_changes();

  /// When `next` will have something to do without a report.
  Time next_due() const;
  /// Whether the controller has yet to hear of a cancel request that has been reported.
  bool cancel_waiting() const { return cancels_waiting_ > 0; }

  void save_checkpoint(std::size_t source, messages::Checkpoint checkpoint);
  void save_policy(std::size_t task, std::string saved);

  /// The driver is stopping the tasks, to leave the run to be resumed. From now on only starts and
  /// completions are heard, and the other tasks stay stored as running.
  void suspend() { suspended_ = true; }
  /// Ends the run without the controller. A decision that is awaited must not be given.
  void terminate(Time now);

  /// Set once the run has ended. The Ended event and notice follow the last commit, and are the driver's.
  std::optional<Outcome> outcome() const;

  std::shared_ptr<const PipelineView> view() const { return journal_.view(); }
  const RunJournal& journal() const { return journal_; }

 private:
  struct RegionRuntime {
    /// Its queues exist.
    bool open = false;
    /// It is to start over when its tasks have stopped and their restarts are due.
    bool restarting = false;
    std::string restart_forbidden;
    Whereabouts where;
  };

  const RunState& state() const { return journal_.state(); }
  const Graph& graph() const { return state().graph(); }
  const TaskId& name(std::size_t task) const { return graph().tasks[task].name; }
  std::size_t region_of(std::size_t task) const { return graph().tasks[task].region; }
  bool concluded() const { return verdict_.has_value(); }

  // run_machine.cpp: from reports to events.
  PipelineEvent opening_event();
  std::optional<PipelineEvent> apply(AttemptStarted& started);
  std::optional<PipelineEvent> apply(AttemptEnded& ended);
  std::optional<PipelineEvent> apply(InboxRequest& request);
  std::optional<PipelineEvent> apply(Notice& notice);
  void conclude(Outcome outcome, StopReason reason);
  void end_if_quiet();

  // run_actions.cpp: from actions to effects. Each throws Error for an illegal action.
  void perform(const StartTask& action);
  void perform(const CancelTask& action);
  void perform(const FailTask& action);
  void perform(const RestartTask& action);
  void perform(const PauseTask& action) { set_paused(action.task, true); }
  void perform(const ResumeTask& action) { set_paused(action.task, false); }
  void perform(const ScaleTask& action);
  void perform(const SetTimer& action);
  void perform(const CancelTimer& action);
  void perform(const WindDown& action) { journal_.wind_down(action.phase); }
  void perform(const Succeed& action);
  void perform(const Cancel& action);
  void perform(const Fail& action);
  std::size_t started_task(const TaskId& task, std::string_view verb) const;
  void start(std::size_t task);
  State outcome_so_far() const;
  void stop(std::size_t task, StopReason reason, bool forced);
  void set_paused(const TaskId& task, bool paused);
  void adjust(std::size_t task);
  void call_off_restart(std::size_t task);
  void restart_region(std::size_t region, Time due);
  void restart_if_ready(std::size_t task);

  // run_placement.cpp: regions on other nodes.
  std::optional<PipelineEvent> apply(RegionPlaced& placed);
  std::optional<PipelineEvent> apply(NodeGone& gone);
  /// Why a region that has lost its node may not start over on another, if it may not.
  std::string obstacle_to_moving(std::size_t region) const;
  void move_region(std::size_t region);
  void fail_region(std::size_t region, const Failure& cause);

  std::shared_ptr<const Plan> plan_;
  std::string node_;
  RunJournal journal_;
  std::vector<RegionRuntime> regions_;
  TimerSet<std::size_t> restarts_;
  /// Tasks whose restart may have become possible with the last event.
  std::set<std::size_t> restart_candidates_;
  std::deque<RunInput> inputs_;
  int cancels_waiting_ = 0;
  std::vector<RunEffect> effects_;
  /// The notice in `effects_` of the task's end that the controller is answering.
  std::optional<std::size_t> end_notice_;
  std::optional<Outcome> verdict_;
  bool opened_ = false;
  /// The last event was a timer's, so the next report goes before any other timer.
  bool timer_had_turn_ = false;
  /// A cancel request that was stored with the run's old definition has yet to be stored again.
  bool owes_cancel_ = false;
  bool suspended_ = false;
};

}  // namespace weir
