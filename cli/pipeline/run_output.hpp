#pragma once

#include <string>
#include <vector>

#include <weir/client.hpp>
#include <weir/status.hpp>

#include "cli/text.hpp"

namespace weir::cli {

std::string status_table(const RunStatus& status, Time now);
std::string list_table(const RunPage& page);
std::string history_table(const std::vector<HistoryEntry>& entries);

/// How long the task's latest attempt has taken, or nothing if that is not known.
std::string time_taken(const TaskStatus& task, Time now);

/// What holds the task up, or why it failed.
std::string remark(const TaskStatus& task, Time now);

/// For the history of a pipeline or a flow. The detail is the last cell.
Row history_row(const HistoryEntry& entry);

}  // namespace weir::cli
