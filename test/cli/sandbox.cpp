#include "test/cli/sandbox.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/eventually.hpp"

namespace weir::test {
namespace {

namespace fs = std::filesystem;

std::vector<char*> pointers(Words& words) {
  std::vector<char*> result(words.size() + 1, nullptr);
  std::ranges::transform(words, result.begin(), [](std::string& word) { return word.data(); });
  return result;
}

bool has_variable(const fs::directory_entry& process, const std::string& wanted) {
  std::ifstream variables{process.path() / "environ"};
  for (std::string variable; std::getline(variables, variable, '\0');) {
    if (variable == wanted) return true;
  }
  return false;
}

}  // namespace

Child::~Child() {
  if (code_) return;
  signal(SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Child::signal(int number) const {
  if (!code_) ::kill(pid_, number);
}

bool Child::has_ended() {
  if (int status = 0; !code_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return code_.has_value();
}

Ended Child::wait() {
  if (!eventually([&] { return has_ended(); }, std::chrono::seconds{60})) {
    throw std::runtime_error{"the program did not end:\n" + folder_.read(name_ + ".err")};
  }
  return {*code_, folder_.read(name_ + ".out"), folder_.read(name_ + ".err")};
}

void Child::await_error(std::string_view text) const {
  if (eventually([&] { return has(folder_.read(name_ + ".err"), text); })) return;
  throw std::runtime_error{"no \"" + std::string{text} + "\" in:\n" + folder_.read(name_ + ".err")};
}

Sandbox::Sandbox()
    : environment{{"PATH", fs::path{WEIR_BINARY}.parent_path().string() + ":/usr/bin:/bin"},
                  {"SANDBOX", folder.path()},
                  {"TERM", "xterm"},
                  {"WEIR_LEASE", "1h"}} {}

Child Sandbox::start(const Words& words, const std::string& terminal) {
  const std::string name = "program-" + std::to_string(++started_);
  const auto stream = [&](const std::string& file) { return terminal.empty() ? file : terminal; };
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addchdir_np(&actions, folder.path().c_str());
  ::posix_spawn_file_actions_addopen(&actions, 0, stream("/dev/null").c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, 1, stream(name + ".out").c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_addopen(&actions, 2, stream(name + ".err").c_str(), O_WRONLY | O_CREAT, 0600);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t all;
  ::sigfillset(&all);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  Words arguments = words;
  Words variables;
  for (const auto& [variable, value] : environment)
    variables.push_back(std::string{variable}.append("=").append(value));
  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, words.at(0).c_str(), &actions, &attributes,
                                   pointers(arguments).data(), pointers(variables).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::generic_category(), words.at(0)};
  return {pid, folder, name};
}

Child Sandbox::start_weir(Words arguments) {
  arguments.insert(arguments.begin(), WEIR_BINARY);
  return start(arguments);
}

void Sandbox::await_file(std::string_view name) const {
  if (!eventually([&] { return fs::exists(folder / name); }))
    throw std::runtime_error{"no file " + std::string{name}};
}

bool Sandbox::all_processes_end() const {
  const std::string mark = "SANDBOX=" + folder.path().string();
  return eventually([&] {
    return std::none_of(fs::directory_iterator{"/proc"}, fs::directory_iterator{},
                        [&](const fs::directory_entry& process) { return has_variable(process, mark); });
  });
}

}  // namespace weir::test
