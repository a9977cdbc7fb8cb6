#pragma once

#include <cstdint>
#include <string>

#include "controllers/pipeline/run_protocol.hpp"
#include "core/job/instance.hpp"
#include "core/job/job_plan.hpp"

namespace weir::job {

enum class Admission {
  /// The instance is complete.
  nothing_to_run,
  /// The latest execution is one that this request has added. If it cannot run, the request is refused.
  added,
  /// The latest is one that a client was told is stored. If it cannot run, it fails.
  submitted,
  /// The latest has begun, and was cut off.
  resumed,
};

/// Decides what the new owner of a job's run is to carry out, and changes the instance to match. `setup` is
/// the run's, and `execution` the id for one that is added. Throws Conflict or RestartRefused.
Admission admit(Instance& instance, const messages::RunSetup& setup, const detail::JobDefinition& job,
                const RunRequest& request, std::uint64_t execution, Time now);

}  // namespace weir::job
