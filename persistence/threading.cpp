#include "persistence/threading.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/wait.hpp"

namespace weir::store {

using namespace std::chrono_literals;

Descriptor::Descriptor(Descriptor&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Signal::Signal() : event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
  if (event_.get() < 0) throw std::system_error{errno, std::generic_category(), "eventfd"};
}

void Signal::raise() { ::eventfd_write(event_.get(), 1); }

void Signal::lower() {
  eventfd_t count = 0;
  ::eventfd_read(event_.get(), &count);
}

Signal::Woken Signal::wait(Duration limit, int fd, short events) const {
  const auto deadline = steady_deadline(limit);
  std::array<pollfd, 2> fds{{{event_.get(), POLLIN, 0}, {fd, events, 0}}};
  do {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const auto timeout = std::clamp<std::chrono::milliseconds>(left, 0ms, 24h);
    if (::poll(fds.data(), fds.size(), static_cast<int>(timeout.count())) > 0) {
      return fds[0].revents != 0 ? Woken::raised : Woken::ready;
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return Woken::timed_out;
}

Thread::Thread(std::function<void()> body) {
  std::promise<void> end;
  ended_ = end.get_future();
  thread_ = std::thread{[body = std::move(body), end = std::move(end)]() mutable {
    sigset_t pipe;
    ::sigemptyset(&pipe);
    ::sigaddset(&pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &pipe, nullptr);
    ::pthread_setname_np(::pthread_self(), "weir-store");
    body();
    end.set_value();
  }};
}

Thread::~Thread() {
  if (!thread_.joinable()) return;
  if (thread_.get_id() != std::this_thread::get_id() && ended_.wait_for(2s) == std::future_status::ready) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

Duration backoff(unsigned failures) { return failures <= 1 ? 0ms : 2ms * (1 << std::min(failures, 7U)); }

}  // namespace weir::store
