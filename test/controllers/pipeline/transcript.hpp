#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace weir::test {

/// Gives `step` the command of each line of the form `command => results`, and checks what it returns.
void check_transcript(std::string_view transcript,
                      const std::function<std::string(const std::string&)>& step);

}  // namespace weir::test
