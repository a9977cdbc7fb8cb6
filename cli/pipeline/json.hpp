#pragma once

#include <string>
#include <vector>

#include <weir/client.hpp>
#include <weir/graph.hpp>
#include <weir/status.hpp>

namespace weir::cli {

// Each gives one line, in the form that messages/output.proto lays down.

std::string status_json(const RunStatus& status);
std::string list_json(const RunPage& page);
std::string history_json(const std::string& id, const std::vector<HistoryEntry>& entries);
std::string graph_json(const Graph& graph);
std::string receipt_json(const std::string& id, bool accepted);

}  // namespace weir::cli
