#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "tasks/descriptor.hpp"

namespace weir::tasks {

/// An output that several workers share. It adds a newline only to keep one writer's bytes off another's
/// line, so those of a writer that prints alone are unchanged.
class Printer {
 public:
  enum class Writer : std::uint64_t {};

  explicit Printer(int descriptor) : descriptor_{descriptor} {}
  explicit Printer(Descriptor owned) : owned_{std::move(owned)}, descriptor_{owned_.get()} {}

  Writer new_writer() { return Writer{++writers_}; }

  /// Writes the bytes with no other worker's among them. Throws ReaderLeft if the output has been closed, and
  /// Stopped rather than wait after a stop.
  void print(Writer writer, std::string_view bytes, const std::stop_token& stop);
  /// Ends the writer's last line, if another has printed too. Throws as `print` does.
  void finish(Writer writer, const std::stop_token& stop);

  /// Adds a line to a command's messages. Work does not fail for want of a place to put those, so it throws
  /// nothing if the line cannot be written.
  void print_message(std::string line, const std::stop_token& stop);

 private:
  class Turn;

  void write(std::string_view bytes, const std::stop_token& stop);

  Descriptor owned_;
  int descriptor_;
  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  bool in_use_ = false;
  std::atomic<std::uint64_t> writers_ = 0;
  /// Only the holder of the turn changes these.
  std::atomic<Writer> last_writer_{};
  std::atomic<bool> within_line_ = false;
  bool shared_ = false;
};

}  // namespace weir::tasks
