#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "test/support/temp_dir.hpp"

namespace weir::test {

using Words = std::vector<std::string>;

/// How a program ended.
struct Ended {
  /// Its exit code, or the negated signal that killed it.
  int code = 0;
  std::string out = {};
  std::string err = {};
};

/// A program that is running. Destroying it kills it.
class Child {
 public:
  Child(pid_t pid, const TempDir& folder, std::string name)
      : pid_{pid}, folder_{folder}, name_{std::move(name)} {}
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void signal(int number) const;
  bool has_ended();
  /// Throws if it does not end.
  Ended wait();
  /// Throws if its standard error never holds `text`.
  void await_error(std::string_view text) const;

 private:
  pid_t pid_;
  const TempDir& folder_;
  std::string name_;
  std::optional<int> code_;
};

/// A folder in which programs run, with an environment of their own. Their leases outlast any test, so give a
/// short one to a process that is to be killed, and allow for its running out early.
class Sandbox {
 public:
  Sandbox();

  /// Its streams are files, unless it is given the path of a terminal for all three.
  Child start(const Words& words, const std::string& terminal = {});
  Child start_weir(Words arguments);
  Ended weir(const Words& arguments) { return start_weir(arguments).wait(); }
  /// Runs bash, in which `weir` is the program under test.
  Ended shell(const std::string& script) { return start({"bash", "-c", script}).wait(); }

  /// Throws if the file never appears.
  void await_file(std::string_view name) const;
  /// Whether every process that was started here, however indirectly, comes to an end.
  bool all_processes_end() const;

  TempDir folder;
  std::map<std::string, std::string> environment;

 private:
  int started_ = 0;
};

inline bool has(std::string_view text, std::string_view part) { return text.contains(part); }

}  // namespace weir::test

/// Shows the whole text if it lacks the part.
#define CHECK_HAS(text, part) \
  BOOST_TEST(::weir::test::has(text, part), "no \"" << (part) << "\" in:\n" << (text))
