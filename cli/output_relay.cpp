#include "cli/output_relay.hpp"

#include <array>
#include <utility>

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weir::cli {
namespace {

constexpr std::size_t block_size = 1 << 16;

}  // namespace

OutputRelay::OutputRelay(Console& console) : console_{console} {
  struct stat output{};
  struct stat error{};
  if (!console.is_live() || ::fstat(STDOUT_FILENO, &output) != 0 || ::fstat(STDERR_FILENO, &error) != 0)
    return;
  shares_terminal_ = output.st_rdev == error.st_rdev;
  if (!S_ISFIFO(output.st_mode) && !S_ISSOCK(output.st_mode) && ::isatty(STDOUT_FILENO) == 0) return;
  output_ = tasks::Pipe::open();
  finished_ = tasks::Pipe::open();
  thread_ = std::thread{[this] { relay(); }};
}

int OutputRelay::descriptor() const { return output_.writer ? output_.writer.get() : STDOUT_FILENO; }

void OutputRelay::finish() {
  finished_.writer.close();
  if (thread_.joinable()) thread_.join();
  console_.end_view();
  if (!unfinished_line_.empty()) console_.write(std::exchange(unfinished_line_, {}) + '\n');
}

void OutputRelay::relay() {
  std::string block(block_size, '\0');
  std::array<pollfd, 2> watched{{{output_.reader.get(), POLLIN, 0}, {finished_.reader.get(), POLLIN, 0}}};
  while (true) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents == 0) break;
    const ssize_t size = ::read(output_.reader.get(), block.data(), block.size());
    if (size <= 0 || !pass_on({block.data(), static_cast<std::size_t>(size)})) break;
  }
  // If our reader has gone, the tasks now find that theirs has.
  output_.reader.close();
}

bool OutputRelay::pass_on(std::string_view bytes) {
  if (!shares_terminal_) {
    console_.end_view();
    return write_all(STDOUT_FILENO, bytes);
  }
  unfinished_line_ += bytes;
  std::size_t whole = unfinished_line_.rfind('\n') + 1;
  if (unfinished_line_.size() - whole > block_size) {
    // The view cannot be drawn in the middle of a line, and this one is too long to wait for.
    console_.end_view();
    whole = unfinished_line_.size();
  }
  console_.write(std::string_view{unfinished_line_}.substr(0, whole));
  unfinished_line_.erase(0, whole);
  return true;
}

}  // namespace weir::cli
