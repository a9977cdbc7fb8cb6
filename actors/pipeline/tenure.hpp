#pragma once

#include <functional>
#include <memory>
#include <string>

#include <weir/trace.hpp>

#include "actors/pipeline/listeners.hpp"
#include "actors/pipeline/progress.hpp"
#include "actors/pipeline/run_board.hpp"
#include "actors/run_clock.hpp"
#include "actors/services.hpp"
#include "core/pipeline/plan.hpp"

namespace weir {

class Node;

/// What the actors and workers of a run share while this process holds its lease.
struct Tenure {
  std::shared_ptr<Node> node;
  std::shared_ptr<Services> services;
  std::shared_ptr<const Plan> plan;
  std::string id;
  /// As in the run's header.
  std::uint64_t round = 0;
  Params params;
  RunClock clock;
  std::shared_ptr<RunBoard> board;
  std::shared_ptr<Listeners> listeners;
  std::shared_ptr<Progress> progress;
  TraceContext trace;
};

}  // namespace weir
