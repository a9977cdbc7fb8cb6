#pragma once

// A consumer's trips to the store.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/queue/desk.hpp"
#include "controllers/queue/outlook.hpp"
#include "persistence/queue/queue_queries.hpp"

namespace weir::queue {

/// An Outlook, with the records that the next trip is guarded by.
struct Sighting {
  Outlook outlook = {};
  std::optional<std::string> controls = {};
  std::optional<std::string> epoch = {};
};

/// Takes up to `count` messages, unless the controls are no longer as last seen.
Future<store::Transferred> take_messages(store::Store& store, const store::Scope& scope, const Sighting& last,
                                         std::size_t count, Duration visibility, const std::string& rate_tag);

Future<Sighting> look_at_queue(store::Store& store, const store::Scope& scope, const Controls& last);

struct Sifted {
  std::vector<DeliveryPtr> admitted = {};
  std::size_t parked = 0;
};
/// Puts messages to their keys' gates, and keeps up to `wanted` of those that pass.
Future<Sifted> sift_by_key(StorePtr store, store::Scope scope, std::vector<DeliveryPtr> taken,
                           std::size_t wanted);

/// Fills in the standings and the error. `rings` says that others may be waiting for any message to end.
Future<void> carry_out_orders(StorePtr store, store::Scope scope, std::shared_ptr<Outcomes> outcomes,
                              std::optional<std::string> epoch, bool rings);

/// Does a page of each kind of chore that the outlook shows to be due.
Future<void> do_chores(StorePtr store, store::Scope scope, Outlook outlook, bool reclaims,
                       int max_deliveries);

}  // namespace weir::queue
