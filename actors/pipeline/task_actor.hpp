#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "actors/actor.hpp"
#include "actors/pipeline/task_worker.hpp"

namespace weir {

/// Stops the attempt without a word to its controller, and abandons its workers after `grace` at the latest.
struct SuspendAttempt {
  StopReason reason = StopReason::shutdown;
  Duration grace = forever;
};

namespace task_actor {

struct Decided {
  TaskDecision decision;
  Duration heartbeat = default_heartbeat_interval;
};
struct Tick {};
struct ControllerDismissed {};
struct RegionActionsRan {
  WorkerEnd end;
};

}  // namespace task_actor

/// The first three come from the run's manager; the others from the actor's own workers, timers and jobs.
using TaskMessage =
    std::variant<StopAttempt, AdjustAttempt, SuspendAttempt, WorkerEnd, task_actor::Decided, task_actor::Tick,
                 task_actor::ControllerDismissed, task_actor::RegionActionsRan>;

/// Starts the actor of one attempt, which drives a TaskMachine and the task's controller. It reports
/// AttemptStarted, notices of its workers and lastly AttemptEnded. With `stop`, it starts no worker.
Address<TaskMessage> spawn_task(Attempt attempt, std::shared_ptr<Region> region,
                                std::optional<StopReason> stop, std::function<void(RunInput)> report);

}  // namespace weir
