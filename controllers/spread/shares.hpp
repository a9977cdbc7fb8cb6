#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weir::spread {

/// A process that competes for the leases of one group.
struct Bidder {
  std::string name;
  /// The most that it will hold.
  std::size_t capacity = 0;
};

struct Share {
  /// How many leases to hold. A bidder gives up those beyond it, and looks for free ones only while below it,
  /// so nothing moves and nobody looks once all have theirs.
  std::size_t leases = 0;
  /// True for one bidder, which does the group's chores.
  bool leads = false;
  /// Where among the leases to begin looking, so that bidders seldom reach for the same.
  std::size_t offset = 0;
  /// Including this one.
  std::size_t bidders = 1;
};

/// Divides `leases` as evenly as the capacities allow. All who know the same bidders agree, and their shares
/// add up. Who gets one more differs from group to group. `bidder` is among `bidders`.
Share share_of(std::string_view bidder, std::vector<Bidder> bidders, std::size_t leases,
               const std::string& group);

}  // namespace weir::spread
