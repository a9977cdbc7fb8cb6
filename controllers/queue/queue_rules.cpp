// How a message leaves flight.

#include "controllers/queue/queue_rules.hpp"

#include "core/queue/layout.hpp"

namespace weir::queue {

QueueRules::QueueRules(Records& records)
    : records_{records}, controls_{read_controls(records.get(layout::controls))} {}

std::optional<Message> QueueRules::load(const std::string& id) {
  const std::optional<std::string> record = records_.get(id);
  std::optional<Message> message;
  if (record) read_message(*record, message.emplace());
  return message;
}

void QueueRules::save(const std::string& id, const Message& message) {
  records_.put(id, message.SerializeAsString());
}

/// The turn alone does not tell, as a failover can lose the taking of a message.
bool QueueRules::is_in_flight(const std::string& id) {
  return records_.time_in(layout::flight, id).has_value();
}

Standing QueueRules::carry_out(const Receipt& receipt, const Request& request) {
  using enum Request::Kind;
  const std::string& id = receipt.id;
  std::optional<Message> message = load(id);
  const bool in_flight = is_in_flight(id);
  if (!message) return Standing::gone;
  if (message->turn() != receipt.turn || !in_flight) return Standing::lost;
  const Standing standing = message->cancelled() ? Standing::cancelled : Standing::valid;

  switch (request.kind) {
    case acknowledge:
      leave_flight(id, *message, KeyGates::Result::success);
      records_.count(layout::acknowledged);
      erase(id, *message, layout::flight);
      break;
    case retry:
    case bury:
      leave_flight(id, *message, KeyGates::Result::failure);
      records_.count(layout::failures);
      message->set_deliveries(message->deliveries() + 1);
      message->set_last_error(request.error.substr(0, limits::failure_message_size));
      request.kind == retry ? come_back(id, *message, request.delay) : die(id, *message);
      break;
    case give_back:
      refund(receipt);
      [[fallthrough]];
    case interrupt:
    case release:
      leave_flight(id, *message, KeyGates::Result::none);
      come_back(id, *message, request.kind == release ? When{Duration::zero()} : When{old_place(*message)});
      break;
    case extend: {
      // Idle consumers sleep until the first lease ends.
      const std::optional<Time> ends = records_.time_in(layout::flight, id);
      if (later(records_.now(), request.delay) < ends) records_.ring(layout::bell);
      records_.place(layout::flight, id, request.delay);
      break;
    }
    case check:
      break;
  }
  return standing;
}

QueueRules::Admitted QueueRules::admit(const Receipt& receipt, bool wanted) {
  std::optional<Message> message = load(receipt.id);
  if (!is_in_flight(receipt.id) || !message || message->turn() != receipt.turn) return Admitted::no;
  const std::string& key = message->key();
  if (!key.empty() && !message->cancelled() && !gates_.is_open(key)) {
    refund(receipt);
    leave_flight(receipt.id, *message, KeyGates::Result::none);
    save(receipt.id, *message);
    gates_.park(key, receipt.id, old_place(*message));
    return Admitted::parked;
  }
  if (!wanted || message->cancelled()) {
    carry_out(receipt, {Request::Kind::give_back});
    return Admitted::no;
  }
  if (!key.empty()) gates_.enter(key, receipt.id);
  return Admitted::yes;
}

void QueueRules::reclaim(const std::string& id, int max_deliveries, const std::string& new_epoch) {
  std::optional<Message> message = load(id);
  if (records_.time_in(layout::flight, id).value_or(never) > records_.now()) return;
  records_.put(layout::epoch, new_epoch);
  if (!message) {
    leave_group(id);
    return records_.place(layout::flight, id, std::nullopt);
  }

  leave_flight(id, *message, KeyGates::Result::none);
  records_.count(layout::expiries);
  message->set_deliveries(message->deliveries() + 1);
  message->set_expiries(message->expiries() + 1);
  message->set_last_error("the lease ran out: its consumer crashed, hung, or did not settle it");
  if (static_cast<int>(message->deliveries()) >= most_deliveries(*message, max_deliveries))
    return die(id, *message);
  come_back(id, *message, old_place(*message));
}

void QueueRules::leave_flight(const std::string& id, Message& message, KeyGates::Result result) {
  records_.place(layout::flight, id, std::nullopt);
  message.set_turn(message.turn() + 1);
  if (!message.key().empty()) gates_.leave(message.key(), id, result);
  if (controls_.max_in_flight() > 0) records_.ring(layout::bell);
}

void QueueRules::come_back(const std::string& id, Message& message, When due) {
  if (message.cancelled()) return erase(id, message, layout::flight);
  if (const auto* const delay = std::get_if<Duration>(&due))
    message.set_due(to_stored(later(records_.now(), *delay)));
  save(id, message);
  records_.place(layout::line(message.priority()), id, due);
  records_.ring(layout::bell);
}

void QueueRules::die(const std::string& id, Message& message) {
  if (message.cancelled()) return erase(id, message, layout::flight);
  retire(id, message);
  save(id, message);
  records_.place(layout::dead, id, Duration::zero());
  records_.count(layout::deaths);
  if (controls_.has_keep_dead()) records_.ring(layout::bell);
}

void QueueRules::refund(const Receipt& receipt) {
  if (!receipt.rate_tag.empty()) records_.place(layout::recent, receipt.rate_tag + receipt.id, std::nullopt);
}

}  // namespace weir::queue
