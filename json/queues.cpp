#include "json/queues.hpp"

namespace weir::json {
namespace {

void fill_limits(output::QueueLimits& out, const QueueSettings& settings) {
  out.set_max_size(number(settings.max_size));
  if (settings.max_depth) out.set_max_depth(*settings.max_depth);
  if (settings.max_in_flight) out.set_max_in_flight(*settings.max_in_flight);
  if (settings.max_in_flight_per_key) out.set_max_in_flight_per_key(*settings.max_in_flight_per_key);
  if (settings.keep_dead != forever) out.set_keep_dead(settings.keep_dead.count());
  if (settings.rate) {
    out.set_rate(settings.rate->count);
    out.set_rate_period(settings.rate->per.count());
  }
  if (settings.key_breaker) {
    out.set_key_failures(settings.key_breaker->failures);
    out.set_key_open_for(settings.key_breaker->open_for.count());
  }
}

}  // namespace

output::QueueFigures of(const std::string& name, const QueueStats& stats) {
  output::QueueFigures out;
  out.set_queue(valid_utf8(name));
  out.set_ready(number(stats.ready));
  out.set_delayed(number(stats.delayed));
  out.set_in_flight(number(stats.in_flight));
  out.set_dead(number(stats.dead));
  out.set_held_back(number(stats.held_back));
  out.set_oldest_ready_age(stats.oldest_ready_age.count());
  out.set_acknowledged(number(stats.acknowledged));
  out.set_failures(number(stats.failures));
  out.set_expiries(number(stats.expiries));
  out.set_duplicates(number(stats.duplicates));
  out.set_deaths(number(stats.deaths));
  out.set_paused(stats.paused);
  if (stats.suspended_until) *out.mutable_suspended_until() = timestamp(*stats.suspended_until);
  fill_limits(*out.mutable_settings(), stats.settings);
  return out;
}

output::QueueList of(const std::vector<std::pair<std::string, QueueStats>>& queues) {
  output::QueueList out;
  for (const auto& [name, stats] : queues) *out.add_queues() = of(name, stats);
  return out;
}

output::QueuedMessage of(const MessageInfo& message) {
  output::QueuedMessage out;
  out.set_id(valid_utf8(message.id));
  out.set_state(std::string{to_string(message.state)});
  *out.mutable_time() = timestamp(message.time);
  out.set_held_back(message.held_back);
  if (message.payload) set_payload(out, *message.payload);
  fill(*out.mutable_attributes(), message.attributes);
  out.set_abridged(message.abridged);
  out.set_priority(message.priority);
  out.set_group(valid_utf8(message.group));
  out.set_key(valid_utf8(message.key));
  *out.mutable_enqueued() = timestamp(message.enqueued);
  out.set_deliveries(message.deliveries);
  out.set_last_error(valid_utf8(message.last_error));
  return out;
}

output::QueuedMessages of(const MessagePage& page) {
  output::QueuedMessages out;
  for (const MessageInfo& message : page.messages) *out.add_messages() = of(message);
  out.set_next(valid_utf8(page.next));
  return out;
}

output::QueueChange queue_change(const std::string& queue, std::size_t messages) {
  output::QueueChange out;
  out.set_queue(valid_utf8(queue));
  out.set_messages(number(messages));
  return out;
}

}  // namespace weir::json
