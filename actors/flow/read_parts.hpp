#pragma once

#include <memory>
#include <string>
#include <vector>

#include "controllers/flow/flow_data.hpp"
#include "persistence/flow/flow_queries.hpp"

namespace weir::flow {

/// Gives parts of a run from memory where it can, and keeps those that it has to read from the store.
Future<Values> read_parts(std::shared_ptr<FlowData> data, RunPlace place, std::vector<std::string> parts);

}  // namespace weir::flow
