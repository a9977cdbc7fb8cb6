#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/job.hpp>

#include "tasks/printer.hpp"

namespace weir::tasks {

/// A JSL file, and the commands that stand for its artifacts.
struct CommandJob {
  detail::JobDefinition definition = {};
  /// From a pattern of refs to a command, in the order written.
  std::vector<std::pair<std::string, std::string>> commands = {};
};

/// Where a job's commands run, and where their output goes.
struct CommandSite {
  using ErrorHandler = std::function<void(const std::string& element, std::string_view line)>;

  std::shared_ptr<Printer> output = nullptr;
  /// Called from any thread.
  ErrorHandler on_error_line = nullptr;
  Params variables = {};
  /// Empty for this process's directory.
  std::string dir = {};
  Duration stop_timeout = TaskOptions{}.stop_timeout;
};

CommandSite site_with(const StandardStreams& streams);
Job make_job(const CommandJob& job, CommandSite site);

}  // namespace weir::tasks
