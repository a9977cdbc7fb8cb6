#pragma once

// The conversions between what is stored of a job and the public types.

#include <array>
#include <cstdint>

#include <weir/job_status.hpp>

#include "core/pipeline/records.hpp"
#include "messages/job.pb.h"

namespace weir::job {

/// In the order that they are stored.
inline constexpr std::array counters{&StepMetrics::read,          &StepMetrics::written,
                                     &StepMetrics::filtered,      &StepMetrics::commits,
                                     &StepMetrics::rollbacks,     &StepMetrics::read_skips,
                                     &StepMetrics::process_skips, &StepMetrics::write_skips};

/// The attribute map of an execution's flow that holds its StepRecords, by name.
inline constexpr const char* steps_map = "step";

inline messages::BatchStatus stored_status(BatchStatus status) {
  return static_cast<messages::BatchStatus>(status);
}
/// Throws DecodeError for one that this version does not know.
BatchStatus batch_status(messages::BatchStatus stored);
inline bool asks_for_stop(messages::Request::Kind request) {
  return request == messages::Request::CANCEL || request == messages::Request::TERMINATE;
}
/// The state of a run or task that has ended so.
State run_state(BatchStatus end);
/// An exit status that is unset becomes the name of the batch status.
std::string final_exit_status(const std::string& exit_status, BatchStatus end);

StepMetrics metrics_of(const messages::StepProgress& progress);
StepExecution step_execution(const messages::StepRecord& record);
/// Without its steps.
JobExecution job_execution(const std::string& job, const messages::JobExecution& record);

}  // namespace weir::job
