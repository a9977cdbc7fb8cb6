#pragma once

// What any process can ask of a run, with or without a live owner. Each is one guarded commit.

#include <string>

#include "persistence/pipeline/run_queries.hpp"

namespace weir {

/// Stores a run as ready. False if the pipeline already has a run with that id.
Future<bool> submit_run(StorePtr store, RunLayout layout, std::string pipeline, Params params);

/// Puts a request in the run's inbox, or cancels a run that is still ready. False if the run has ended.
Future<bool> send_request(StorePtr store, RunLayout layout, messages::Request::Kind kind, TaskId task = {});

/// Throws Conflict if the run is not one of this pipeline and parent.
void check_identity(const std::string& id, const messages::RunHeader& header, const std::string& pipeline,
                    const std::string& parent);

}  // namespace weir
