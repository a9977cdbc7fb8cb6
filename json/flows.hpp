#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/flow_handle.hpp>

#include "json/flow_values.hpp"
#include "json/parts.hpp"
#include "messages/flow_output.pb.h"

namespace weir::json {

/// That of an event which a handler recorded.
std::optional<Json> payload(const HistoryEntry& entry, const FlowValues& values);

output::FlowSummary of(const FlowSummary& run);
output::FlowList of(const FlowPage& page);
output::FlowStatus of(const FlowStatus& status, const FlowValues& values);
output::FlowHistory history(const AnyFlow& flow, const std::vector<HistoryEntry>& entries,
                            const FlowValues& values);
output::FlowStart flow_start(const AnyFlow& flow, const Started& started,
                             const std::optional<FlowOutcome>& outcome, const FlowValues& values);
output::FlowValue flow_value(const Json& value);
output::FlowReceipt receipt(const AnyFlow& flow, bool accepted);

}  // namespace weir::json
