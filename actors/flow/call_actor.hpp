#pragma once

#include <variant>

#include "actors/actor.hpp"
#include "actors/duty.hpp"
#include "actors/flow/flow_invocation.hpp"

namespace weir::flow {

namespace call_actor {

struct AskAgain {};
struct Tick {};
struct Finished {
  decltype(CallEnded::how) how;
};
/// The retry policy has been asked about a timeout.
struct Judged {
  Threw threw;
};

}  // namespace call_actor

/// The first comes from the run's actor; the others from this one's own timers and jobs.
using CallMessage = std::variant<StopHandler, call_actor::AskAgain, call_actor::Tick, call_actor::Finished,
                                 call_actor::Judged>;

/// Starts the actor of one attempt of a step execution, or of one RPC. It waits to be admitted, has the
/// handler called on the handler threads, keeps its timeouts, and reports CallEnded.
Address<CallMessage> spawn_call(CallSite site, std::unique_ptr<const Invoke> request);

}  // namespace weir::flow
