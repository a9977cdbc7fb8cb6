#include "cli/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <cwchar>

#include <boost/algorithm/string/replace.hpp>
#include <boost/nowide/utf/utf.hpp>
#include <fmt/core.h>

namespace weir::cli {
namespace {

namespace utf = boost::nowide::utf;

struct Character {
  /// `utf::illegal` for a byte that is not UTF-8.
  utf::code_point code;
  std::string_view bytes;
};

Character take_character(std::string_view& text) {
  const auto* end = text.begin();
  Character character{utf::utf_traits<char>::decode(end, text.end()), {text.begin(), end}};
  if (!utf::is_valid_codepoint(character.code)) character = {utf::illegal, text.substr(0, 1)};
  text.remove_prefix(character.bytes.size());
  return character;
}

bool is_control(utf::code_point code) {
  const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < ' ' || (code >= 0x7f && code < 0xa0) || reorders_text;
}

std::string escape(std::string_view text, bool controls_too) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    if (code != utf::illegal && !(controls_too && is_control(code))) {
      escaped += bytes;
    } else if (code == '\n' || code == '\t') {
      escaped += code == '\n' ? "\\n" : "\\t";
    } else {
      for (const char byte : bytes) escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return escaped;
}

std::size_t width_of(const Character& character) {
  const int columns = ::wcwidth(static_cast<wchar_t>(character.code));
  return columns < 0 ? 1 : static_cast<std::size_t>(columns);
}

}  // namespace

std::string valid_utf8(std::string_view text) { return escape(text, false); }

std::string printable(std::string_view text) { return escape(text, true); }

std::string fit(std::string_view text, std::size_t columns) {
  std::string fitted;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (width_of(character) > columns) break;
    columns -= width_of(character);
    fitted += character.bytes;
  }
  return fitted.append(columns, ' ');
}

std::size_t width(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) columns += width_of(take_character(text));
  return columns;
}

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

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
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

std::string format_time(Time time) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm local{};
  ::localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &local)};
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
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += column + 1 == row.size() ? row[column] : fit(row[column], widths[column] + 2);
    }
    table += '\n';
  }
  return table;
}

}  // namespace weir::cli
