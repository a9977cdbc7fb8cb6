#include "tasks/descriptor.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cmath>
#include <csignal>
#include <mutex>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <weir/limits.hpp>

namespace weir::tasks {
namespace {

/// Keeps the SIGPIPE of this thread's writes from the host, whose handlers are not ours to change.
class SigpipeBlock {
 public:
  SigpipeBlock() {
    ::sigemptyset(&sigpipe_);
    ::sigaddset(&sigpipe_, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &sigpipe_, &before_);
  }
  ~SigpipeBlock() {
    const timespec no_wait{};
    ::sigtimedwait(&sigpipe_, nullptr, &no_wait);
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }
  SigpipeBlock(const SigpipeBlock&) = delete;
  SigpipeBlock& operator=(const SigpipeBlock&) = delete;

 private:
  sigset_t sigpipe_{};
  sigset_t before_{};
};

/// How many bytes were written, which may be none.
std::size_t write_some(int descriptor, std::string_view bytes, const StopEvent& stop) {
  if (!wait_until_ready(descriptor, POLLOUT, stop)) throw Stopped{};
  const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
  if (written >= 0) return static_cast<std::size_t>(written);
  if (errno == EPIPE || errno == ECONNRESET) throw ReaderLeft{};
  if (errno != EAGAIN && errno != EINTR) throw_errno("write the output");
  return 0;
}

}  // namespace

void throw_errno(std::string_view action) {
  const std::string cause = std::generic_category().message(errno);
  throw Error{fmt::format("cannot {}: {}", action, cause)};
}

Descriptor::Descriptor(int result, std::string_view action) : number_{result} {
  if (result < 0) throw_errno(action);
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  close();
  number_ = std::exchange(other.number_, -1);
  return *this;
}

Descriptor Descriptor::duplicate() const {
  return {::fcntl(number_, F_DUPFD_CLOEXEC, 0), "copy a descriptor"};
}

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

Pipe Pipe::open() {
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
  return {{ends[0], {}}, {ends[1], {}}};
}

void PipeSizer::fit(int pipe, std::size_t passed) {
  constexpr std::size_t default_pipe_size = std::size_t{64} * 1024;
  if (passed < default_pipe_size || std::exchange(enlarged_, true)) return;
  ::fcntl(pipe, F_SETPIPE_SZ, static_cast<int>(limits::chunk_size));  // A refusal costs only speed.
}

StopEvent::StopEvent(const std::stop_token& token)
    : event_{::eventfd(0, EFD_CLOEXEC), "make an event descriptor"}, callback_{token, Raise{event_.get()}} {}

void StopEvent::Raise::operator()() const { ::eventfd_write(event, 1); }

void poll_for(std::span<pollfd> descriptors, Duration limit) {
  const double milliseconds = std::clamp<double>(std::ceil(limit.count() * 1000), 0, INT_MAX);
  const int timeout = limit == forever ? -1 : static_cast<int>(milliseconds);
  if (::poll(descriptors.data(), descriptors.size(), timeout) < 0 && errno != EINTR) throw_errno("poll");
}

bool wait_until_ready(int descriptor, short events, const StopEvent& stop) {
  std::array<pollfd, 2> watched{{{descriptor, events, 0}, {stop.get(), POLLIN, 0}}};
  while (watched[0].revents == 0 && watched[1].revents == 0) poll_for(watched, forever);
  return watched[0].revents != 0;
}

std::size_t bytes_waiting(int pipe) {
  int waiting = 0;
  if (::ioctl(pipe, FIONREAD, &waiting) != 0) throw_errno("measure a pipe");
  return static_cast<std::size_t>(waiting);
}

struct ChunkReader::Spares {
  std::mutex mutex;
  std::vector<std::unique_ptr<char[]>> buffers;
};

std::shared_ptr<char[]> ChunkReader::borrow_buffer() {
  if (!spares_) spares_ = std::make_shared<Spares>();
  std::unique_ptr<char[]> buffer;
  if (const std::lock_guard lock{spares_->mutex}; !spares_->buffers.empty()) {
    buffer = std::move(spares_->buffers.back());
    spares_->buffers.pop_back();
  }
  if (!buffer) buffer = std::make_unique_for_overwrite<char[]>(limits::chunk_size);
  return {buffer.release(), [spares = spares_](char* returned) {
            const std::lock_guard lock{spares->mutex};
            spares->buffers.emplace_back(returned);
          }};
}

std::optional<Chunk> ChunkReader::read(int descriptor) {
  std::shared_ptr<char[]> buffer = borrow_buffer();
  const ssize_t result = TEMP_FAILURE_RETRY(::read(descriptor, buffer.get(), limits::chunk_size));
  if (result < 0) throw_errno("read the input");
  if (result == 0) return std::nullopt;
  const auto size = static_cast<std::size_t>(result);
  // A few bytes must not keep a whole buffer alive.
  if (size < limits::chunk_size / 16) return Chunk::copy_of({buffer.get(), size});
  return Chunk{std::move(buffer), size};
}

void read_all(int descriptor, const StopEvent& stop, const ChunkHandler& deliver) {
  ChunkReader reader;
  while (wait_until_ready(descriptor, POLLIN, stop)) {
    const std::optional<Chunk> chunk = reader.read(descriptor);
    if (!chunk) return;
    deliver(*chunk);
  }
}

void write_all(int descriptor, std::string_view bytes, const StopEvent& stop) {
  const SigpipeBlock block;
  while (!bytes.empty()) bytes.remove_prefix(write_some(descriptor, bytes, stop));
}

void write_all_in_steps(int descriptor, std::string_view& bytes, const StopEvent& stop) {
  const SigpipeBlock block;
  while (!bytes.empty()) {
    // A pipe that is ready has room for PIPE_BUF bytes. Ending each step with a line keeps lines whole after
    // a stop, and beside other writers.
    std::string_view step = bytes.substr(0, PIPE_BUF);
    if (const std::size_t newline = step.rfind('\n'); step.size() < bytes.size() && newline != step.npos) {
      step = step.substr(0, newline + 1);
    }
    bytes.remove_prefix(write_some(descriptor, step, stop));
  }
}

}  // namespace weir::tasks
