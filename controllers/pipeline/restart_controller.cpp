#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include <weir/codec.hpp>
#include <weir/controllers.hpp>

#include "controllers/pipeline/task_policies.hpp"
#include "controllers/pipeline/timed_wrapper.hpp"
#include "core/overloaded.hpp"
#include "messages/policy.pb.h"

namespace weir {
namespace {

Duration until(const PipelineView& view, Time time) {
  return time == never ? forever : std::max<Duration>(time - view.now(), Duration::zero());
}

const RegionInfo& region_of(const PipelineView& view, const TaskId& task) {
  return view.graph().regions[view.graph().task(task).region];
}

/// Whether another attempt of the task could still be of use to the run.
bool worth_running(const PipelineView& view, const TaskId& task) {
  const RegionInfo& region = region_of(view, task);
  if (view.winding_down(region.finally ? Phase::finally : Phase::main)) return false;
  return std::ranges::none_of(region.tasks, [&](std::size_t index) {
    const TaskId& other = view.graph().tasks[index].name;
    const State state = view.state(other);
    return other != task && (state == State::failed || state == State::cancelled) && !view.live(other);
  });
}

/// A task's timer marks the moment to ask its policy about a start that is held back or a restart that is
/// pending. A restart is set after the timer for the same moment, so the timer can still put it off.
class RestartController final : public TimedWrapper {
 public:
  RestartController(std::unique_ptr<PipelineController> inner, TaskPolicies::Factory policy_for)
      : TimedWrapper{std::move(inner), "weir.restart"}, policies_{std::move(policy_for)} {}

  /// The inner controller takes a start that was held back for a task that ran, so it counts as cut off.
  PipelineActions on_pipeline_resumed(const PipelineView& view, const std::vector<TaskId>& cut_off) override {
    PipelineResumed resumed{cut_off};
    const std::unordered_set<TaskId> listed{cut_off.begin(), cut_off.end()};
    for (const auto& [task, hold] : std::exchange(held_, {})) {
      if (view.graph().indexes.contains(task) && !listed.contains(task)) resumed.cut_off.push_back(task);
    }
    for (const auto& [task, saved] : TaskPolicies::Saved{policies_.saved()}) {
      if (!governs(view, task) || (has_ended(view.state(task)) && !view.live(task))) policies_.retire(task);
    }
    // The live tasks all await a restart. Admissions did not survive, and some restarts have no timer left.
    PipelineActions own;
    for (const Phase phase : {Phase::main, Phase::finally}) {
      for (const TaskId& task : view.cancellable(phase)) {
        if (put_off_.contains(task) || view.restart_due(task) <= view.now())
          own = std::move(own) + seek_restart(view, task);
      }
    }
    return std::move(own) + otherwise(view, resumed);
  }

  PipelineActions on_task_started(const PipelineView& view, const TaskId& task) override {
    if (governs(view, task)) policies_.begin(task, view.now());
    return TimedWrapper::on_task_started(view, task);
  }

  PipelineActions on_task_completed(const PipelineView& view, const TaskId& task) override {
    end_attempt(view, task, {});
    PipelineActions own = seek_restart(view, task);
    return std::move(own) + TimedWrapper::on_task_completed(view, task);
  }

  PipelineActions on_task_cancelled(const PipelineView& view, const TaskId& task,
                                    StopReason reason) override {
    end_attempt(view, task, {.cancelled = true});
    PipelineActions own = seek_restart(view, task);
    return std::move(own) + TimedWrapper::on_task_cancelled(view, task, reason);
  }

  PipelineActions on_task_failed(const PipelineView& view, const TaskId& task,
                                 const Failure& error) override {
    const bool unwanted = being_cancelled_.contains(task);
    const Verdict verdict = end_attempt(view, task, {.failure = error});
    if (verdict.retry && error.retryable && !unwanted && worth_running(view, task)) {
      return restart(task, *verdict.retry);
    }
    return TimedWrapper::on_task_failed(view, task, error);
  }

  /// The tasks that were cut off are asked about when they end. Those that had completed start over with
  /// them.
  PipelineActions on_node_lost(const PipelineView& view, const std::string& node,
                               const std::vector<TaskId>& cut_off) override {
    PipelineActions own;
    for (const TaskInfo& task : view.graph().tasks) {
      if (view.state(task.name) == State::completed && view.restart_due(task.name) == view.now())
        own = std::move(own) + seek_restart(view, task.name);
    }
    return std::move(own) + TimedWrapper::on_node_lost(view, node, cut_off);
  }

  PipelineActions on_breaker_requested(const PipelineView& view, const TaskId& task,
                                       BreakerCommand command) override {
    PipelineActions own;
    if (governs(view, task)) {
      // An attempt that was admitted and has not begun needs a new answer.
      if (view.restart_due(task) && view.state(task) != State::running)
        policies_.end(task, {.ended = view.now(), .cancelled = true});
      policies_.command(task, command, view.now());
      own = seek_restart(view, task);
      if (const auto hold = held_.find(task); hold != held_.end()) {
        hold->second.until.reset();
        own = set_timer(task, Duration::zero());
      }
    }
    return std::move(own) + TimedWrapper::on_breaker_requested(view, task, command);
  }

 private:
  /// A start by the inner controller that the policy has not admitted.
  struct Hold {
    /// What the timer is set for.
    std::optional<Time> until = {};
    /// The inner controller has cancelled the task since, and is owed a TaskCancelled.
    bool withdrawn = false;
  };

