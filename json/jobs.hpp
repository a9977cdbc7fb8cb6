#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/job.hpp>

#include "json/parts.hpp"
#include "messages/job_output.pb.h"

namespace weir::json {

/// What an execution with that status is called among runs.
State state_of(const RunStatus& run, BatchStatus status);

output::JobExecution of(const RunStatus& run, const JobExecution& execution);
output::JobExecutions of(const RunStatus& run, const std::vector<JobExecution>& executions);
output::JobGraph of(const jsl::Document& document);
/// With its warnings.
output::JobGraph of(const Job& job);
output::JobNames::Job job_name(const std::string& name, std::size_t instances);
output::JobReceipt job_receipt(const std::string& id, std::optional<std::uint64_t> execution = {});

}  // namespace weir::json
