#pragma once

// Each reads the word that follows an option, and throws InvalidArgument, naming the option.

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include <weir/time.hpp>

namespace weir::cli {

std::uint64_t parse_whole(std::string_view option, std::string_view text, std::uint64_t least,
                          std::uint64_t most = std::numeric_limits<int>::max());

Duration parse_duration_option(std::string_view option, const std::string& text);

/// An RFC 3339 time.
Time parse_exact_time(std::string_view option, const std::string& text);
/// That, or an age.
Time parse_time_option(std::string_view option, const std::string& text);

/// NAME=VALUE.
std::pair<std::string, std::string> parse_setting(std::string_view option, const std::string& text);

}  // namespace weir::cli
