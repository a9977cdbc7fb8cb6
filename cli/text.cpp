#include "cli/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <utility>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "cli/console.hpp"

namespace weir::cli {
namespace {

std::tm local_time(Time time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return local;
}

std::string format_calendar(const char* format, const std::tm& time) {
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &time)};
}

/// The colour of a cell that begins with the name of a state.
Style style_of_state(std::string_view cell) {
  constexpr std::array<std::pair<Style, std::string_view>, 4> words{
      {{Style::red, " failed FAILED blocked timed-out dead overdue "},
       {Style::yellow,
        " cancelled terminated STOPPING STOPPED ABANDONED paused suspended draining retrying "},
       {Style::cyan, " running STARTED in_flight "},
       {Style::green, " completed COMPLETED up "}}};
  const std::string word = fmt::format(" {} ", cell.substr(0, cell.find_first_of(" ,")));
  for (const auto& [style, states] : words) {
    if (states.contains(word)) return style;
  }
  return Style::plain;
}

/// A table's first row holds headings if they are capitals. If not, the first column holds labels.
Style style_of_cell(const std::vector<Row>& rows, std::size_t row, std::size_t column) {
  const Row& first = rows.front();
  const bool headed = !first.empty() && std::ranges::none_of(first.front(), [](char letter) {
    return letter >= 'a' && letter <= 'z';
  });
  if (headed && row == 0) return Style::bold;
  if (!headed && column == 0) return Style::faint;
  if (headed && column >= first.size()) return Style::plain;
  const std::string_view label = headed ? first[column] : rows[row].front();
  const bool is_state = boost::iequals(label, "state") || boost::iequals(label, "batch status");
  return is_state ? style_of_state(rows[row][column]) : Style::plain;
}

}  // namespace

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) return std::string{text};
  const auto replace = [](std::string_view in, const char* old, const char* by) {
    return boost::replace_all_copy(std::string{in}, old, by);
  };
  if (printable(text) == text) return fmt::format("'{}'", replace(text, "'", R"('\'')"));
  return fmt::format("$'{}'", printable(replace(replace(text, "\\", R"(\\)"), "'", R"(\')")));
}

std::string next_page_hint(const std::string& next) {
  return next.empty() ? "" : fmt::format("for more, add --page {}\n", shell_word(next));
}

std::string format_duration(Duration duration) {
  const double seconds = std::max(duration.count(), 0.0);
  if (seconds < 0.9995) return fmt::format("{:.0f}ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.1f}s", seconds);
  const double whole = std::round(seconds);
  const double minutes = std::floor(whole / 60);
  if (minutes < 60) return fmt::format("{:.0f}m{:02.0f}s", minutes, std::fmod(whole, 60));
  return fmt::format("{:.0f}h{:02.0f}m", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string format_distance(Duration ahead) {
  constexpr std::array<std::pair<char, double>, 4> units{{{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};
  for (const auto& [unit, seconds] : units) {
    const double count = std::floor(std::abs(ahead.count()) / seconds);
    if (count >= 1)
      return ahead.count() < 0 ? fmt::format("{:.0f}{} ago", count, unit)
                               : fmt::format("in {:.0f}{}", count, unit);
  }
  return "now";
}

std::string format_time(Time time) {
  const Time now = current_time();
  const std::tm local = local_time(time);
  const bool date_is_plain =
      is_terminal(STDOUT_FILENO) && format_calendar("%F", local) == format_calendar("%F", local_time(now));
  return fmt::format("{} ({})", format_calendar(date_is_plain ? "%T" : "%F %T", local),
                     format_distance(time - now));
}

std::string styled(std::string text, Style style) {
  return style == Style::plain ? std::move(text)
                               : fmt::format("\x1b[{}m{}\x1b[0m", std::to_underlying(style), text);
}

std::string error_line_for_terminal(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  std::string last{line.substr(line.rfind('\r') + 1)};
  std::ranges::replace(last, '\t', ' ');
  return printable(last);
}

std::string format_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    while (!row.empty() && row.back().empty()) row.pop_back();
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], width(row[column]));
    }
  }
  const bool colour = takes_colour(STDOUT_FILENO);
  std::string table;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < rows[row].size(); ++column) {
      const std::string& cell = rows[row][column];
      table += colour ? styled(cell, style_of_cell(rows, row, column)) : cell;
      if (column + 1 < rows[row].size()) table.append(widths[column] + 2 - width(cell), ' ');
    }
    table += '\n';
  }
  return table;
}

}  // namespace weir::cli
