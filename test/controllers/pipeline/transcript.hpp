#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <weir/status.hpp>

namespace weir::test {

/// Gives `step` the command of each `command => results` line, and requires that it returns the results.
void check_transcript(std::string_view transcript,
                      const std::function<std::string(const std::string&)>& step);

std::string_view describe(StopReason reason);
/// The state, and any failures in brackets.
std::string describe(const Outcome& outcome);

}  // namespace weir::test
