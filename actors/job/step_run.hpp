#pragma once

#include <memory>

#include "actors/job/artifacts.hpp"

namespace weir::job {

/// Carries a step execution from its last checkpoint to its end, on this thread, and gives its final record.
/// It throws only what the site's `check_wanted` does.
messages::StepRecord run_step(const StepSite& site, messages::StepRecord record,
                              std::shared_ptr<detail::JobScope> job);

}  // namespace weir::job
