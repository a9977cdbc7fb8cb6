#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "persistence/request.hpp"
#include "sim/world/journal.hpp"

namespace weir::sim {

/// Sees each change to the store, and knows by itself which must never happen. A copy goes back with the
/// store.
class Auditor {
 public:
  explicit Auditor(const Journal& journal) : journal_{&journal} {}

  /// For a request that changed something.
  void see(const store::Request& request);

 private:
  using Name = std::pair<store::Scope, std::string>;

  struct Tenure {
    store::Fence fence;
    std::uint64_t commits = 0;
  };

  void check_owner(const Name& lease, const store::Ownership& owner);
  void check_token(const Name& segment, const std::string& record);

  const Journal* journal_;
  std::map<Name, Tenure> tenures_;
  /// Each segment's revision and position.
  std::map<Name, std::pair<std::uint64_t, std::uint64_t>> tokens_;
};

}  // namespace weir::sim
