// How a message enters a queue, and how it is removed.

#include <fmt/core.h>

#include "controllers/queue/queue_rules.hpp"
#include "core/queue/layout.hpp"

namespace weir::queue {

Enqueued QueueRules::enqueue(const std::string& id, const messages::NewMessage& message, bool limited) {
  const auto refused = [](const auto& error) { return Enqueued{.error = std::make_exception_ptr(error)}; };
  if (limited && controls_.max_size() > 0 && message.size() > controls_.max_size()) {
    return refused(LimitExceeded{fmt::format("the message has {} bytes, past the queue's max_size of {}",
                                             message.size(), controls_.max_size())});
  }
  if (std::optional<std::string> earlier = deduplicate(message)) {
    records_.count(layout::duplicates);
    return {std::move(*earlier), true};
  }
  if (limited && controls_.max_depth() > 0) {
    if (records_.room_in(layout::unfinished(), controls_.max_depth()) == 0)
      return refused(
          QueueFull{fmt::format("queue full: it is at its max_depth of {}", controls_.max_depth())});
    records_.use_room(1);
  }
  add(id, message);
  return {id};
}

std::optional<std::string> QueueRules::deduplicate(const messages::NewMessage& message) {
  if (message.deduplicate().empty()) return std::nullopt;
  messages::DeduplicationKey key;
  const std::optional<std::string> record = records_.get(layout::deduplication(message.deduplicate()));
  if (!record || !key.ParseFromString(*record)) return std::nullopt;
  if (key.has_until()) return time_of(key.until()) > records_.now() ? std::optional{key.id()} : std::nullopt;
  std::optional<Message> earlier = load(key.id());
  if (!earlier || earlier->holds() != message.deduplicate()) return std::nullopt;
  if (!message.debounce()) return key.id();

  // Once the earlier message may have been seen, this one is news, and must not be dropped.
  const std::optional<Place> place = earlier->turn() == 0 ? find(key.id(), *earlier) : std::nullopt;
  if (!place || place->index == &layout::flight || place->time <= records_.now()) return std::nullopt;
  erase(key.id(), *earlier, *place->index);
  add(key.id(), message);
  return key.id();
}

void QueueRules::add(const std::string& id, const messages::NewMessage& message) {
  const Time now = records_.now();
  const Duration delay{message.delay()};
  const bool at_a_time = message.has_due() && time_of(message.due()) > now;
  const When due = at_a_time ? When{time_of(message.due())} : When{delay};

  // Encoded messages that are joined are merged.
  Message times;
  times.set_enqueued(to_stored(now));
  times.set_due(at_a_time ? message.due() : to_stored(later(now, delay)));
  std::string record;
  record.reserve(message.record().size() + times.ByteSizeLong());
  record = message.record();
  times.AppendToString(&record);

  if (!message.body().empty()) records_.put(layout::body(id), message.body());
  if (message.group().empty() && message.deduplicate().empty()) {
    records_.insert(layout::line(message.priority()), id, std::move(record), due);
    return records_.ring(layout::bell);
  }
  records_.put(id, std::move(record));
  line_up(id, message.group(), message.priority(), due);
  if (message.deduplicate().empty()) return;

  messages::DeduplicationKey key;
  key.set_id(id);
  if (message.has_window()) {
    key.set_until(to_stored(later(now, Duration{message.window()})));
    records_.place(layout::windows, message.deduplicate(), time_of(key.until()));
  }
  records_.put(layout::deduplication(message.deduplicate()), key.SerializeAsString());
}

// A group is a list with links both ways. Only its head is in a line, so the others cost consumers nothing.

void QueueRules::line_up(const std::string& id, const std::string& group, unsigned priority, When due) {
  const std::optional<std::string> last = group.empty() ? std::nullopt : records_.get(layout::last_of(group));
  if (!group.empty()) {
    messages::GroupPlace place;
    place.set_group(group);
    if (last) place.set_previous(*last);
    records_.put(layout::place(id), place.SerializeAsString());
    records_.put(layout::last_of(group), id);
  }
  records_.place(last ? layout::held : layout::line(priority), id, due);
  if (!last) return records_.ring(layout::bell);

  messages::GroupLink link;
  link.set_id(id);
  link.set_priority(priority);
  link.set_delayed(due != When{Duration::zero()});
  records_.put(layout::after(*last), link.SerializeAsString());
}

void QueueRules::leave_group(const std::string& id) {
  const std::optional<std::string> stored_place = records_.get(layout::place(id));
  std::optional<std::string> after = records_.get(layout::after(id));
  messages::GroupPlace place;
  messages::GroupLink next;
  if (!stored_place || !place.ParseFromString(*stored_place)) return;
  records_.put(layout::place(id), std::nullopt);
  if (after) records_.put(layout::after(id), std::nullopt);
  if (after && !next.ParseFromString(*after)) after.reset();

  const bool is_head = place.previous().empty();
  if (!is_head) records_.put(layout::after(place.previous()), after);
  if (!after)
    return records_.put(layout::last_of(place.group()),
                        is_head ? std::nullopt : std::optional{place.previous()});
  records_.put(layout::place(next.id()), stored_place);
  if (!is_head) return;

  const Time due = next.delayed() ? records_.time_in(layout::held, next.id()).value_or(Time{}) : Time{};
  records_.place(layout::held, next.id(), std::nullopt);
  records_.place(layout::line(next.priority()), next.id(),
                 due > records_.now() ? When{due} : When{Duration::zero()});
  records_.ring(layout::bell);
}

void QueueRules::retire(const std::string& id, Message& message) {
  if (!message.group().empty() || message.damaged()) leave_group(id);
  if (message.holds().empty()) return;
  const std::string name = layout::deduplication(message.holds());
  messages::DeduplicationKey key;
  if (key.ParseFromString(records_.get(name).value_or("")) && key.id() == id)
    records_.put(name, std::nullopt);
  message.clear_holds();
}

void QueueRules::erase(const std::string& id, Message& message, const std::string& index) {
  if (&index != &layout::dead) retire(id, message);
  if (&index == &layout::held && !message.key().empty()) gates_.forget(message.key(), id);
  records_.place(index, id, std::nullopt);
  records_.put(id, std::nullopt);
  if (message.body_apart()) records_.put(layout::body(id), std::nullopt);
}

std::optional<QueueRules::Place> QueueRules::find(const std::string& id, const Message& message,
                                                  const std::string* within) {
  std::optional<Place> found;
  for (const std::string* index :
       {&layout::line(message.priority()), &layout::held, &layout::flight, &layout::dead}) {
    if (within != nullptr && *within != *index) continue;
    if (const std::optional<Time> time = records_.time_in(*index, id)) found = Place{index, *time};
  }
  return found;
}

bool QueueRules::redrive(const std::string& id, Duration delay) {
  std::optional<Message> message = load(id);
  if (!records_.time_in(layout::dead, id) || !message) return false;
  message->clear_deliveries();
  message->clear_expiries();
  message->clear_last_error();
  message->set_due(to_stored(later(records_.now(), delay)));
  save(id, *message);
  records_.place(layout::dead, id, std::nullopt);
  line_up(id, message->group(), message->priority(), delay);
  return true;
}

bool QueueRules::remove(const std::string& id, const std::optional<Listed>& listed,
                        const std::string& new_epoch) {
  std::optional<Message> message = load(id);
  // Asked before the message is known, so that one trip fetches both.
  if (listed && !records_.time_in(listed->index, id)) return false;
  const std::optional<Place> place =
      message ? find(id, *message, listed ? &listed->index : nullptr) : std::nullopt;
  if (!place || (listed && listed->state != state_in(*place->index, place->time, records_.now())))
    return false;
  if (place->index == &layout::flight) {
    // It keeps its place in its group and in the limits for as long as its handler may be running.
    if (place->time > records_.now()) {
      message->set_cancelled(true);
      save(id, *message);
      records_.ring(layout::cancels);
      return true;
    }
    leave_flight(id, *message, KeyGates::Result::none);
    records_.put(layout::epoch, new_epoch);
  }
  erase(id, *message, *place->index);
  return true;
}

void QueueRules::acknowledge_without_receipt(const std::string& id, const std::string& new_epoch) {
  std::optional<Message> message = load(id);
  const std::optional<Place> place = message ? find(id, *message) : std::nullopt;
  if (!place) return;
  if (place->index == &layout::flight) {
    leave_flight(id, *message, KeyGates::Result::success);
    records_.put(layout::epoch, new_epoch);
  }
  records_.count(layout::acknowledged);
  erase(id, *message, *place->index);
}

void QueueRules::expire_dead(const std::string& id) {
  Message message = load(id).value_or(Message{});
  const std::optional<Time> died = records_.time_in(layout::dead, id);
  if (died && controls_.has_keep_dead() && later(*died, Duration{controls_.keep_dead()}) <= records_.now())
    erase(id, message, layout::dead);
}

void QueueRules::expire_window(const std::string& key) {
  messages::DeduplicationKey stored;
  stored.ParseFromString(records_.get(layout::deduplication(key)).value_or(""));
  if (records_.time_in(layout::windows, key).value_or(never) > records_.now()) return;
  records_.place(layout::windows, key, std::nullopt);
  if (stored.has_until()) records_.put(layout::deduplication(key), std::nullopt);
}

}  // namespace weir::queue
