#pragma once

#include <functional>

#include "cli/common.hpp"

namespace weir::cli {

/// Calls `show` once a second, until a signal ends the process. On a screen, what it prints replaces what it
/// printed before. Elsewhere, and as JSON, that is added whenever it differs.
///
/// Throws what the first call throws. A later error is shown with the last output for as long as it lasts.
[[noreturn]] void watch(const Common& common, const std::function<int(const Common&)>& show);

}  // namespace weir::cli
