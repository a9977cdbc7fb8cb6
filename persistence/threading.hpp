#pragma once

#include <functional>
#include <future>
#include <thread>

#include <weir/time.hpp>

namespace weir::store {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_{fd} {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

/// A flag that one thread raises to end another's wait, even a wait for a socket.
class Signal {
 public:
  enum class Woken { raised, ready, timed_out };

  Signal();

  void raise();
  void lower();
  /// Whether it was raised within `limit`.
  bool wait(Duration limit) const { return wait(limit, -1, 0) == Woken::raised; }
  /// Also ends when `fd` is ready for the poll(2) `events`.
  Woken wait(Duration limit, int fd, short events) const;

 private:
  Descriptor event_;
};

/// A thread with SIGPIPE blocked. Its body must own all that it uses, because it may be left behind.
class Thread {
 public:
  Thread() = default;
  explicit Thread(std::function<void()> body);
  Thread(Thread&&) noexcept = default;
  Thread& operator=(Thread&&) noexcept = default;
  /// Waits for the body to end, unless called from it or it is stuck in a name lookup or on a dead disk.
  ~Thread();

  bool started() const { return thread_.joinable(); }

 private:
  std::future<void> ended_;
  std::thread thread_;
};

/// The pause after that many failures in a row. The first is none, since an idle connection often just
/// needs replacing, and the longest is a small part of a lease.
Duration backoff(unsigned failures);

}  // namespace weir::store
