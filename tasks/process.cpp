#include "tasks/process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weir::tasks {
namespace {

/// Set if this process has raised its own.
std::optional<rlimit> childrens_descriptor_limit;

// The functions from here to `become` run between vfork and exec, in the host's memory. They may only make
// system calls.

bool kill_group_on_hangup(int end, pid_t group) {
  return ::fcntl(end, F_SETOWN, -group) == 0 && ::fcntl(end, F_SETSIG, SIGKILL) == 0 &&
         ::fcntl(end, F_SETFL, O_ASYNC) == 0;
}

bool keep_only(std::array<int, 3> standard) {
  constexpr int first_other = 3;
  // One with a low number could be overwritten before it is copied.
  for (int& descriptor : standard) {
    if (descriptor < first_other) descriptor = ::fcntl(descriptor, F_DUPFD, first_other);
  }
  for (int number = 0; number < first_other; ++number) {
    if (::dup2(standard[number], number) < 0) return false;
  }
  ::closefrom(first_other);
  return true;
}

void reset_signals() {
  sigset_t signals;
  ::sigfillset(&signals);
  // What is pending was sent to the host's group, as Ctrl-C is, before the child left it.
  const timespec no_wait{};
  while (::sigtimedwait(&signals, nullptr, &no_wait) > 0) continue;
  struct sigaction by_default{};
  by_default.sa_handler = SIG_DFL;
  for (int signal = 1; signal < NSIG; ++signal) ::sigaction(signal, &by_default, nullptr);
  ::sigemptyset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
}

/// Returns only if it fails. The child holds the lifeline open until it has armed it, so the host cannot die
/// too early. Its own session makes a prompt on the terminal fail, where a background group would be
/// suspended.
void become(const Launch& launch, const Pipe& lifeline, const Descriptor& dir) {
  const pid_t group = ::setsid();
  if (group < 0 || !kill_group_on_hangup(lifeline.reader.get(), group) ||
      !kill_group_on_hangup(lifeline.writer.get(), group) || (dir && ::fchdir(dir.get()) != 0) ||
      !keep_only({launch.input, launch.output, launch.error})) {
    return;
  }
  if (childrens_descriptor_limit) ::setrlimit(RLIMIT_NOFILE, &*childrens_descriptor_limit);
  reset_signals();
  ::execve(launch.program.c_str(), const_cast<char* const*>(launch.arguments.data()),
           const_cast<char* const*>(launch.environment.data()));
}

/// posix_spawn would do, if it could arm the lifeline. Sets `error` to an errno if the program does not
/// start.
[[gnu::noinline]] pid_t vfork_into(const Launch& launch, const Pipe& lifeline, const Descriptor& dir,
                                   volatile int& error) {
  const pid_t child = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) {
    become(launch, lifeline, dir);
    error = errno;
    ::_exit(127);
  }
  if (child < 0) error = errno;
  return child;
}

Descriptor open_directory(const std::string& path) {
  if (path.empty()) return {};
  const std::string action = fmt::format("enter the directory \"{}\"", path);
  // Looking up "." needs the same permission as entering does.
  const std::string inside = path + "/.";
  return {::open(inside.c_str(), O_PATH | O_CLOEXEC), action};
}

pid_t spawn(const Launch& launch, const Pipe& lifeline) {
  const Descriptor dir = open_directory(launch.dir);
  // The host's signal handlers must not run in the child.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  volatile int error = 0;
  const pid_t child = vfork_into(launch, lifeline, dir, error);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error == 0) return child;

  if (child > 0) TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  const std::string action = "start " + launch.program;
  errno = error;
  throw_errno(action);
}

}  // namespace

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  childrens_descriptor_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);  // A refusal leaves the old limit, which serves all but wide runs.
}

Process::Process(const Launch& launch) : leader_{spawn(launch, lifeline_)} {
  try {
    exit_event_ = {static_cast<int>(::syscall(SYS_pidfd_open, leader_, 0)), "watch the command"};
  } catch (...) {
    reap();
    throw;
  }
}

Process::~Process() { reap(); }

void Process::signal_group(int signal) const { ::kill(-leader_, signal); }

Exit Process::end() const {
  signal_group(SIGKILL);
  siginfo_t info{};
  if (TEMP_FAILURE_RETRY(::waitid(P_PID, leader_, &info, WEXITED | WNOWAIT)) != 0) {
    throw_errno("learn how the command ended, as SIGCHLD is ignored or something else waits for children");
  }
  return {.signalled = info.si_code != CLD_EXITED, .number = info.si_status};
}

void Process::reap() const {
  signal_group(SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(leader_, nullptr, 0));
}

}  // namespace weir::tasks
