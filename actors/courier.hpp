#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/services.hpp"
#include "messages/outbox.pb.h"
#include "persistence/postmark.hpp"

namespace weir {

/// Delivers the entries of one outbox exactly once, and in order among those of one sender or to one scope.
/// An outbox is a log of Outgoing, which its owner appends to with their cause and trims behind the courier.
class Courier : public std::enable_shared_from_this<Courier> {
 public:
  /// Records that a receiver refused an entry, through `commit_posted` in the outbox's own scope.
  using OnRefusal =
      std::function<Future<void>(const messages::Outgoing&, const std::string& why, store::Postmark)>;

  Courier(std::shared_ptr<Services> services, store::Scope scope, std::string log, OnRefusal on_refusal);

  /// Delivers some entries after a position, and answers with the position that it reached, which is the same
  /// if there were none. One call is in flight at a time. After OutcomeUnknown, call it again. An entry that
  /// can be neither delivered nor refused holds up those behind it, with a warning, and ends in that error
  /// too.
  Future<store::Position> deliver(store::Position after, std::stop_token stop);

 private:
  struct Posted {
    store::Position position;
    messages::Outgoing outgoing;
  };

  struct Destination {
    /// This outbox's mark there, if it has been seen.
    std::optional<std::optional<std::string>> mark;
    /// Entries up to here go one at a time, as they were refused together.
    store::Position singly_through;
  };

  /// How many of the first entries can go to all their scopes at once.
  static std::size_t wave_size(std::span<const Posted> entries);

  Future<store::Position> deliver_page(store::Position after, std::stop_token stop);
  /// The entries are all for one scope.
  Future<void> deliver_to(Destination* destination, std::vector<Posted> entries, std::stop_token stop);
  /// Delivers the first entry, perhaps with those that follow it, and answers with how many are settled.
  Future<std::size_t> deliver_first(Destination* destination, std::span<const Posted> entries);
  Future<void> report(Posted refused, std::string why);

  const std::shared_ptr<Services> services_;
  const store::Scope scope_;
  const std::string log_;
  const OnRefusal on_refusal_;
  const std::string mark_;
  std::map<store::Scope, Destination> destinations_;
};

}  // namespace weir
