#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::cli {

inline constexpr std::string_view wrapping_off = "\x1b[?7l";
inline constexpr std::string_view wrapping_on = "\x1b[?7h";

struct Window {
  std::size_t rows = 24;
  std::size_t columns = 80;
  bool colour = false;
};

bool is_terminal(int descriptor);
/// Whether it is a terminal that can move its cursor.
bool is_screen(int descriptor);
/// Whether it is a screen, and NO_COLOR is not set.
bool takes_colour(int descriptor);
/// Of a screen.
Window window_of(int descriptor);

/// Writes all of `bytes`, waiting for room. False if the descriptor fails first.
bool write_all(int descriptor, std::string_view bytes);

/// Standard error. While it is live, it keeps a view at the bottom of the terminal and scrolls lines above
/// it. Safe to use from any thread.
///
/// The cursor rests on a blank line above the view. Erasing from there is right however the window has been
/// resized, and no mode of the terminal is left changed if the process is killed.
class Console {
 public:
  /// It is live if that is `wanted` and standard error is a terminal that can move its cursor.
  explicit Console(bool wanted);
  ~Console() { end_view(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  bool is_terminal() const { return is_terminal_; }
  bool is_live() const { return live_; }

  /// Whole lines. While a view is shown they may wait for the next `show`.
  void write(std::string_view lines);

  /// Nothing unless the console is live and the process is in the foreground.
  std::optional<Window> window() const;

  /// Replaces the view. Its lines must fit the window with two rows to spare.
  void show(std::vector<std::string> view);

  /// Erases the view for good.
  void end_view();

 private:
  void repaint(std::vector<std::string> view);

  const bool is_terminal_;
  std::atomic<bool> live_;
  std::mutex mutex_;
  std::string waiting_;
  std::vector<std::string> view_;
};

}  // namespace weir::cli
