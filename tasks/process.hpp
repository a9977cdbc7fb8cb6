#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "tasks/descriptor.hpp"

namespace weir::tasks {

/// How to start a process. It gets the three descriptors as its standard ones, and no others.
struct Launch {
  std::string program = {};
  /// Both lists end with a null.
  std::vector<const char*> arguments = {};
  std::vector<const char*> environment = {};
  /// Empty for this process's directory.
  std::string dir = {};
  int input = -1;
  int output = -1;
  int error = -1;
};

/// How a process ended.
struct Exit {
  bool signalled = false;
  /// The exit code, or the signal.
  int number = 0;

  bool succeeded() const { return !signalled && number == 0; }
};

/// Lets this process open as many descriptors as it may. Its children still start with the old limit, as
/// programs that use `select` rely on it. Call it once, before any Process is made.
void raise_descriptor_limit();

/// A child process, and the session and process group that it leads. Nothing in the group outlives this
/// object, even if this process is killed.
class Process {
 public:
  explicit Process(const Launch& launch);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Becomes readable when the leader has exited.
  int exit_event() const { return exit_event_.get(); }

  /// Safe from any thread. The leader is not reaped before the destructor, so the group's id cannot be
  /// reused.
  void signal_group(int signal) const;

  /// Kills what is left of the group, and waits for the leader.
  Exit end() const;

 private:
  void reap() const;

  /// Nothing is written to it. When either end closes, as both do when this process dies, the other has the
  /// kernel send SIGKILL to the group. The kernel refers to the group itself, not to its reusable id.
  Pipe lifeline_ = Pipe::open();
  pid_t leader_;
  Descriptor exit_event_;
};

}  // namespace weir::tasks
