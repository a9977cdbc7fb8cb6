#pragma once

#include <functional>
#include <string_view>

namespace weir {

enum class LogLevel { debug, info, warning, error };

/// Receives Weir's own diagnostics, from any thread. It must not block or throw.
using LogSink = std::function<void(LogLevel, std::string_view)>;

/// The default sink: warnings and errors go to standard error.
LogSink standard_error_log();

}  // namespace weir
