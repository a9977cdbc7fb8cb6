#pragma once

// Reading jobs from the store. A record that does not decode fails the future with DecodeError.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "persistence/flow/flow_queries.hpp"
#include "persistence/job/job_layout.hpp"
#include "persistence/pipeline/run_queries.hpp"

namespace weir::job {

/// An instance, with its header's bytes for a guard. The run need not exist, or be a job's.
struct InstanceRead {
  std::optional<std::string> header_bytes;
  Instance instance;
};

Future<InstanceRead> read_instance(StorePtr store, RunLayout layout);

/// Nothing if the execution never began.
Future<std::optional<flow::RunPlace>> find_flow(StorePtr store, std::string run, std::uint64_t execution);

/// In the order that they started. One that is open is as of its last checkpoint, and has ended with its
/// execution if that has.
Future<std::vector<messages::StepRecord>> read_steps(StorePtr store, std::string run,
                                                     messages::JobExecution execution);

/// The latest `most`, oldest first. Fails with NotFound unless the run is a job's.
Future<std::vector<JobExecution>> read_executions(StorePtr store, RunLayout layout, std::size_t most);

/// Any run's history, with what happened within each execution if it is a job's.
Future<std::vector<HistoryEntry>> read_whole_history(StorePtr store, RunLayout layout);

Future<std::vector<std::string>> read_job_names(StorePtr store);
Future<RunPage> list_instances(StorePtr store, JobQuery query);
Future<std::size_t> count_instances(StorePtr store, std::string job);

}  // namespace weir::job