  PipelineActions on_task_timer(const PipelineView& view, const TaskId& task) override {
    if (const auto hold = held_.find(task); hold != held_.end()) {
      if (hold->second.withdrawn) {
        held_.erase(hold);
        return TimedWrapper::on_task_cancelled(view, task, StopReason::cancelled);
      }
      hold->second.until.reset();
      return worth_running(view, task) ? start(view, task) : PipelineActions{};
    }
    // The region's other tasks may be restarting with this one, and are not started by any action.
    PipelineActions actions;
    for (const std::size_t member : region_of(view, task).tasks) {
      actions = std::move(actions) + seek_restart(view, view.graph().tasks[member].name);
    }
    return actions;
  }

  /// Asks the policy about the task's restart, if one is pending, and moves that to suit the answer.
  PipelineActions seek_restart(const PipelineView& view, const TaskId& task) {
    const bool was_put_off = put_off_.erase(task) > 0;
    const std::optional<Time> due = view.restart_due(task);
    if (!due || !governs(view, task)) return {};
    const std::optional<Time> wait = policies_.admit(task, view.now());
    if (!wait) return was_put_off ? restart(task, Duration::zero()) : PipelineActions{};
    // The timer for the due time will ask again.
    if (!was_put_off && *wait <= *due && *due > view.now()) return set_timer(task, until(view, *due));
    put_off_.insert(task);
    return restart(task, until(view, *wait));
  }

  /// Passes the inner controller's starts and restarts through the policies.
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override {
    PipelineActions actions;
    for (PipelineAction& action : TimedWrapper::otherwise(view, event)) {
      const auto* starting = std::get_if<StartTask>(&action);
      const auto* restarting = std::get_if<RestartTask>(&action);
      const auto* cancelling = std::get_if<CancelTask>(&action);
      if (starting != nullptr && governs(view, starting->task) && is_unstarted(view, starting->task)) {
        actions = std::move(actions) + start(view, starting->task);
      } else if (restarting != nullptr && governs_any(view, region_of(view, restarting->task))) {
        actions = std::move(actions) + restart(restarting->task, restarting->delay);
      } else if (cancelling != nullptr && governs(view, cancelling->task)) {
        actions = std::move(actions) + cancel(view, cancelling->task);
      } else {
        actions.push_back(std::move(action));
      }
    }
    return actions;
  }

  PipelineActions start(const PipelineView& view, const TaskId& task) {
    const std::optional<Time> wait = policies_.admit(task, view.now());
    if (!wait) {
      const bool was_held = held_.erase(task) > 0;
      return (was_held ? cancel_timer(task) : PipelineActions{}) + PipelineActions{StartTask{task}};
    }
    Hold& hold = held_[task];
    if (std::exchange(hold, Hold{.until = wait}).until == wait) return {};
    return set_timer(task, until(view, *wait));
  }

  PipelineActions restart(const TaskId& task, Duration delay) {
    policies_.keep(task);
    return set_timer(task, delay) + PipelineActions{RestartTask{task, delay}};
  }

  PipelineActions cancel(const PipelineView& view, const TaskId& task) {
    if (const auto hold = held_.find(task); hold != held_.end()) {
      hold->second = {.withdrawn = true};
      return set_timer(task, Duration::zero());
    }
    if (view.live(task)) being_cancelled_.insert(task);
    return {CancelTask{task}};
  }

  Verdict end_attempt(const PipelineView& view, const TaskId& task, CallResult result) {
    if (!governs(view, task)) return Verdict::done();
    being_cancelled_.erase(task);
    if (!view.restart_due(task)) put_off_.erase(task);
    result.attempt = view.attempt(task);
    result.ended = view.now();
    const Verdict verdict = policies_.end(task, std::move(result));
    if (!view.live(task)) policies_.retire(task);
    return verdict;
  }

  static bool is_unstarted(const PipelineView& view, const TaskId& task) {
    return view.state(task) == State::ready && !view.live(task);
  }

  /// False for an unknown name, which is left for the runtime to refuse.
  bool governs(const PipelineView& view, const TaskId& task) {
    const Graph& graph = view.graph();
    const auto found = graph.indexes.find(task);
    return found != graph.indexes.end() && policies_.governs(graph.tasks[found->second]);
  }

  bool governs_any(const PipelineView& view, const RegionInfo& region) {
    return std::ranges::any_of(region.tasks,
                               [&](std::size_t task) { return policies_.governs(view.graph().tasks[task]); });
  }

  std::string save_own() const override {
    messages::SavedRestarts saved;
    for (const auto& [task, bytes] : policies_.saved()) {
      auto* policy = saved.add_policies();
      policy->set_task(task);
      policy->set_saved(bytes);
    }
    for (const auto& [task, hold] : held_) saved.add_held_starts(task);
    for (const TaskId& task : put_off_) saved.add_put_off_restarts(task);
    return saved.SerializeAsString();
  }

  void restore_own(std::string_view bytes) override {
    const auto saved = Codec<messages::SavedRestarts>::decode(bytes);
    TaskPolicies::Saved policies;
    for (const auto& policy : saved.policies()) policies.emplace(policy.task(), policy.saved());
    policies_.restore(std::move(policies));
    for (const TaskId& task : saved.held_starts()) held_.try_emplace(task);
    put_off_ = {saved.put_off_restarts().begin(), saved.put_off_restarts().end()};
  }

  TaskPolicies policies_;
  std::map<TaskId, Hold> held_;
  /// Restarts that have waited out their delay and now wait for the policy alone.
  std::set<TaskId> put_off_;
  /// Live tasks that the inner controller has cancelled. One that fails meanwhile is not retried.
  std::unordered_set<TaskId> being_cancelled_;
};

}  // namespace

std::unique_ptr<PipelineController> with_restarts(
    std::unique_ptr<PipelineController> inner,
    std::function<std::unique_ptr<CallPolicy>(const TaskInfo&)> policy_for) {
  return std::make_unique<RestartController>(std::move(inner), std::move(policy_for));
}

}  // namespace weir
