#include "persistence/queue/queue_queries.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "core/queue/layout.hpp"
#include "core/queue/stored.hpp"
#include "core/require.hpp"
#include "persistence/queue/transaction.hpp"

namespace weir::queue {
namespace {

std::vector<std::string> all_indexes() {
  std::vector<std::string> indexes = layout::unfinished();
  indexes.push_back(layout::dead);
  return indexes;
}

QueueStats stats_in(const store::Snapshot& seen) {
  const Controls controls = read_controls(seen.records[0]);
  QueueStats stats{.acknowledged = store::to_count(seen.records[1]),
                   .failures = store::to_count(seen.records[2]),
                   .expiries = store::to_count(seen.records[3]),
                   .duplicates = store::to_count(seen.records[4]),
                   .deaths = store::to_count(seen.records[5]),
                   .paused = controls.paused(),
                   .settings = settings_of(controls)};
  if (const Time until = time_of(controls.suspended_until()); until > seen.now) stats.suspended_until = until;

  constexpr std::size_t held = layout::priorities;
  for (std::size_t index = 0; index <= held; ++index) {
    const auto [members, due] = seen.counts[index];
    stats.ready += due;
    stats.delayed += members - due;
    if (due == 0) continue;
    stats.oldest_ready_age =
        std::max<Duration>(stats.oldest_ready_age, seen.now - time_of_score(*seen.firsts[index]));
  }
  stats.held_back = seen.counts[held].members;
  stats.in_flight = seen.counts[held + 1].members;
  stats.dead = seen.counts[held + 2].members;
  return stats;
}

void fill_body(MessageInfo& info, const Message& body) {
  if (body.has_payload()) info.payload = body.payload();
  info.attributes = attributes_of(body);
  info.abridged = body.body_apart();
}

MessageInfo describe(const std::string& index, const store::Member& member, const std::string& record,
                     Time now) {
  Message message;
  read_message(record, message);
  const Time time = time_of_score(member.score);
  const bool in_flight = index == layout::flight;
  MessageInfo info{.id = member.name,
                   .state = state_in(index, time, now),
                   .time = time,
                   .held_back = index == layout::held,
                   .priority = static_cast<int>(message.priority()),
                   .group = message.group(),
                   .key = message.key(),
                   .enqueued = time_of(message.enqueued()),
                   .deliveries = static_cast<int>(message.deliveries()) + (in_flight ? 1 : 0),
                   .last_error = message.last_error()};
  fill_body(info, message);
  return info;
}

/// The last message of a page: the place of its index among those of the state, and its member there.
struct Cursor {
  std::size_t index = 0;
  std::optional<store::Member> after = {};
};

Cursor read_cursor(const std::string& page) {
  if (page.empty()) return {};
  Cursor cursor{.after = store::Member{}};
  const char* const end = page.data() + page.size();
  const char* rest = page.data();
  const auto read = [&](auto& number) {
    const auto [past, error] = std::from_chars(rest, end, number);
    if (error != std::errc{} || past == end || *past != ':')
      throw InvalidArgument{fmt::format(R"("{}" is not a page that a listing gave)", page)};
    rest = past + 1;
  };
  read(cursor.index);
  read(cursor.after->score);
  cursor.after->name.assign(rest, end);
  return cursor;
}

}  // namespace

Future<QueueStats> read_stats(const StorePtr& store, const store::Scope& scope) {
  return store
      ->look({.scope = scope,
              .records = {layout::controls, layout::acknowledged, layout::failures, layout::expiries,
                          layout::duplicates, layout::deaths},
              .firsts = layout::unfinished(),
              .counts = all_indexes()})
      .then(stats_in);
}

Future<MessageInfo> read_message_info(StorePtr store, std::string queue, std::string id) {
  const std::vector<std::string> indexes = all_indexes();
  store::Look look{.scope = layout::scope_of(queue)};
  if (is_message_id(id)) {
    look.records = {id, layout::body(id)};
    for (const std::string& index : indexes) look.scores.emplace_back(index, id);
  }
  const store::Snapshot seen = co_await store->look(look);
  for (std::size_t index = 0; index < seen.scores.size(); ++index) {
    if (!seen.scores[index] || !seen.records[0]) continue;
    MessageInfo info = describe(indexes[index], {id, *seen.scores[index]}, *seen.records[0], seen.now);
    if (Message body; seen.records[1] && read_message(*seen.records[1], body)) fill_body(info, body);
    co_return info;
  }
  throw NotFound{fmt::format(R"(queue "{}" has no message "{}")", queue, id)};
}

std::vector<std::string> indexes_of(MessageState state) {
  if (state == MessageState::in_flight) return {layout::flight};
  if (state == MessageState::dead) return {layout::dead};
  std::vector<std::string> indexes = layout::lines();
  indexes.push_back(layout::held);
  return indexes;
}

store::IndexRange scores_of(MessageState state, Time now) {
  if (state == MessageState::in_flight) return {};
  if (state == MessageState::delayed) return {.min = score_of(now) + 1};
  return {.max = score_of(now)};
}

Future<MessagePage> read_messages(StorePtr store, store::Scope scope, MessageState state, std::size_t limit,
                                  std::string page) {
  require(limit >= 1, "a listing's limit must be at least 1");
  limits::page_size.check(limit, "the page");
  const Cursor cursor = read_cursor(page);
  const Time now = co_await store->now();
  const std::vector<std::string> indexes = indexes_of(state);

  // One more than is wanted shows whether there is another page.
  std::vector<std::pair<std::size_t, store::Member>> found;
  store::IndexRange range = scores_of(state, now);
  range.after = cursor.after;
  for (std::size_t index = cursor.index; index < indexes.size() && found.size() <= limit; ++index) {
    range.limit = limit + 1 - found.size();
    const std::vector<store::Member> members = co_await store->range(scope, indexes[index], range);
    for (const store::Member& member : members) found.emplace_back(index, member);
    range.after.reset();
  }
  MessagePage result;
  if (found.size() > limit) {
    found.resize(limit);
    const auto& [index, last] = found.back();
    result.next = fmt::format("{}:{}:{}", index, last.score, last.name);
  }

  std::vector<std::string> ids(found.size());
  std::ranges::transform(found, ids.begin(), [](const auto& entry) { return entry.second.name; });
  const auto records = co_await store->get(scope, ids);
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (records[at])
      result.messages.push_back(describe(indexes[found[at].first], found[at].second, *records[at], now));
  }
  co_return result;
}

Future<Remainder> read_remainder(const StorePtr& store, const store::Scope& scope) {
  return store->look({.scope = scope, .firsts = layout::unfinished()}).then([](const store::Snapshot& seen) {
    const auto held = seen.firsts.begin() + layout::priorities;
    return Remainder{
        std::any_of(seen.firsts.begin(), held, [](const auto& first) { return first.has_value(); }),
        held[0].has_value(), held[1].has_value()};
  });
}

void add_to_catalogue(store::Store& store, const std::string& queue) {
  store.commit(
      {.scope = layout::catalogue, .writes = {store::SetScore{layout::catalogue, queue}}, .grows = true});
}

Future<std::vector<std::string>> read_catalogue(StorePtr store) {
  return store::read_names(std::move(store), layout::catalogue, layout::catalogue);
}

}  // namespace weir::queue
