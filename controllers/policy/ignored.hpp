#pragma once

#include <algorithm>
#include <vector>

#include <weir/policy.hpp>

namespace weir {

/// Whether a call was cancelled, or failed in a way that is on an ignore list.
inline bool is_ignored(const CallResult& result, const std::vector<FailurePredicate>& ignore) {
  if (result.cancelled) return true;
  if (!result.failure) return false;
  return result.failure->kind == FailureKind::cancelled ||
         std::ranges::any_of(ignore, [&](const auto& matches) { return matches(*result.failure); });
}

}  // namespace weir
