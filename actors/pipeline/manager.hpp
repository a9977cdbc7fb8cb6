#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "actors/lease.hpp"
#include "actors/pipeline/controller_actor.hpp"
#include "actors/pipeline/remote/news.hpp"
#include "actors/pipeline/task_actor.hpp"
#include "persistence/pipeline/run_queries.hpp"

namespace weir {

/// A run whose lease this process holds, as it was read under that lease.
struct ClaimedRun {
  LeaseTerms lease;
  /// The store's clock at the grant.
  Time granted = {};
  /// The last owner did not release it.
  bool crashed = false;
  RunRead read = {};
  std::vector<InboxEntry> inbox = {};
};

/// A request from this process that need not be stored, because its cause is.
struct LocalRequest {
  messages::Request::Kind kind;
};

namespace manager_actor {

struct Committed {
  Future<store::CommitResult> result;
};
struct InboxWoke {};
struct InboxRead {
  Future<std::vector<InboxEntry>> entries;
};
struct ProgressReady {};
struct LeaseInDoubt {};
struct Tick {};

}  // namespace manager_actor

/// The first two come from outside; the others from the manager's own actors, timers and calls to the store.
using ManagerMessage =
    std::variant<SuspendAttempt, LocalRequest, RunInput, ControllerAnswer, remote::News,
                 manager_actor::Committed, manager_actor::InboxWoke, manager_actor::InboxRead,
                 manager_actor::ProgressReady, manager_actor::LeaseInDoubt, manager_actor::Tick>;

struct ManagerSetup {
  std::shared_ptr<Node> node;
  std::shared_ptr<const Plan> plan;
  RunRequest request;
  std::shared_ptr<RunBoard> board;
  std::shared_ptr<Listeners> listeners;
  ClaimedRun claimed;
  /// Set at the first commit.
  Promise<void> stored;
  /// Set when no task is live any more: to the outcome, or to nothing if the run was suspended or its lease
  /// lost.
  Promise<std::optional<Outcome>> ended;
  /// Someone waits for the result, and it was not a host that found the run.
  bool by_caller = false;
};

/// Starts the PipelineManager of a run. It gives the run's events to the controller's actor, commits what
/// that decides, and then has it carried out.
Address<ManagerMessage> spawn_manager(ManagerSetup setup);

}  // namespace weir
