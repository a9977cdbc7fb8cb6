#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/pipeline_file.hpp>

namespace weir::config {

/// A fault at a line of the file that is being read. Whoever opened the file makes a FileError of it.
struct Refusal : Error {
  Refusal(int at, const std::string& cause) : Error{cause}, line{at} {}

  FileError in(std::string_view path) const {
    return FileError{fmt::format("{}:{}: {}", path, line, what())};
  }

  /// Counts from 1.
  int line;
};

template <class... Arguments>
[[noreturn]] void refuse(int line, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Refusal{line, fmt::format(cause, std::forward<Arguments>(arguments)...)};
}

/// Calls `function`, and blames `line` for an InvalidArgument that it throws.
template <class Function>
auto at_line(int line, Function function) {
  try {
    return function();
  } catch (const InvalidArgument& error) {
    throw Refusal{line, error.what()};
  }
}

/// Says that `name` is not a known `what`, and which of the `valid` names is nearest to it.
std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string_view>& valid);

/// The text in quotes, cut short if it would swamp a message.
std::string quote(std::string_view text);

/// Changes ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

}  // namespace weir::config
