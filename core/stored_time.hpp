#pragma once

// A stored time is the microseconds since 1970.

#include <cstdint>

#include <weir/time.hpp>

namespace weir {

inline std::int64_t to_stored(Time time) { return time.time_since_epoch().count(); }
inline Time time_of(std::int64_t stored) { return Time{Time::duration{stored}}; }

}  // namespace weir
