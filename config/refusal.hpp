#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/pipeline_file.hpp>

#include "config/words.hpp"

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

}  // namespace weir::config
