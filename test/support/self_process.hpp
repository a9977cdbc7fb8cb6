#pragma once

#include <algorithm>
#include <csignal>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <boost/test/unit_test.hpp>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weir::test {

/// This program again, running one test case that is otherwise disabled. Unlike a fork, it may be started
/// from a process that has threads. Destroying it kills it.
class SelfProcess {
 public:
  SelfProcess(const std::string& test_case, const std::vector<std::string>& arguments)
      : words_{"/proc/self/exe", "--run_test=" + test_case, "--log_level=error", "--report_level=no", "--"} {
    words_.insert(words_.end(), arguments.begin(), arguments.end());
    start();
  }
  ~SelfProcess() { end(SIGKILL); }
  SelfProcess(const SelfProcess&) = delete;
  SelfProcess& operator=(const SelfProcess&) = delete;

  /// For the test case: its arguments. From this call on, it dies with its parent.
  static std::vector<std::string> arguments() {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    const auto& suite = boost::unit_test::framework::master_test_suite();
    return {suite.argv + 1, suite.argv + suite.argc};
  }

  void signal(int number) const { ::kill(pid_, number); }

  /// Ends it with SIGKILL, or with a signal that it handles or dies of, and starts another.
  void replace(int signal = SIGKILL) {
    const int status = end(signal);
    BOOST_REQUIRE_MESSAGE(WIFSIGNALED(status) ? WTERMSIG(status) == signal : signal != SIGKILL && status == 0,
                          "the process had ended by itself, with wait status " << status);
    start();
  }

 private:
  void start() {
    std::vector<char*> argv(words_.size() + 1, nullptr);
    std::ranges::transform(words_, argv.begin(), [](std::string& word) { return word.data(); });
    const int error = ::posix_spawn(&pid_, argv[0], nullptr, nullptr, argv.data(), environ);
    if (error != 0) throw std::system_error{error, std::generic_category(), "the process did not start"};
  }

  int end(int signal) {
    int status = 0;
    if (pid_ == 0) return status;
    ::kill(pid_, signal);
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

  std::vector<std::string> words_;
  pid_t pid_ = 0;
};

}  // namespace weir::test
