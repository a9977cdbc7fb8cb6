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
  /// From the environment, --store and --lease.
  RuntimeOptions settings = {};
  /// Whether the store came from --store, so that a command which is suggested must repeat it.
  bool store_given = false;
  bool json = false;
  std::size_t limit = ListOptions{}.limit;
  std::string page = {};
};

/// Whether a SQLite file that does not exist is made. Only verbs that add or host work do that.
enum class MissingStore { refused, made };

Client connect(const Common& common, MissingStore missing = MissingStore::refused);

/// Writes to standard output, and flushes it. Throws if that fails.
void print(const std::string& text);
/// Gives what `prints` passes to `print` on this thread, in place of writing it.
std::string capture(const std::function<void()>& prints);
/// Writes a line to standard error.
void tell(const std::string& text);

}  // namespace weir::cli
