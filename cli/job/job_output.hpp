#pragma once

#include <string>
#include <vector>

#include <weir/job.hpp>

namespace weir::cli {

/// The executions are the run's, oldest first.
std::string executions_table(const RunStatus& run, const std::vector<JobExecution>& executions);
std::string job_status_table(const RunStatus& run, const JobExecution& latest);

}  // namespace weir::cli
