#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/flow_handle.hpp>

#include "cli/flow/flow_values.hpp"

namespace weir::cli {

std::string flow_list_table(const FlowPage& page);
std::string flow_status_table(const FlowStatus& status, const FlowValues& values);
std::string flow_history_table(const std::vector<HistoryEntry>& entries, const FlowValues& values);

// Each gives one line, in the form that messages/flow_output.proto lays down.

std::string flow_list_json(const FlowPage& page);
std::string flow_status_json(const FlowStatus& status, const FlowValues& values);
std::string flow_history_json(const AnyFlow& flow, const std::vector<HistoryEntry>& entries,
                              const FlowValues& values);
std::string flow_start_json(const AnyFlow& flow, const Started& started,
                            const std::optional<FlowOutcome>& outcome, const FlowValues& values);
std::string flow_value_json(const Json& value);
std::string flow_receipt_json(const AnyFlow& flow, bool accepted);

}  // namespace weir::cli
