#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "actors/actor.hpp"
#include "actors/pipeline/call_gate.hpp"
#include "actors/pipeline/tenure.hpp"
#include "controllers/pipeline/run_protocol.hpp"

namespace weir {

/// An event for the controller. The next is sent only when this has been answered, and none after Ended.
struct Consultation {
  PipelineEvent event;
  std::shared_ptr<const PipelineView> view;
  /// For a BreakerRequested, the per-item policy that is to hear of it too.
  std::shared_ptr<CallGate> gate = nullptr;
};

/// Ends the actor without an Ended.
struct Dismissal {};

using ControllerMessage = std::variant<Consultation, Dismissal>;

struct ControllerAnswer {
  RunDecision decision;
  Duration heartbeat = default_heartbeat_interval;
};

/// Starts the PipelineController actor of a run. It has the controller made, restored from `saved`, called
/// and destroyed on the callback threads, and `answer` is called there.
Address<ControllerMessage> spawn_controller(std::shared_ptr<const Tenure> tenure, std::string saved,
                                            std::function<void(ControllerAnswer)> answer);

/// Within a call of a controller: raised once nothing waits for the answer any more.
std::stop_token consultation_token();

}  // namespace weir
