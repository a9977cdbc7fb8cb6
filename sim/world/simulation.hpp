#pragma once

#include <cstdint>

namespace weir::sim {

struct Report {
  bool finished = false;
  std::uint64_t broken_promises = 0;
  double seconds = 0;
  std::uint64_t pieces = 0;
  std::uint64_t faults = 0;
  std::uint64_t calls = 0;
  /// Of all the store's traffic, with its times.
  std::uint64_t digest = 0;
};

/// Runs one seed, prints each broken promise to standard error, and ends the process.
[[noreturn]] void simulate(std::uint64_t seed, bool trace, Report& report);

}  // namespace weir::sim
