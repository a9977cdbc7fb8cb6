#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/codec.hpp>
#include <weir/labels.hpp>
#include <weir/policy.hpp>
#include <weir/task_controller.hpp>
#include <weir/time.hpp>

namespace weir {

/// Lets a task's workers follow the depth of its queue, between `TaskOptions::workers` and `max_workers`.
struct Autoscale {
  /// 0 turns it off.
  int max_workers = 0;
  /// How often the depth is looked at.
  Duration interval = std::chrono::seconds{1};
};

/// Keeps a task's own state in step with the checkpoints of the source that feeds it.
struct CheckpointHook {
  /// Flushes, and returns the state to commit with the checkpoint. It runs on one of the task's workers,
  /// when the task has handled every item before the checkpoint and none after it.
  std::function<std::string()> save = nullptr;
  /// Called before the first item each time the region starts, with the state of the checkpoint that the
  /// source resumes from, or nothing if it starts from the beginning.
  std::function<void(const std::optional<std::string>&)> restore = nullptr;
};

/// A hook from `State save()` and `void restore(std::optional<State>)`.
template <class Save, class Restore>
CheckpointHook checkpoint_hook(Save save, Restore restore) {
  using Saved = std::remove_cvref_t<std::invoke_result_t<Save&>>;
  return {.save = [save = std::move(save)] { return Codec<Saved>::encode(save()); },
          .restore =
              [restore = std::move(restore)](const std::optional<std::string>& bytes) {
                restore(detail::decode_optional<Saved>(bytes));
              }};
}

/// On a per-item task (map, filter, flat_map, sink), `timeout`, `retry`, `breaker` and `policy` apply to
/// each item. On any other they apply to each attempt of the whole task.
struct TaskOptions {
  int workers = 1;
  Duration timeout = forever;
  /// Left out, there is one attempt. `.retry = {}` gives the default policy.
  Retry retry = {.attempts = 1};
  /// Left out, there is none. `.breaker = {}` gives the default one.
  Breaker breaker = {.enabled = false};
  /// A policy of your own, which is combined with `retry` and `breaker`.
  PolicyFactory policy = nullptr;
  /// The most items that wait in the task's input queue.
  int capacity = 1024;
  /// Makes the workers of a per-item task emit in the order of their input.
  bool ordered = false;
  Autoscale autoscale = {};
  /// Every task downstream of a resumable source must either carry nothing from item to item or have a hook.
  bool stateless = false;
  CheckpointHook hook = {};
  /// Replaces DefaultTaskController.
  TaskControllerFactory controller = nullptr;
  /// A worker that is still going this long after it was asked to stop is abandoned.
  Duration stop_timeout = std::chrono::seconds{10};
  /// Runs the task after all others have ended, whatever the outcome, and again on each resume.
  bool finally = false;
  /// Change it when the task's code changes, and a resumed run repeats its region and all that follows.
  std::string version = {};
  /// The task's region runs on a node that has all these labels, and waits while there is none.
  Labels on = {};
  /// Keeps the task's region in the process that owns the run, even if the run is hosted.
  bool with_owner = false;
};

/// The task's `retry`, `breaker` and `policy` as one. Null if it has none of them.
std::unique_ptr<CallPolicy> make_policy(const TaskOptions& options);

/// Whether `make_policy` would give one. It calls no factory.
inline bool has_policy(const TaskOptions& options) {
  return options.retry.attempts != 1 || options.breaker.enabled || options.policy;
}

}  // namespace weir
