#pragma once

#include <functional>

#include "actors/pipeline/manager.hpp"

namespace weir::job {

/// Takes a job's run in place of a PipelineManager. It decides which execution is due, serves that
/// execution's flow until it ends, and stores the end. The function takes a SuspendAttempt or a LocalRequest,
/// from any thread.
std::function<void(const ManagerMessage&)> start_manager(ManagerSetup setup);

}  // namespace weir::job
