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

/// This test program again, running one test case that is otherwise disabled. Destroying it kills it.
class OwnProcess {
 public:
  OwnProcess(const std::string& test_case, const std::vector<std::string>& arguments)
      : words_{"/proc/self/exe", "--run_test=" + test_case, "--log_level=error", "--"} {
    words_.insert(words_.end(), arguments.begin(), arguments.end());
    start();
  }
  ~OwnProcess() { kill(); }
  OwnProcess(const OwnProcess&) = delete;
  OwnProcess& operator=(const OwnProcess&) = delete;

  /// For the test case, which from then on dies with its parent.
  static std::vector<std::string> arguments() {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    const auto& suite = boost::unit_test::framework::master_test_suite();
    return {suite.argv + 1, suite.argv + suite.argc};
  }

  void signal(int number) const { ::kill(pid_, number); }

  void kill_and_replace() {
    BOOST_REQUIRE_MESSAGE(kill(), "the process had ended by itself");
    start();
  }

  /// Whether it had ended.
  bool replace_if_ended() {
    if (::waitpid(pid_, nullptr, WNOHANG) != pid_) return false;
    start();
    return true;
  }

 private:
  void start() {
    pid_ = 0;
    std::vector<char*> argv(words_.size() + 1, nullptr);
    std::ranges::transform(words_, argv.begin(), [](std::string& word) { return word.data(); });
    const int error = ::posix_spawn(&pid_, argv[0], nullptr, nullptr, argv.data(), environ);
    if (error != 0) throw std::system_error{error, std::generic_category(), "the process did not start"};
  }

  /// Whether it was alive.
  bool kill() {
    if (pid_ == 0) return false;
    int status = 0;
    signal(SIGKILL);
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  }

  std::vector<std::string> words_;
  pid_t pid_ = 0;
};

}  // namespace weir::test
