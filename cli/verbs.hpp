#pragma once

#include <string>

#include <weir/client.hpp>
#include <weir/policy.hpp>
#include <weir/runtime.hpp>

namespace weir::cli {

namespace exit_code {

inline constexpr int completed = 0;
inline constexpr int failed = 1;
inline constexpr int refused = 2;
inline constexpr int cancelled = 3;
constexpr int after_signal(int signal) { return 128 + signal; }

}  // namespace exit_code

enum class GraphFormat { mermaid, dot };

/// The command line. Each verb reads the members that it has options for.
struct Arguments {
  std::string store = RuntimeOptions{}.store;
  /// Whether it came from --store, so that a command which is suggested must repeat it.
  bool store_given = false;
  bool json = false;
  std::string file = {};
  std::string id = {};
  Params params = {};
  Duration lease = RuntimeOptions{}.lease;
  GraphFormat format = GraphFormat::mermaid;
  ListOptions list = {};
  std::string page = {};
  bool terminate = false;
  TaskId task = {};
  BreakerCommand breaker = BreakerCommand::reset;
};

// Each throws if it is refused.

/// Returns the exit code.
int run(Arguments arguments);

// These return what to print.
std::string check(const Arguments& arguments);
std::string graph(const Arguments& arguments);
std::string status(const Arguments& arguments);
std::string list(const Arguments& arguments);
std::string history(const Arguments& arguments);
std::string cancel(const Arguments& arguments);
std::string breaker(const Arguments& arguments);

}  // namespace weir::cli
