#pragma once

// What `run`, `check` and `graph` do with a JSL file.

#include <string>

#include "cli/pipeline/runnable.hpp"

namespace weir::cli {

Runnable runnable_job(const Arguments& arguments);
std::string check_job(const Arguments& arguments);
std::string graph_job(const Arguments& arguments);

}  // namespace weir::cli
