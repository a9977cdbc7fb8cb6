#include "core/job/pattern.hpp"

#include <optional>
#include <tuple>
#include <utility>

namespace weir::job {
namespace {

void drop_character(std::string_view& text) {
  do {
    text.remove_prefix(1);
  } while (!text.empty() && (text.front() & 0xC0) == 0x80);
}

}  // namespace

// Not fnmatch, to which brackets are special and a character depends on the host's locale.
bool matches(std::string_view pattern, std::string_view text) {
  // What follows the latest star, in each. An earlier star never needs to take more.
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star.emplace(pattern, text);
    } else if (pattern.starts_with('?')) {
      pattern.remove_prefix(1);
      drop_character(text);
    } else if (pattern.starts_with(text.front())) {
      pattern.remove_prefix(1);
      text.remove_prefix(1);
    } else if (after_star) {
      drop_character(after_star->second);
      std::tie(pattern, text) = *after_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace weir::job
