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

/// Delivers the entries of one outbox, in order and exactly once. An outbox is a log of Outgoing, which its
/// owner appends to with their cause and trims behind the courier.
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

  Future<store::Position> deliver_page(store::Position after, std::stop_token stop);
  /// Delivers the first entry, perhaps with those that follow it, and answers with how many are settled.
  Future<std::size_t> deliver_first(std::span<const Posted> entries);
  Future<void> report(Posted refused, std::string why);

  const std::shared_ptr<Services> services_;
  const store::Scope scope_;
  const std::string log_;
  const OnRefusal on_refusal_;
  const std::string mark_;
  /// This outbox's mark in each scope, as last seen.
  std::map<store::Scope, std::optional<std::string>> marks_;
  /// Entries up to here go one at a time, as they were refused together.
  store::Position singly_through_;
};

}  // namespace weir
