#pragma once

#include <string>

#include "cli/common.hpp"

namespace weir::cli {

enum class GraphFormat { mermaid, dot };

/// The command line. Each verb reads the members that it has options for.
struct Arguments : Common {
  std::string file = {};
  std::string id = {};
  Params params = {};
  std::string artifacts = {};
  Params system_properties = {};
  GraphFormat format = GraphFormat::mermaid;
  std::optional<State> state = {};
  bool terminate = false;
  TaskId task = {};
  BreakerCommand breaker = BreakerCommand::reset;

  const Arguments& with(const Common& common) {
    Common::operator=(common);
    return *this;
  }
};

std::string show_runs(const RunPage& page, bool as_json);

// Each takes a pipeline or a job, and throws if it is refused.

/// Returns the exit code.
int run(Arguments arguments);

// These return what to print.
std::string check(const Arguments& arguments);
std::string graph(const Arguments& arguments);
std::string status(const Arguments& arguments);
std::string list(const Arguments& arguments);
std::string history(const Arguments& arguments);
std::string cancel(const Arguments& arguments);
std::string retry(const Arguments& arguments);
std::string remove(const Arguments& arguments);
std::string breaker(const Arguments& arguments);

}  // namespace weir::cli
