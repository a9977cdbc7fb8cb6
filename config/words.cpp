#include "config/words.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

namespace weir::config {
namespace {

/// Only this much of a name is compared, which keeps a search linear in the number of names.
constexpr std::size_t significant_size = 80;

/// The insertions, deletions, changes and swaps of neighbours that turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string folded(std::string_view word) {
  std::string lower = lower_case(word);
  std::ranges::replace(lower, '-', '_');
  return lower;
}

std::optional<std::pair<std::string, std::string>> split_setting(std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  return std::pair<std::string, std::string>(setting.substr(0, equals), setting.substr(equals + 1));
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string_view>& valid) {
  if (valid.empty()) return fmt::format("unknown {} {}; there is no valid one", what, in_quotes(name));
  const std::string typed = lower_case(name.substr(0, significant_size));
  std::vector<std::size_t> distances;
  distances.reserve(valid.size());
  for (const std::string_view candidate : valid) {
    distances.push_back(edit_distance(typed, lower_case(candidate.substr(0, significant_size))));
  }
  const auto nearest = static_cast<std::size_t>(std::ranges::min_element(distances) - distances.begin());
  return fmt::format("unknown {} {}; the nearest valid one is {}", what, in_quotes(name),
                     in_quotes(valid[nearest]));
}

}  // namespace weir::config
