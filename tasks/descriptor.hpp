#pragma once

// File descriptors, and reads and writes that a stop token can interrupt.

#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>
#include <utility>

#include <poll.h>

#include <weir/error.hpp>
#include <weir/time.hpp>

#include "tasks/chunk.hpp"

namespace weir::tasks {

/// Throws an Error that says "cannot `action`", and why according to errno.
[[noreturn]] void throw_errno(std::string_view action);

/// Nobody reads the other end any more.
struct ReaderLeft : Error {
  ReaderLeft() : Error{"the output has no reader"} {}
};

class Descriptor {
 public:
  Descriptor() = default;
  /// Takes the result of a system call, and throws if it failed to do `action`.
  Descriptor(int result, std::string_view action);
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor() { close(); }

  /// -1 if it is closed.
  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  Descriptor duplicate() const;
  void close();

 private:
  int number_ = -1;
};

struct Pipe {
  static Pipe open();

  Descriptor reader;
  Descriptor writer;
};

/// Gives a pipe room for whole chunks once it proves busy. Each user has only so much pipe memory.
class PipeSizer {
 public:
  /// `passed` is the number of bytes that went through it at once.
  void fit(int pipe, std::size_t passed);

 private:
  bool enlarged_ = false;
};

/// A descriptor that becomes readable when a stop is requested.
class StopEvent {
 public:
  explicit StopEvent(const std::stop_token& token);

  int get() const { return event_.get(); }

 private:
  struct Raise {
    int event;
    void operator()() const;
  };

  Descriptor event_;
  std::stop_callback<Raise> callback_;
};

/// Waits until one of the descriptors is ready. It may return sooner, with none ready.
void poll_for(std::span<pollfd> descriptors, Duration limit);

/// False if a stop has been requested and the descriptor is not ready.
bool wait_until_ready(int descriptor, short events, const StopEvent& stop);

/// The bytes that can be read from a pipe now.
std::size_t bytes_waiting(int pipe);

/// Reads chunks into buffers that it uses again. Fresh ones would cost more in page faults than the read
/// does.
class ChunkReader {
 public:
  /// Reads what a descriptor that is ready has. Nothing means the end.
  std::optional<Chunk> read(int descriptor);

 private:
  struct Spares;

  std::shared_ptr<char[]> borrow_buffer();

  std::shared_ptr<Spares> spares_;
};

/// Reads up to the end, or until a stop has been requested and nothing is ready.
void read_all(int descriptor, const StopEvent& stop, const ChunkHandler& deliver);

/// Writes to a descriptor that is a file or does not block. Throws Stopped rather than wait after a stop, and
/// ReaderLeft in place of SIGPIPE.
void write_all(int descriptor, std::string_view bytes, const StopEvent& stop);

/// The same for a pipe, socket or terminal that blocks, and that must stay so for the others who share it.
/// If it throws, `bytes` is what has not been written.
void write_all_in_steps(int descriptor, std::string_view& bytes, const StopEvent& stop);

}  // namespace weir::tasks
