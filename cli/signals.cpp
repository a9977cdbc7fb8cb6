#include "cli/signals.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <tuple>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "cli/pipeline/verbs.hpp"

namespace weir::cli::signals {
namespace {

constexpr unsigned seconds_to_terminate = 5;

/// Carries a byte for each signal, and 0 for a call of `wake`.
std::array<int, 2> pipe_ends{-1, -1};
std::atomic<int> interrupts = 0;

void send(int signal) {
  const int saved = errno;
  const auto byte = static_cast<unsigned char>(signal);
  std::ignore = ::write(pipe_ends[1], &byte, 1);
  errno = saved;
}

void leave(int signal) { ::_exit(exit_code::after_signal(signal)); }

void interrupt(int signal) {
  const int count = ++interrupts;
  if (count == 2) ::alarm(seconds_to_terminate);
  if (count == 3) leave(signal);
  send(signal);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

void handle_unless_ignored(int signal, void (*handler)(int)) {
  struct sigaction current{};
  ::sigaction(signal, nullptr, &current);
  if (current.sa_handler != SIG_IGN) handle(signal, handler);
}

}  // namespace

void exit_at_once() {
  handle(SIGINT, leave);
  handle(SIGTERM, leave);
  handle_unless_ignored(SIGHUP, leave);
  handle(SIGPIPE, [](int) {});
}

void queue() {
  if (::pipe2(pipe_ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error{errno, std::generic_category(), "pipe"};
  handle(SIGALRM, [](int) { leave(SIGINT); });
  handle(SIGINT, interrupt);
  handle(SIGTERM, send);
  handle_unless_ignored(SIGHUP, send);
  handle_unless_ignored(SIGTSTP, send);
}

std::optional<int> next(Duration limit) {
  pollfd readable{.fd = pipe_ends[0], .events = POLLIN, .revents = 0};
  ::poll(&readable, 1, limit == forever ? -1 : static_cast<int>(limit / std::chrono::milliseconds{1}));
  unsigned char signal = 0;
  if (::read(pipe_ends[0], &signal, 1) != 1 || signal == 0) return std::nullopt;
  return signal;
}

bool ask_to_stop(Duration limit) {
  const std::optional<int> signal = next(limit);
  if (signal == SIGTSTP) std::raise(SIGSTOP);
  return signal && signal != SIGTSTP;
}

void wake() { send(0); }

}  // namespace weir::cli::signals
