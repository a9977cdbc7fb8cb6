#include "cli/console.hpp"

#include <cerrno>

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tasks/environment.hpp"

namespace weir::cli {
namespace {

constexpr std::size_t most_waiting_bytes = 1 << 16;

constexpr std::string_view erase_below = "\r\x1b[J";

}  // namespace

bool is_terminal(int descriptor) { return ::isatty(descriptor) == 1; }

bool is_screen(int descriptor) { return is_terminal(descriptor) && tasks::variable("TERM") != "dumb"; }

bool takes_colour(int descriptor) { return is_screen(descriptor) && tasks::variable("NO_COLOR").empty(); }

Window window_of(int descriptor) {
  Window window{.colour = takes_colour(descriptor)};
  if (winsize size{}; ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
    window.rows = size.ws_row;
    window.columns = size.ws_col;
  }
  return window;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN || errno == EINTR) {
      pollfd writable{.fd = descriptor, .events = POLLOUT, .revents = 0};
      ::poll(&writable, 1, -1);
    } else {
      return false;
    }
  }
  return true;
}

Console::Console(bool wanted)
    : is_terminal_{cli::is_terminal(STDERR_FILENO)}, live_{wanted && is_screen(STDERR_FILENO)} {}

void Console::write(std::string_view lines) {
  const std::lock_guard lock{mutex_};
  waiting_ += lines;
  if (view_.empty() || waiting_.size() >= most_waiting_bytes) repaint(view_);
}

std::optional<Window> Console::window() const {
  if (!live_) return std::nullopt;
  if (const pid_t foreground = ::tcgetpgrp(STDERR_FILENO); foreground > 0 && foreground != ::getpgrp())
    return std::nullopt;
  return window_of(STDERR_FILENO);
}

void Console::show(std::vector<std::string> view) {
  const std::lock_guard lock{mutex_};
  if (live_ && (view != view_ || !waiting_.empty())) repaint(std::move(view));
}

void Console::end_view() {
  const std::lock_guard lock{mutex_};
  live_ = false;
  repaint({});
}

void Console::repaint(std::vector<std::string> view) {
  std::string bytes{view_.empty() ? "" : erase_below};
  bytes += waiting_;
  if (!view.empty()) {
    // A line that wrapped, because the terminal finds it wider than we do, would throw off the way back up.
    bytes += wrapping_off;
    for (const std::string& line : view) bytes.append("\r\n").append(line);
    bytes += fmt::format("{}\r\x1b[{}A", wrapping_on, view.size());
  }
  write_all(STDERR_FILENO, bytes);
  waiting_.clear();
  view_ = std::move(view);
}

}  // namespace weir::cli
