#include "cli/queue/queue_output.hpp"

#include <fmt/core.h>

#include "cli/json_parts.hpp"
#include "messages/queue_output.pb.h"

namespace weir::cli {
namespace {

namespace printed = messages::output;

void fill(printed::QueueLimits& out, const QueueSettings& settings) {
  out.set_max_size(static_cast<double>(settings.max_size));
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

void fill(printed::QueueFigures& out, const NamedStats& queue) {
  const auto& [name, stats] = queue;
  const auto count = [](std::uint64_t number) { return static_cast<double>(number); };
  out.set_queue(valid_utf8(name));
  out.set_ready(count(stats.ready));
  out.set_delayed(count(stats.delayed));
  out.set_in_flight(count(stats.in_flight));
  out.set_dead(count(stats.dead));
  out.set_held_back(count(stats.held_back));
  out.set_oldest_ready_age(stats.oldest_ready_age.count());
  out.set_acknowledged(count(stats.acknowledged));
  out.set_failures(count(stats.failures));
  out.set_expiries(count(stats.expiries));
  out.set_duplicates(count(stats.duplicates));
  out.set_deaths(count(stats.deaths));
  out.set_paused(stats.paused);
  if (stats.suspended_until) *out.mutable_suspended_until() = timestamp(*stats.suspended_until);
  fill(*out.mutable_settings(), stats.settings);
}

void fill(printed::QueuedMessage& out, const MessageInfo& message) {
  out.set_id(valid_utf8(message.id));
  out.set_state(std::string{to_string(message.state)});
  *out.mutable_time() = timestamp(message.time);
  out.set_held_back(message.held_back);
  if (const auto& payload = message.payload)
    valid_utf8(*payload) == *payload ? out.set_payload(*payload) : out.set_payload_base64(*payload);
  for (const auto& [name, value] : message.attributes)
    (*out.mutable_attributes())[valid_utf8(name)] = valid_utf8(value);
  out.set_abridged(message.abridged);
  out.set_priority(message.priority);
  out.set_group(valid_utf8(message.group));
  out.set_key(valid_utf8(message.key));
  *out.mutable_enqueued() = timestamp(message.enqueued);
  out.set_deliveries(message.deliveries);
  out.set_last_error(valid_utf8(message.last_error));
}

std::string standing(const QueueStats& stats) {
  if (stats.paused) return "paused";
  return stats.suspended_until ? "suspended until " + format_time(*stats.suspended_until) : "running";
}

std::string standing(const MessageInfo& message) {
  return std::string{to_string(message.state)} + (message.held_back ? ", held back" : "");
}

std::string excerpt(const std::string& text) {
  constexpr std::size_t columns = 60;
  const std::string shown = printable(text.substr(0, 8 * columns));
  return width(shown) <= columns ? shown : fit(shown, columns);
}

void add_limits(std::vector<Row>& rows, const QueueSettings& settings) {
  const auto add = [&](const char* name, const std::optional<int>& limit) {
    if (limit) rows.push_back({name, std::to_string(*limit)});
  };
  if (settings.max_size != QueueSettings{}.max_size)
    rows.push_back({"max size", counted(settings.max_size, "byte")});
  add("max depth", settings.max_depth);
  add("max in flight", settings.max_in_flight);
  add("max per key", settings.max_in_flight_per_key);
  if (const auto& rate = settings.rate)
    rows.push_back({"rate", fmt::format("{}/{}", rate->count, format_duration(rate->per))});
  if (const auto& breaker = settings.key_breaker) {
    rows.push_back(
        {"key breaker", fmt::format("open for {} after {}", format_duration(breaker->open_for),
                                    counted(static_cast<std::size_t>(breaker->failures), "failure"))});
  }
  if (settings.keep_dead != forever) rows.push_back({"keep dead", format_duration(settings.keep_dead)});
}

}  // namespace

std::string queue_text(const NamedStats& queue, bool json) {
  if (json) {
    printed::QueueFigures out;
    fill(out, queue);
    return to_json(out);
  }
  const auto& [name, stats] = queue;
  using std::to_string;
  std::vector<Row> rows{{"queue", name}, {"state", standing(stats)}, {"ready", to_string(stats.ready)}};
  if (stats.ready > 0) rows.back().back() += ", the oldest for " + format_duration(stats.oldest_ready_age);
  for (const auto& [label, count] : {std::pair{"delayed", stats.delayed},
                                     {"held back", stats.held_back},
                                     {"in flight", stats.in_flight},
                                     {"dead", stats.dead}}) {
    rows.push_back({label, to_string(count)});
  }
  rows.push_back({"so far", fmt::format("{} acknowledged, {} failed, {} expired, {} died, {}",
                                        stats.acknowledged, stats.failures, stats.expiries, stats.deaths,
                                        counted(stats.duplicates, "duplicate"))});
  add_limits(rows, stats.settings);
  return format_table(std::move(rows));
}

std::string queues_text(const std::vector<NamedStats>& queues, bool json) {
  if (json) {
    printed::QueueList out;
    for (const NamedStats& queue : queues) fill(*out.add_queues(), queue);
    return to_json(out);
  }
  if (queues.empty()) return "no queues\n";
  using std::to_string;
  std::vector<Row> rows{{"QUEUE", "READY", "DELAYED", "IN FLIGHT", "DEAD", "ACKNOWLEDGED", "STATE"}};
  for (const auto& [name, stats] : queues) {
    rows.push_back({name, to_string(stats.ready), to_string(stats.delayed), to_string(stats.in_flight),
                    to_string(stats.dead), to_string(stats.acknowledged), standing(stats)});
  }
  return format_table(std::move(rows));
}

std::string message_text(const MessageInfo& message, bool json) {
  if (json) {
    printed::QueuedMessage out;
    fill(out, message);
    return to_json(out);
  }
  constexpr const char* time_labels[] = {"due", "ready since", "lease ends", "died"};
  std::vector<Row> rows{{"id", message.id},
                        {"state", standing(message)},
                        {time_labels[static_cast<std::size_t>(message.state)], format_time(message.time)},
                        {"enqueued", format_time(message.enqueued)},
                        {"priority", std::to_string(message.priority)},
                        {"deliveries", std::to_string(message.deliveries)}};
  for (const auto& [label, text] :
       {std::pair{"group", message.group}, {"key", message.key}, {"last error", message.last_error}}) {
    if (!text.empty()) rows.push_back({label, text});
  }
  for (const auto& [name, value] : message.attributes)
    rows.push_back({"attribute", fmt::format("{}={}", name, value)});
  if (message.payload) rows.push_back({"payload", *message.payload});
  return format_table(std::move(rows));
}

std::string messages_text(const MessagePage& page, bool json) {
  if (json) {
    printed::QueuedMessages out;
    for (const MessageInfo& message : page.messages) fill(*out.add_messages(), message);
    out.set_next(valid_utf8(page.next));
    return to_json(out);
  }
  if (page.messages.empty() && page.next.empty()) return "no messages\n";
  std::vector<Row> rows{{"ID", "STATE", "TIME", "DELIVERIES", "PAYLOAD", "LAST ERROR"}};
  for (const MessageInfo& message : page.messages) {
    rows.push_back(
        {message.id, standing(message), format_time(message.time), std::to_string(message.deliveries),
         message.abridged ? "(large)" : excerpt(message.payload.value_or("")), excerpt(message.last_error)});
  }
  return format_table(std::move(rows)) +
         (page.next.empty() ? "" : fmt::format("for more, add --page {}\n", shell_word(page.next)));
}

std::string change_text(const std::string& queue, std::string_view done, std::size_t messages, bool json) {
  if (!json) return fmt::format("{} {}\n", done, counted(messages, "message"));
  printed::QueueChange out;
  out.set_queue(valid_utf8(queue));
  out.set_messages(static_cast<double>(messages));
  return to_json(out);
}

}  // namespace weir::cli
