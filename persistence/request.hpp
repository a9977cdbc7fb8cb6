#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "persistence/store.hpp"

namespace weir::store {

/// A time on the store's clock, or a length of time, in whole milliseconds.
using Millis = std::int64_t;

/// Rounds up, and stays small enough that adding the time gives an exact score.
Millis to_millis(Duration duration);
inline Time to_time(Millis millis) { return Time{std::chrono::milliseconds{millis}}; }

// The calls of Store, as values.
struct Get {
  Scope scope;
  std::vector<std::string> keys;
  bool paged = false;
};
struct Read {
  Scope scope;
  std::string log;
  Position after;
  std::size_t limit;
};
struct Range {
  Scope scope;
  std::string index;
  IndexRange page;
};
struct Take {
  Scope scope;
  std::string index;
  std::size_t limit;
  Millis delay;
};
struct Acquire {
  Scope scope;
  std::string lease;
  std::string holder;
  Millis period;
  std::optional<Fence> replaces;
  /// The fence to grant.
  Fence fence;
  /// Treats another's lease as held even if it has expired, as an outage may have kept it from being renewed.
  bool spares_expired = false;
};
struct Inspect {
  Scope scope;
  std::string lease;
};
struct Now {};
using Request = std::variant<Commit, Get, Read, Range, Take, Look, Transfer, Acquire, Inspect, Now>;

using Answer = std::variant<std::exception_ptr, CommitResult, Values, std::vector<LogEntry>,
                            std::vector<Member>, Snapshot, Transferred, LeaseGrant, LeaseState, Time>;

/// Throws LimitExceeded for a request that is too large, and clamps its scores and counts to what every
/// store holds exactly. Returns roughly how many bytes it adds to a batch.
std::size_t admit(Request& request);

bool may_write(const Request& request);

}  // namespace weir::store
