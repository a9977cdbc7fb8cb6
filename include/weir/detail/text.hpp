#pragma once

// Reading users' text, and making it safe to show.

#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weir::detail {

/// The text with each byte that is not UTF-8 written as \xNN.
std::string valid_utf8(std::string_view text);

/// Like `valid_utf8`, with control characters written out too, so that a terminal shows them and obeys none.
std::string printable(std::string_view text);

/// Printable text, cut or padded to fill exactly `columns` of a terminal.
std::string fit(std::string_view text, std::size_t columns);

/// The columns that printable text takes up.
std::size_t width(std::string_view text);

/// The text in quotes, cut short if it would swamp a message.
std::string in_quotes(std::string_view text);

/// Such as "1 task" and "2 tasks".
std::string counted(std::size_t count, std::string_view noun);

/// Changes ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

/// Nothing unless all of the text is such a number.
template <class Number>
std::optional<Number> parse_number(std::string_view text, auto... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

/// By its byte order mark.
inline bool is_utf16(std::string_view text) {
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
}

}  // namespace weir::detail
