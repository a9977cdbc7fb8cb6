#pragma once

// What all verbs share.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include <weir/runtime.hpp>

namespace weir::cli {

namespace exit_code {

inline constexpr int completed = 0;
inline constexpr int failed = 1;
inline constexpr int refused = 2;
inline constexpr int cancelled = 3;
constexpr int after_signal(int signal) { return 128 + signal; }

}  // namespace exit_code

/// The options that many verbs take.
struct Common {
  std::string store = RuntimeOptions{}.store;
  /// Whether it came from --store, so that a command which is suggested must repeat it.
  bool store_given = false;
  bool json = false;
  Duration lease = RuntimeOptions{}.lease;
  std::size_t limit = ListOptions{}.limit;
  std::string page = {};
};

/// Writes to standard output, and flushes it. Throws if that fails.
void print(const std::string& text);
/// Gives what `prints` passes to `print` on this thread, in place of writing it.
std::string capture(const std::function<void()>& prints);
/// Writes a line to standard error.
void tell(const std::string& text);

/// Reads an option that takes a duration. Throws InvalidArgument, naming the option.
Duration parse_duration_option(std::string_view option, const std::string& text);
/// The same for one that takes an RFC 3339 time, or an age.
Time parse_time_option(std::string_view option, const std::string& text);

}  // namespace weir::cli
