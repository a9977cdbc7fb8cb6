#pragma once

#include <atomic>
#include <optional>

#include "persistence/redis/primaries.hpp"

namespace weir::store::redis {

/// What a store fixes for all who use it: its format, and how many replicas must hold a write before that is
/// acknowledged. All of a store's threads share it.
class Charter {
 public:
  /// Checks the format, and gives the number of replicas unless the store has never been used.
  static std::optional<unsigned> read(Primaries& primaries);
  /// How many replicas the primary with the fewest has.
  static unsigned replicas_present(Primaries& primaries);
  /// What an operator does.
  static void amend(Primaries& primaries, unsigned replicas);

  /// Checks every primary and reads the charter, which it stores if this is the first use.
  void adopt(Primaries& primaries);
  bool adopted() const { return adopted_; }
  /// Takes up an operator's amendment within a few seconds.
  void keep_fresh(Primaries& primaries);
  /// Does so now, if it can.
  void refresh(Primaries& primaries);

  unsigned replicas() const { return replicas_; }

 private:
  std::atomic<bool> adopted_ = false;
  std::atomic<unsigned> replicas_ = 0;
  Turn refresh_;
};

}  // namespace weir::store::redis
