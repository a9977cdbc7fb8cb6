#pragma once

#include <string>
#include <string_view>
#include <thread>

#include "cli/console.hpp"
#include "tasks/descriptor.hpp"

namespace weir::cli {

/// Keeps the tasks' standard output and the live view from writing over each other.
///
/// Output for the view's own terminal scrolls above it, by whole lines. Output into a pipe ends the view with
/// its first byte, because the reader may print on that terminal. Any other output is left alone.
class OutputRelay {
 public:
  explicit OutputRelay(Console& console);
  ~OutputRelay() { finish(); }
  OutputRelay(const OutputRelay&) = delete;
  OutputRelay& operator=(const OutputRelay&) = delete;

  /// Where the tasks write.
  int descriptor() const;

  /// Passes on what has been written so far, and ends the view.
  void finish();

 private:
  void relay();
  bool pass_on(std::string_view bytes);

  Console& console_;
  bool shares_terminal_ = false;
  tasks::Pipe output_;
  /// Closed by `finish`. `output_` stays open, as a worker that was abandoned may still write to it.
  tasks::Pipe finished_;
  std::string unfinished_line_;
  std::thread thread_;
};

}  // namespace weir::cli
