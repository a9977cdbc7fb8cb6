#pragma once

#include <algorithm>
#include <chrono>

#include <weir/time.hpp>

namespace weir {

/// The moment `limit` of real time from now, capped so that `forever` does not overflow.
inline std::chrono::steady_clock::time_point steady_deadline(Duration limit) {
  const Duration capped = std::clamp<Duration>(limit, Duration::zero(), std::chrono::years{100});
  return std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::nanoseconds>(capped);
}

}  // namespace weir
