#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <weir/clock.hpp>
#include <weir/consumer.hpp>

#include "controllers/queue/queue_rules.hpp"

namespace weir::queue {

class Desk;

/// What the messages that were taken together share.
struct Handout {
  std::shared_ptr<Desk> desk;
  /// The queue's epoch, as read before they were taken.
  std::optional<std::string> epoch;
  /// Empty without a rate limit.
  std::string rate_tag;
  /// Whether they pass their keys' gates.
  bool gated = false;
  /// On this process's clock, and no later than their leases began.
  Time asked_at = {};
};

/// One delivery of a message: the inside of a MessageContext.
class Delivery {
 public:
  Delivery(std::shared_ptr<const Handout> from, std::string id, const std::string& record)
      : handout{std::move(from)} {
    read_message(record, message);
    receipt = {std::move(id), message.turn(), handout->rate_tag};
    if (message.has_payload()) payload = std::move(*message.mutable_payload());
  }

  int number() const { return static_cast<int>(message.deliveries()) + 1; }
  /// Whether acknowledging it touches nothing but the message itself.
  bool stands_alone() const {
    return message.group().empty() && message.holds().empty() && (!handout->gated || message.key().empty());
  }

  // These do not change once the handler has been called.
  const std::shared_ptr<const Handout> handout;
  Message message;
  std::optional<std::string> payload;
  Receipt receipt;

  std::atomic<bool> auto_acknowledge = true;
  std::atomic<StopReason> stop_reason = StopReason::none;
  /// The handler has the token, or has seen a stop.
  std::atomic<bool> handler_knows = false;
  std::atomic<bool> timed_out = false;
  /// The handler has said that it failed, by a nack or a rejection.
  std::atomic<bool> refused = false;
  /// An earlier try at settling it may have taken effect.
  std::atomic<bool> in_doubt = false;

 private:
  friend class Desk;
  enum class Stage { waiting, running, returned };

  // The desk's mutex guards the rest.
  Stage stage_ = Stage::waiting;
  /// It counts among those that the consumer holds.
  bool held_ = true;
  /// It has been taken back, by the store or by the consumer's stop.
  bool lost_ = false;
  int extensions_pending_ = 0;
  Time arrived_ = {};
  Time lease_ends_ = {};
  Time renew_at_ = {};
  std::optional<std::stop_source> stop_;
  Timer timeout_;

  /// The settlement that has been asked for, and has not failed.
  std::optional<Request::Kind> settlement_;
  bool settled_ = false;
  /// The latest that failed while the handler ran. It stands in for the automatic acknowledgement.
  std::unique_ptr<Request> failed_settlement_;
  /// Made when somebody wants to hear of it.
  std::optional<Promise<void>> result_;
};

using DeliveryPtr = std::shared_ptr<Delivery>;

/// A request on its way to the store.
struct Order {
  DeliveryPtr delivery;
  Request request;
  /// For an extension that a handler asked for.
  std::optional<Promise<void>> result = {};
  /// Nothing is taken until it has been carried out, as it changes what may be taken next.
  bool bars_taking = false;
};

}  // namespace weir::queue
