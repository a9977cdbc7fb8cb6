#pragma once

#include <string>
#include <vector>

#include <weir/flow_handle.hpp>

#include "json/flows.hpp"

namespace weir::cli {

using json::FlowValues;
using json::Json;
using json::to_text;

std::string flow_list_table(const FlowPage& page);
std::string flow_status_table(const FlowStatus& status, const FlowValues& values);
std::string flow_history_table(const std::vector<HistoryEntry>& entries, const FlowValues& values);

}  // namespace weir::cli
