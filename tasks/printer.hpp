#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string_view>

#include "tasks/descriptor.hpp"

namespace weir::tasks {

/// An output that several workers share.
class Printer {
 public:
  explicit Printer(int descriptor) : descriptor_{descriptor} {}
  explicit Printer(Descriptor owned) : owned_{std::move(owned)}, descriptor_{owned_.get()} {}

  /// Writes the bytes with no other worker's among them. Throws ReaderLeft if the output has been closed, and
  /// Stopped rather than wait after a stop.
  void print(std::string_view bytes, const std::stop_token& stop);

 private:
  class Turn;

  Descriptor owned_;
  int descriptor_;
  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  bool in_use_ = false;
};

}  // namespace weir::tasks
