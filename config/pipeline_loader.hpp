#pragma once

#include <memory>
#include <string>

#include <weir/status.hpp>

#include "tasks/command_pipeline.hpp"

namespace weir::config {

struct JobLoading {
  /// For the job tasks that name no artifacts of their own.
  std::string artifacts = {};
  /// Whether a ref without an artifact is refused.
  bool complete = false;
};

/// Throws InvalidArgument for a param that is not declared.
void check_params(const Params& given, const Params& declared);

/// Reads and checks a pipeline file and those that it includes, and checks that it declares each of the
/// `given` params. Throws FileError.
std::shared_ptr<const tasks::CommandPipeline> load_commands(const std::string& path, const Params& given = {},
                                                            const JobLoading& jobs = {});

}  // namespace weir::config
