#pragma once

// What any process can ask of a run, with or without a live owner. Each is one guarded commit.

#include <string>

#include "persistence/pipeline/run_queries.hpp"

namespace weir {

/// Stores a run as ready. False if the pipeline already has a run with that id.
Future<bool> submit_run(StorePtr store, RunLayout layout, std::string pipeline, Params params);

/// Puts a request in the run's inbox, or ends the run if that needs no owner. False if it has ended.
Future<bool> send_request(StorePtr store, RunLayout layout, messages::Request::Kind kind, TaskId task = {});

/// Ends a running run as cancelled, with its nested runs, if it has no owner; and, given a `parent`, only if
/// it is that run's. Answers with the lease that is in the way, if one is.
Future<std::optional<store::LeaseState>> end_if_unowned(StorePtr store, RunLayout layout,
                                                        std::optional<std::string> parent);

/// The ids under which a run's tasks that are stored as running would have their nested runs.
std::vector<std::string> possible_nested_runs(const std::string& id, const StoredRun& run);

/// Throws Conflict if the run is not one of this pipeline and parent.
void check_identity(const std::string& id, const messages::RunHeader& header, const std::string& pipeline,
                    const std::string& parent);

/// As `Client::retry`.
Future<void> retry_run(StorePtr store, RunLayout layout);

/// Erases what every run that has ended has, be it a pipeline's or a job's, unless its header has changed.
store::Commit erasure_of(const RunLayout& layout, const messages::RunHeader& header,
                         const std::optional<std::string>& header_bytes);

}  // namespace weir
