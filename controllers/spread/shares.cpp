#include "controllers/spread/shares.hpp"

#include <algorithm>
#include <map>

#include "core/random_id.hpp"

namespace weir::spread {

Share share_of(std::string_view bidder, std::vector<Bidder> bidders, std::size_t leases,
               const std::string& group) {
  struct Hand {
    Bidder bidder;
    std::size_t dealt = 0;
  };
  std::map<std::string, Hand> hands;
  for (Bidder& one : bidders) {
    std::string rank = id_from(group + one.name);
    hands.emplace(std::move(rank), Hand{std::move(one)});
  }
  // Deals them round like cards, until none is left or nobody has room.
  for (std::size_t before = 0; leases != 0 && leases != before;) {
    before = leases;
    for (auto& [rank, hand] : hands) {
      if (leases == 0 || hand.dealt == hand.bidder.capacity) continue;
      ++hand.dealt;
      --leases;
    }
  }
  Share share{.leads = true, .bidders = hands.size()};
  for (const auto& [rank, hand] : hands) {
    if (hand.bidder.name == bidder) {
      share.leases = hand.dealt;
      break;
    }
    share.leads = false;
    share.offset += hand.dealt;
  }
  return share;
}

}  // namespace weir::spread
