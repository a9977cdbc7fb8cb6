#include <cwchar>

#include <boost/nowide/utf/utf.hpp>
#include <fmt/core.h>

#include <weir/detail/text.hpp>

namespace weir::detail {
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

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 80;
  return fmt::format(R"("{}{}")", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string lower_case(std::string_view text) {
  std::string lowered{text};
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

}  // namespace weir::detail
