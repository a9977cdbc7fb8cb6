#pragma once

#include <string>
#include <unordered_map>

#include "tasks/command_pipeline.hpp"

namespace weir::tasks {

/// Digests what decides a task's result, and leaves out its policies and timeouts. Versions are stored, so a
/// change to the encoding makes resumed runs repeat their work.
class Versions {
 public:
  std::string of(const CommandTask& task);

 private:
  const std::string& of(const CommandPipeline& child);

  /// Files that include one file twice, level upon level, would otherwise take exponential time.
  std::unordered_map<const CommandPipeline*, std::string> children_;
};

}  // namespace weir::tasks
