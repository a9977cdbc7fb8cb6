#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

namespace weir {

/// Writes each character that could be markup as a numbered entity, which both Mermaid and DOT have.
inline std::string escape_markup(std::string_view text, std::string_view entity_prefix) {
  std::string escaped;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    // In UTF-8, the controls from 0x80 to 0x9f are that byte after 0xc2.
    const bool high_control = byte >= 0x80 && byte < 0xa0 && escaped.ends_with('\xc2');
    if (high_control) escaped.pop_back();
    if (byte < ' ' || byte == 0x7f || high_control || std::string_view{"\"\\&#<>`%;"}.contains(character)) {
      escaped += fmt::format("{}{};", entity_prefix, byte);
    } else {
      escaped += character;
    }
  }
  return escaped;
}

}  // namespace weir
