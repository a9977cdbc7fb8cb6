#pragma once

// The words of the rigs' commands and results.

#include <string>
#include <string_view>
#include <vector>

#include <weir/error.hpp>
#include <weir/status.hpp>

namespace weir::testing {

/// Work that will never end.
struct Hang : Error {
  using Error::Error;
};

/// Throws Hang if so many events in a row, with no time passing and no command, are too many.
inline void check_not_endless(int events) {
  if (events >= 100'000) throw Hang{"events follow one another without end, and no time passes"};
}

struct Command {
  explicit Command(const std::string& text);

  /// These throw InvalidArgument.
  double number() const;
  [[noreturn]] void refuse(std::string_view why) const;

  std::string verb;
  std::string rest;
};

/// Empty for a plain cancel, and otherwise as in " (timed out)".
std::string_view describe(StopReason reason);
/// As in "failed [task "a" failed: boom]".
std::string describe(const Outcome& outcome);
/// Joins the parts with commas, and clears them.
std::string take_joined(std::vector<std::string>& parts);

}  // namespace weir::testing
