#pragma once

#include <string>

#include "tasks/job/command_job.hpp"

namespace weir::config {

/// Whether a definition file is a job's and not a pipeline's, by its extension or else by how it begins.
bool is_jsl(const std::string& path);

/// Reads a JSL file and, unless its path is empty, a file of artifacts. What the job means is not checked.
/// Throws FileError.
tasks::CommandJob load_job(const std::string& path, const std::string& artifacts);

}  // namespace weir::config
