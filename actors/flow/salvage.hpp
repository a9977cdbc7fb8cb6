#pragma once

#include <memory>
#include <string>

#include "controllers/flow/flow_data.hpp"
#include "persistence/flow/flow_queries.hpp"

namespace weir::flow {

/// Reads a run whose records are damaged as one that has no executions, and so is fit only to be terminated.
/// It writes to `data` the repairs that must commit with that, after which `delete_run` finds what is left.
Future<StoredFlow> salvage(RunPlace place, std::string id, std::shared_ptr<FlowData> data, Time now);

}  // namespace weir::flow
