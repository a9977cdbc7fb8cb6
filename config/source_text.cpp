#include "config/source_text.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <string_view>
#include <system_error>

#include <iconv.h>

#include <weir/limits.hpp>

#include "config/refusal.hpp"

namespace weir::config {
namespace {

using namespace std::string_view_literals;

/// By the table in section 5.2 of the YAML specification.
const char* encoding_of(std::string_view bytes) {
  const auto has = [&](std::size_t at, std::string_view part) {
    return bytes.size() >= at && bytes.substr(at).starts_with(part);
  };
  if (has(0, "\0\0"sv)) return "UTF-32BE";
  if (has(0, "\xff\xfe\0\0"sv) || has(1, "\0\0\0"sv)) return "UTF-32LE";
  if (has(0, "\xfe\xff") || has(0, "\0"sv)) return "UTF-16BE";
  if (has(0, "\xff\xfe") || has(1, "\0"sv)) return "UTF-16LE";
  return "UTF-8";
}

struct Converted {
  std::string text;
  /// If not, `text` is what came before the first bad byte.
  bool whole;
};

Converted to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) refuse(1, "this system cannot decode {}", encoding);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  text.resize(text.size() - out_left);
  return {std::move(text), in_left == 0};
}

}  // namespace

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (file && bytes.size() <= limits::file_size.most) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  limits::file_size.check(bytes.size(), fmt::format("what was read of {}", path));
  if (!file.eof()) {
    throw InvalidArgument{fmt::format("cannot read {}: {}", path, std::generic_category().message(errno))};
  }
  return bytes;
}

std::string decode_yaml(std::string bytes) {
  const char* encoding = encoding_of(bytes);
  const Converted converted = to_utf8(std::move(bytes), encoding);
  std::string_view characters = converted.text;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  while (characters.starts_with(byte_order_mark)) characters.remove_prefix(byte_order_mark.size());

  std::string text;
  int line = 1;
  char previous = '\0';
  for (const char character : characters) {
    if (character == '\r' || (character == '\n' && previous != '\r')) {
      text += '\n';
      ++line;
    } else if (static_cast<unsigned char>(character) >= ' ' || character == '\t') {
      text += character;
    } else if (character != '\n') {
      refuse(line, "YAML does not allow the control character {:#04x}", static_cast<int>(character));
    }
    previous = character;
  }
  if (!converted.whole) refuse(line, "this line is not valid {}; save the file as UTF-8", encoding);
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

}  // namespace weir::config
