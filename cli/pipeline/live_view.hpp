#pragma once

#include <set>
#include <string>
#include <vector>

#include <weir/status.hpp>

#include "cli/console.hpp"

namespace weir::cli {

/// The lines that show a run in this window: a headline, then as many tasks as fit, those that need
/// attention before the rest. `elapsed` is this process's time on the run. The items of the `per_line` tasks
/// are lines, and are counted; those of other commands are blocks of any size.
std::vector<std::string> draw_run(const RunStatus& run, const std::set<TaskId>& per_line, Time now,
                                  Duration elapsed, const Window& window);

}  // namespace weir::cli
