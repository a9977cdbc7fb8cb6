#include "cli/option_values.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/error.hpp>

#include "cli/text.hpp"
#include "config/duration.hpp"
#include "config/words.hpp"
#include "json/parts.hpp"

namespace weir::cli {
namespace {

[[noreturn]] void refuse_value(std::string_view option, std::string_view takes, std::string_view text) {
  throw InvalidArgument{fmt::format("{} takes {}, not {}", option, takes, in_quotes(text))};
}

}  // namespace

std::uint64_t parse_whole(std::string_view option, std::string_view text, std::uint64_t least,
                          std::uint64_t most) {
  const auto number = detail::parse_number<std::uint64_t>(text);
  if (number && *number >= least && *number <= most) return *number;
  refuse_value(option, fmt::format("a whole number from {} to {}", least, most), text);
}

Duration parse_duration_option(std::string_view option, const std::string& text) {
  try {
    return config::parse_duration(text);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format("{}: {}", option, error.what())};
  }
}

Time parse_exact_time(std::string_view option, const std::string& text) {
  if (const std::optional<Time> time = json::parse_time(text)) return *time;
  refuse_value(option, "a time such as 2027-01-02T15:04:05Z", text);
}

Time parse_time_option(std::string_view option, const std::string& text) {
  if (const std::optional<Time> time = json::parse_time(text)) return *time;
  try {
    const Time now = current_time();
    const Duration ago = std::min<Duration>(config::parse_duration(text), now.time_since_epoch());
    return now - std::chrono::round<Time::duration>(ago);
  } catch (const InvalidArgument&) {
    refuse_value(option, "a time such as 2027-01-02T15:04:05Z, or an age such as 2h", text);
  }
}

std::pair<std::string, std::string> parse_setting(std::string_view option, const std::string& text) {
  if (auto setting = config::split_setting(text)) return std::move(*setting);
  refuse_value(option, "NAME=VALUE", text);
}

}  // namespace weir::cli
