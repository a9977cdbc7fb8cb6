#include "config/duration.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/error.hpp>

#include "config/words.hpp"

namespace weir::config {
namespace {

using namespace std::chrono_literals;

/// Removes and returns the leading run of `characters`, and drops the blanks after it.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(std::min(text.find_first_not_of(" \t", taken.size()), text.size()));
  return taken;
}

Duration length_of(std::string_view unit) {
  const std::vector<std::pair<Duration, std::vector<std::string_view>>> units{
      {1s, {"s", "sec", "secs", "second", "seconds"}},
      {1ms, {"ms", "msec", "msecs", "millis", "millisecond", "milliseconds"}},
      {1min, {"m", "min", "mins", "minute", "minutes"}},
      {1h, {"h", "hr", "hrs", "hour", "hours"}},
      {24h, {"d", "day", "days"}},
  };
  std::vector<std::string_view> valid;
  for (const auto& [length, names] : units) {
    if (std::ranges::contains(names, unit)) return length;
    valid.append_range(names);
  }
  throw InvalidArgument{unknown_name("unit", unit, valid)};
}

}  // namespace

Duration parse_duration(std::string_view text) {
  const std::string lowered = lower_case(text);
  std::string_view rest = lowered;
  take(rest, " \t");
  Duration total{};
  do {
    const std::string_view digits = take(rest, "0123456789.");
    const std::string_view unit = take(rest, "abcdefghijklmnopqrstuvwxyz");
    const std::optional<double> count = detail::parse_number<double>(digits);
    if (!count || (unit.empty() && !rest.empty())) {
      throw InvalidArgument{fmt::format("{} is not a duration, such as 30s, 1.5m or 1h30m", in_quotes(text))};
    }
    if (unit.empty()) {
      throw InvalidArgument{fmt::format("the duration {} needs a unit: ms, s, m, h or d", in_quotes(text))};
    }
    total += *count * length_of(unit);
  } while (!rest.empty());
  return total;
}

}  // namespace weir::config
