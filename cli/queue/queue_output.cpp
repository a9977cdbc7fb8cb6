#include "cli/queue/queue_output.hpp"

#include <fmt/core.h>

#include "cli/text.hpp"
#include "json/queues.hpp"

namespace weir::cli {
namespace {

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
  add("max in flight per key", settings.max_in_flight_per_key);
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
  if (json) return json::line(json::of(queue.first, queue.second));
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
  if (json) return json::line(json::of(queues));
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
  if (json) return json::line(json::of(message));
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
  if (json) return json::line(json::of(page));
  if (page.messages.empty() && page.next.empty()) return "no messages\n";
  std::vector<Row> rows{{"ID", "STATE", "TIME", "DELIVERIES", "PAYLOAD", "LAST ERROR"}};
  for (const MessageInfo& message : page.messages) {
    rows.push_back(
        {message.id, standing(message), format_time(message.time), std::to_string(message.deliveries),
         message.abridged ? "(large)" : excerpt(message.payload.value_or("")), excerpt(message.last_error)});
  }
  return format_table(std::move(rows)) + next_page_hint(page.next);
}

std::string change_text(const std::string& queue, std::string_view done, std::size_t messages, bool json) {
  if (!json) return fmt::format("{} {}\n", done, counted(messages, "message"));
  return json::line(json::queue_change(queue, messages));
}

}  // namespace weir::cli
