#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cli/pipeline/progress.hpp"
#include "cli/pipeline/verbs.hpp"

namespace weir::cli {

/// A pipeline or job that has been read and checked, as `weir run` needs it.
struct Runnable {
  std::shared_ptr<Progress> progress;
  std::function<RunHandle(Runtime&, const std::string& id)> start;
  /// What follows "run ID" in the last line.
  std::function<std::string(const Client&, const std::string& id, const Outcome&)> describe_end;
  /// Whether running its id again remembers what --set gave.
  bool keeps_params = true;
};

std::string new_run_id();
/// Nothing stands for a run that was left to be resumed.
int exit_code_of(const std::optional<Outcome>& outcome);

}  // namespace weir::cli
