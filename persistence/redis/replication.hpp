#pragma once

#include <vector>

#include "persistence/backend.hpp"
#include "persistence/redis/charter.hpp"

namespace weir::store::redis {

/// The calls of a batch that Redis carries out as one: all of them, or in a Cluster those of one scope.
struct Parcel : Errand {
  std::vector<Call*> calls = {};
  /// One for each call. They are handed out once the replicas hold what they tell of.
  std::vector<Answer> answers = {};
};

/// Waits until the required replicas hold what the parcels wrote, and the log entries that they read. A
/// parcel for which that cannot be confirmed is no longer `done`.
void await_replicas(std::span<Parcel> parcels, Primaries& primaries, Charter& charter, const Batch& batch);

}  // namespace weir::store::redis
