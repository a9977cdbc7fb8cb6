#pragma once

#include <string>
#include <vector>

#include <weir/client.hpp>
#include <weir/graph.hpp>
#include <weir/nodes.hpp>

#include "json/parts.hpp"
#include "messages/cluster_output.pb.h"

namespace weir::json {

output::Summary of(const RunSummary& run);
output::Status of(const RunStatus& status);
output::List of(const RunPage& page);
output::Graph of(const Graph& graph);
output::History history(const std::string& id, const std::vector<HistoryEntry>& entries);
output::Receipt receipt(const std::string& id, bool accepted);

std::string state_of(const NodeStatus& node);
output::Nodes of(const std::vector<NodeStatus>& nodes);

}  // namespace weir::json
