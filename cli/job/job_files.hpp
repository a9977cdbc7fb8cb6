#pragma once

// What `run`, `check` and `graph` do with a JSL file.

#include <string>

#include "cli/pipeline/runnable.hpp"

namespace weir::cli {

/// Those that are given, and the usual ones.
void set_system_properties(Job& job, const Params& given);
Runnable runnable_job(const Arguments& arguments);
std::string check_job(const Arguments& arguments);
std::string graph_job(const Arguments& arguments);

}  // namespace weir::cli
