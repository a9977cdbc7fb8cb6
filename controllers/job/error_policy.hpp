#pragma once

#include <cstdint>
#include <exception>

#include "core/job/settings.hpp"

namespace weir::job {

/// Whether the listed type that is nearest to the error's own is an included one.
bool is_listed(const jsl::ErrorClasses& classes, const std::exception_ptr& error);

enum class Remedy {
  none,
  skip,
  /// Make the failed call again.
  retry_in_place,
  /// Go back to the last checkpoint, and redo the chunk an item at a time.
  roll_back,
};

/// What a step, or a partition, has used of its limits in this execution.
struct RemediesUsed {
  std::uint64_t skips = 0;
  std::uint64_t retries = 0;
};

/// Judges an error from reading, processing, writing or committing. `in_retry` says that the call that failed
/// was already part of one.
Remedy remedy_for(const std::exception_ptr& error, bool in_retry, const jsl::Chunk& chunk,
                  const ChunkSettings& limits, RemediesUsed used);

}  // namespace weir::job
