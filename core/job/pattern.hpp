#pragma once

#include <string_view>

namespace weir::job {

/// Whether the pattern matches all of the text. `*` is any run of characters, `?` is one character of UTF-8,
/// and nothing else is special.
bool matches(std::string_view pattern, std::string_view text);

}  // namespace weir::job
