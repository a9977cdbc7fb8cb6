#pragma once

#include <functional>
#include <memory>
#include <optional>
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

/// Reads the files that tasks name.
struct Includer {
  std::function<std::shared_ptr<const tasks::CommandPipeline>(const Field& path)> pipeline;
  std::function<std::shared_ptr<const tasks::CommandJob>(const Field& path,
                                                         const std::optional<Field>& artifacts)>
      job;
};

/// Reads and checks the document of a pipeline file. Throws Refusal.
PipelineFile read_pipeline(const Yaml& document, std::string default_name, const Includer& include);

}  // namespace weir::config
