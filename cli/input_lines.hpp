#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace weir::cli {

struct InputLine {
  /// From 1.
  std::size_t number = 0;
  /// Without its line ending. It is empty if the line is longer than is kept.
  std::string text = {};
  /// The length of the whole line.
  std::size_t size = 0;
};

/// Reads standard input to its end, and hands over the lines as they come, as many at a time as have come.
/// CRLF ends a line as LF does, a UTF-8 byte order mark is dropped, and blank lines are left out. Throws
/// InvalidArgument for UTF-16.
void read_input_lines(std::size_t longest, const std::function<void(std::vector<InputLine>)>& take);

}  // namespace weir::cli
