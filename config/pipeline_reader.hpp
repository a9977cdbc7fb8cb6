#pragma once

#include <functional>
#include <memory>
#include <string>

#include "config/field.hpp"
#include "tasks/command_pipeline.hpp"

namespace weir::config {

/// A pipeline file that has passed every check.
struct PipelineFile {
  std::shared_ptr<const tasks::CommandPipeline> commands = nullptr;
  /// Where `params` is, or 1.
  int params_line = 1;
};

/// Gives the pipeline in the file that a `pipeline` key names.
using Includer = std::function<std::shared_ptr<const tasks::CommandPipeline>(const Field& path)>;

/// Reads and checks the document of a pipeline file. Throws Refusal.
PipelineFile read_pipeline(const Yaml& document, std::string default_name, const Includer& include);

}  // namespace weir::config
