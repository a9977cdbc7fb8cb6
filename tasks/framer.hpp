#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tasks/chunk.hpp"

namespace weir::tasks {

/// Where a stream may be cut into chunks. Each value also satisfies those before it.
enum class Framing { anywhere, whole_lines, single_lines };

/// Cuts a stream as its readers need. It holds back nothing but an unfinished line.
class Framer {
 public:
  Framer(Framing framing, ChunkHandler deliver) : framing_{framing}, deliver_{std::move(deliver)} {}

  /// Throws LimitExceeded for a line that must stay whole and is too long.
  void write(const Chunk& chunk);
  /// Delivers an unfinished line, with a newline.
  void finish();
  /// Delivers an unfinished line as it is.
  void flush();

 private:
  void hold(std::string_view text);

  Framing framing_;
  ChunkHandler deliver_;
  std::string unfinished_;
};

/// Cuts a command's standard error into lines, and a line that is too long into several.
class ErrorLines {
 public:
  explicit ErrorLines(std::function<void(std::string_view)> deliver) : deliver_{std::move(deliver)} {}

  void write(std::string_view text);
  void finish();

  /// The last line that was not blank.
  const std::string& last() const { return last_; }
  /// The end of all that was written. It begins with a line, unless the last is too long for that.
  std::string tail() const;

 private:
  void end_line();

  std::function<void(std::string_view)> deliver_;
  std::string line_;
  std::string last_;
  std::string recent_;
};

}  // namespace weir::tasks
