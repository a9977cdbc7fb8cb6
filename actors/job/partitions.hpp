#pragma once

#include "actors/job/artifacts.hpp"

namespace weir::job {

/// Runs the partitions of a step that have not completed, each on a thread of its own, with the mapper,
/// analyzer and reducer on this one. It keeps the record up to date, and tells the trial of every failure.
void run_partitions(const StepSite& site, const Workshop& workshop, messages::StepRecord& record,
                    Trial& trial);

}  // namespace weir::job
