#pragma once

// The numbers and booleans of a document that has been substituted. Each function throws Fault for one that
// is not valid, and takes one that is still open as its default.

#include <cstdint>
#include <limits>
#include <string_view>

#include <weir/job_artifacts.hpp>
#include <weir/jsl.hpp>

namespace weir::job {

inline constexpr std::uint64_t without_limit = std::numeric_limits<std::uint64_t>::max();

std::uint64_t number_in(const jsl::Text& text, std::string_view attribute, std::uint64_t least,
                        std::uint64_t otherwise);
bool truth_in(const jsl::Text& text, std::string_view attribute, bool otherwise);

struct ChunkSettings {
  /// The algorithm says when to commit, and not the next two.
  bool custom = false;
  std::uint64_t item_count = without_limit;
  /// Zero is none.
  Duration time_limit = {};
  std::uint64_t skip_limit = without_limit;
  std::uint64_t retry_limit = without_limit;
};

ChunkSettings settings_of(const jsl::Chunk& chunk);
/// The plan that is written in the document.
PartitionPlan plan_in(const jsl::Partition& partition);

}  // namespace weir::job
