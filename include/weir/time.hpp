#pragma once

#include <chrono>
#include <limits>

namespace weir {

/// A length of time. Every chrono duration converts to it, and arithmetic on it cannot overflow.
using Duration = std::chrono::duration<double>;

/// A point in time, to the microsecond.
using Time = std::chrono::sys_time<std::chrono::microseconds>;

inline constexpr Duration forever{std::numeric_limits<double>::infinity()};
inline constexpr Time never = Time::max();

/// `time + delay`, saturating at `never`. A delay that is not positive adds nothing.
constexpr Time later(Time time, Duration delay) {
  if (!(delay.count() > 0)) return time;
  constexpr Duration longest = std::chrono::years{100'000};
  if (delay >= longest || time >= never - std::chrono::round<Time::duration>(longest)) return never;
  return time + std::chrono::round<Time::duration>(delay);
}

}  // namespace weir
