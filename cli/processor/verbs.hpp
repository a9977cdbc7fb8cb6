#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weir/log_handle.hpp>
#include <weir/processor.hpp>

#include "cli/common.hpp"

namespace weir::cli {

struct LogArguments {
  /// Of the log or of the processor.
  std::string name;
  std::optional<LogStart> from;
  std::optional<std::size_t> limit;
  bool keyless = false;
  TrimOptions trim;

  // For `processor run`.
  std::string log;
  std::string command;
  ProcessorOptions options;
  bool drain = false;

  /// A segment's id, or a number of segments.
  std::string number;
  Duration ban = default_release_ban;
  ResetOptions reset;
  std::optional<std::string> key;
  std::string discarded_key;
  std::optional<Token> event;
};

/// Gives the exit code, and throws if it is refused.
using LogVerb = int(const Common& common, const LogArguments& arguments);

namespace log_verbs {

LogVerb append;
LogVerb read;
LogVerb follow;
LogVerb status;
LogVerb trim;

}  // namespace log_verbs

namespace processor_verbs {

LogVerb run;
LogVerb list;
LogVerb status;
LogVerb split;
LogVerb merge;
LogVerb scale;
LogVerb release;
LogVerb reset;
LogVerb remove;
LogVerb letters;
LogVerb retry;
LogVerb discard;

}  // namespace processor_verbs
}  // namespace weir::cli
