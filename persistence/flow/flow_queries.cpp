#include "persistence/flow/flow_queries.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include <fmt/core.h>

#include <weir/limits.hpp>

#include "core/flow/keys.hpp"
#include "core/names.hpp"
#include "persistence/flow/rebuilding.hpp"
#include "persistence/listing.hpp"

namespace weir::flow {
namespace {

constexpr std::size_t parts_at_once = 1000;
constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

std::uint64_t first_history_entry(const messages::FlowHeader& header) {
  return header.history_length() > limits::history_entries
             ? header.history_length() - limits::history_entries + 1
             : 1;
}

/// A damaged header must not hide the other runs on its page.
FlowSummary listed_as(const std::string& type, const store::Member& run, const std::string& header) {
  try {
    return summary_of(type, run.name, Codec<messages::FlowHeader>::decode(header));
  } catch (const DecodeError& error) {
    return {.type = type,
            .run_id = run.name,
            .state = FlowState::blocked,
            .started = time_of(run.score),
            .reason = error.what()};
  }
}

/// A header may hold large outputs, of which a summary keeps none.
Future<std::map<std::string, FlowSummary>> read_summaries(StorePtr store, std::string type,
                                                          store::Scope scope,
                                                          std::vector<store::Member> runs) {
  std::vector<std::string> keys(runs.size());
  std::ranges::transform(runs, keys.begin(), &store::Member::name);
  std::map<std::string, FlowSummary> summaries;
  co_await store::for_each_record(store, scope, keys, [&](std::size_t at, const std::string& header) {
    summaries.emplace(keys[at], listed_as(type, runs[at], header));
  });
  co_return summaries;
}

/// Erases records of a run in commits of a bounded size.
class Eraser {
 public:
  explicit Eraser(const RunPlace& place) : place_{place} {}

  void erase(const std::string& part) { writes_.emplace_back(store::Erase{place_.run + part}); }
  void add(store::Write write) { writes_.push_back(std::move(write)); }
  bool full() const { return writes_.size() >= parts_at_once; }
  Future<store::CommitResult> flush() {
    return place_.store->commit({.scope = place_.layout.scope(), .writes = std::exchange(writes_, {})});
  }

 private:
  const RunPlace& place_;
  std::vector<store::Write> writes_;
};

/// Of a damaged run: a header that names its other records.
Future<StoredFlow> read_remains(RunPlace place, std::string id) {
  const Values found = co_await place.get({""});
  StoredFlow stored{.header = if_intact<messages::FlowHeader>(found[0])};
  if (found[0] && !stored.header) stored.header = co_await rebuild_header(place, id, Time{});
  co_return stored;
}

}  // namespace

Future<Values> RunPlace::get(std::vector<std::string> parts) const {
  for (std::string& part : parts) part.insert(0, run);
  return store->get(layout.scope(), std::move(parts));
}

Future<RunPlace> find_run(const StorePtr& store, const std::string& type, const std::string& id) {
  const ShardLayout layout = ShardLayout::of(type, id);
  return store->get(layout.scope(), {ShardLayout::head(id)}).then([store, layout, id](const Values& values) {
    if (!values[0]) throw_unknown_flow(layout.type(), id);
    const auto head = store::decode<messages::FlowHead>(values[0]);
    return RunPlace{store, layout, head.run(), head.state() == messages::FLOW_RUNNING};
  });
}

Future<messages::FlowHeader> read_header(const RunPlace& place) {
  return place.get({""}).then([run = place.run](const Values& values) {
    if (!values[0]) throw NotFound{fmt::format(R"(run "{}" has been deleted)", run)};
    return store::decode<messages::FlowHeader>(values[0]);
  });
}

Future<StoredFlow> read_flow(RunPlace place, Reader reader) {
  // The header names the other records, so they are read again until it names the same as last time.
  constexpr int most_looks = 4;
  messages::FlowHeader last;
  for (int looks = 1;; ++looks) {
    std::vector<std::string> keys{place.run, ShardLayout::head(last.id())};
    const std::vector<std::uint64_t> children = RecordNumbers::of(last.children());
    for (const std::uint64_t number : children) keys.push_back(place.run + child_part(number));
    for (const std::uint64_t number : RecordNumbers::of(last.executions()))
      keys.push_back(place.run + execution_part(number));
    const Values values = co_await place.store->get(place.layout.scope(), std::move(keys));
    StoredFlow stored;
    if (!values[0]) co_return stored;
    stored.header = store::decode<messages::FlowHeader>(values[0]);
    if (reader == Reader::onlooker) stored.header->clear_children();
    // The head closes before the header only for a run that is closing.
    const bool needs_head = is_closed(state_of(stored.header->state())) || stored.header->has_closing();
    const bool is_whole = (!needs_head || stored.header->id() == last.id()) &&
                          std::ranges::equal(stored.header->executions(), last.executions()) &&
                          std::ranges::equal(stored.header->children(), last.children());
    if (!is_whole && (reader == Reader::owner || looks < most_looks)) {
      last = std::move(*stored.header);
      continue;
    }
    const auto head = store::decode<messages::FlowHead>(values[1]);
    stored.head_closed = needs_head && (head.run() != place.run || head.state() != messages::FLOW_RUNNING);
    auto value = values.begin() + 2;
    for (const std::uint64_t number : children) {
      if (!*value) throw DecodeError{"the record of one of its sub-flows is missing"};
      stored.children.emplace(number, store::decode<messages::FlowHeader::Child>(*value++));
    }
    for (; value != values.end(); ++value) {
      if (*value) stored.executions.push_back(store::decode<messages::Execution>(*value));
    }
    if (const std::string& lone = stored.header->lone_execution(); !lone.empty())
      stored.executions.push_back(store::decode<messages::Execution>(lone));
    co_return stored;
  }
}

Future<std::vector<std::string>> read_part_names(RunPlace place, std::string prefix, std::size_t limit) {
  std::vector<std::string> names;
  store::IndexRange range;
  range.limit = std::min(limit, parts_at_once);
  // No name begins with the prefix as changed here, so this is just before those that are wanted.
  if (!prefix.empty()) {
    range.after = store::Member{prefix, 0};
    --range.after->name.back();
  }
  for (;;) {
    const std::vector<store::Member> members =
        co_await place.store->range(place.layout.scope(), ShardLayout::parts(place.run), range);
    for (const store::Member& member : members) {
      if (!member.name.starts_with(prefix) || names.size() == limit) co_return names;
      names.push_back(member.name);
    }
    if (members.size() < range.limit) co_return names;
    range.after = members.back();
  }
}

Future<std::vector<Pending<std::string>>> read_pending(PartReader read, std::string channel,
                                                       std::size_t limit) {
  std::vector<std::string> parts{channel_part(channel)};
  const Values found = co_await read(parts);
  const auto state = store::decode<messages::ChannelState>(found[0]);
  std::vector<Pending<std::string>> pending;
  for (std::uint64_t id = state.first(); id < state.next() && pending.size() < limit;) {
    const std::uint64_t first = id;
    const std::uint64_t end =
        std::min(state.next(), id + std::clamp<std::size_t>(limit - pending.size(), 16, parts_at_once));
    for (parts.clear(); id < end; ++id) parts.push_back(message_part(channel, id));
    Values messages = co_await read(parts);
    for (std::size_t at = 0; at < messages.size() && pending.size() < limit; ++at) {
      if (messages[at]) pending.push_back({first + at, std::move(*messages[at])});
    }
  }
  co_return pending;
}

Future<FlowStatus> read_status(RunPlace place) {
  std::vector<std::string> parts = co_await read_part_names(place, attribute_part(""), parts_at_once);
  const std::vector<std::string> channels = co_await read_part_names(place, channel_part(""), parts_at_once);
  parts.insert(parts.end(), channels.begin(), channels.end());
  const StoredFlow stored = co_await read_flow(place, Reader::onlooker);
  if (!stored.header) throw NotFound{fmt::format(R"(run "{}" has been deleted)", place.run)};
  const Values values = co_await place.get(parts);

  FlowStatus status{summary_of(place.layout.type(), place.run, *stored.header)};
  status.outputs = outcome_of(stored.header->outcome()).outputs;
  for (const messages::Execution& execution : stored.executions)
    status.executions.push_back(status_of(execution));
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (!values[at]) continue;
    Key key = decode_key(std::string_view{parts[at]}.substr(1));
    if (at < parts.size() - channels.size()) {
      status.attributes.push_back({std::move(key), *values[at]});
    } else {
      status.channels.push_back({std::move(key), store::decode<messages::ChannelState>(values[at]).size()});
    }
  }
  co_return status;
}

Future<std::vector<HistoryEntry>> read_history(RunPlace place) {
  const messages::FlowHeader header = co_await read_header(place);
  const std::uint64_t first = first_history_entry(header);
  std::vector<std::string> parts;
  for (std::uint64_t number = first; number <= header.history_length(); ++number)
    parts.push_back(history_part(number));
  Values pages = co_await place.get(std::move(parts));
  if (!header.recent_history().empty() && !pages.empty()) pages.back() = header.recent_history();
  std::vector<HistoryEntry> history;
  for (std::size_t at = 0; at < pages.size(); ++at) {
    if (!pages[at]) continue;
    for (HistoryEntry& entry : entries_of(*pages[at], first + at)) {
      if (entry.number >= first) history.push_back(std::move(entry));
    }
  }
  co_return history;
}

Future<FlowPage> list_flows(StorePtr store, FlowQuery query) {
  check_name(query.type, "the flow type's name");
  std::vector<std::string> names;
  if (query.attribute)
    names.push_back(
        attribute_listing(encode_key({query.attribute->first}), listing_digest(query.attribute->second)));
  for (int state = 0; state <= messages::FlowState_MAX && !query.attribute; ++state) {
    if (!query.state || query.state == static_cast<FlowState>(state))
      names.push_back(ShardLayout::listing(static_cast<FlowState>(state)));
  }
  std::vector<std::pair<store::Scope, std::string>> indexes;
  for (std::size_t shard = 0; shard < ShardLayout::shard_count; ++shard) {
    for (const std::string& name : names) indexes.emplace_back(ShardLayout{query.type, shard}.scope(), name);
  }
  store::IndexRange range;
  range.limit = query.limit;
  if (query.from) range.min = to_stored(*query.from);
  if (query.to) range.max = to_stored(*query.to);
  const store::ListingPage listed =
      co_await store::read_listing(store, std::move(indexes), range, query.page);

  std::map<store::Scope, std::vector<store::Member>> shards;
  for (const auto& [scope, run] : listed.entries) shards[scope].push_back(run);
  std::vector<Future<std::map<std::string, FlowSummary>>> reads;
  reads.reserve(shards.size());
  for (auto& [scope, runs] : shards)
    reads.push_back(read_summaries(store, query.type, scope, std::move(runs)));
  std::map<std::string, FlowSummary> summaries;
  for (const auto& read : reads) summaries.merge(co_await read);

  FlowPage page{.next = listed.next};
  for (const store::Listed& entry : listed.entries) {
    auto found = summaries.extract(entry.member.name);
    if (found && (!query.state || found.mapped().state == *query.state))
      page.runs.push_back(std::move(found.mapped()));
  }
  co_return page;
}

Future<std::vector<std::string>> read_flow_types(StorePtr store) {
  return store::read_names(std::move(store), ShardLayout::catalogue, "types");
}

Future<std::vector<FlowPart>> read_flow_parts(StorePtr store, std::string type) {
  std::vector<std::string> keys = co_await store::read_names(store, ShardLayout::catalogue, "parts:" + type);
  const Values values = co_await store->get(ShardLayout::catalogue, std::move(keys));
  std::vector<FlowPart> parts;
  for (const auto& value : values) {
    const auto part = store::decode<messages::FlowPart>(value);
    parts.push_back({static_cast<FlowPart::Kind>(part.kind()), part.name(), part.type(), part.descriptors()});
  }
  co_return parts;
}

Future<std::optional<StoredFlow>> read_flow_if_intact(RunPlace place) {
  std::optional<StoredFlow> stored;
  try {
    stored = co_await read_flow(place);
  } catch (const DecodeError&) {
    stored.reset();
  }
  co_return stored;
}

Future<bool> delete_run(RunPlace place, std::string flow_id) {
  std::optional<StoredFlow> found_flow = co_await read_flow_if_intact(place);
  const bool is_damaged = !found_flow;
  if (is_damaged) found_flow = co_await read_remains(place, flow_id);
  const StoredFlow& stored = *found_flow;
  if (!stored.header) co_return true;
  const messages::FlowHeader& header = *stored.header;

  // The head goes first, as without it the run takes no more calls.
  std::vector<std::string> keys{ShardLayout::head(flow_id)};
  const Values head = co_await place.store->get(place.layout.scope(), keys);
  if (const auto latest = store::decode<messages::FlowHead>(head[0]); latest.run() == place.run) {
    if (latest.state() == messages::FLOW_RUNNING) co_return false;
    store::Commit commit{.scope = place.layout.scope(),
                         .guards = {store::RecordIs{keys[0], head[0]}},
                         .writes = {store::Erase{keys[0]}}};
    const store::CommitResult result = co_await place.store->commit(std::move(commit));
    if (result.status != store::CommitStatus::applied) co_return co_await delete_run(place, flow_id);
  }

  Eraser eraser{place};
  const std::vector<std::string> parts = co_await read_part_names(place, "", no_limit);
  for (const std::string& part : parts) {
    if (part.starts_with(channel_part(""))) {
      keys.assign(1, part);
      const Values found = co_await place.get(keys);
      auto channel = if_intact<messages::ChannelState>(found[0]);
      if (is_damaged || !channel) channel = co_await rebuild_channel(place, part.substr(1));
      for (std::uint64_t id = channel->first(); id < channel->next(); ++id) {
        eraser.erase(message_part(std::string_view{part}.substr(1), id));
        if (eraser.full()) co_await eraser.flush();
      }
    }
    if (part.starts_with(stream_part("")))
      eraser.add(store::EraseLog{ShardLayout::stream(place.run, part.substr(1))});
    eraser.erase(part);
    eraser.add(store::RemoveMember{ShardLayout::parts(place.run), part});
    if (eraser.full()) co_await eraser.flush();
  }
  for (std::uint64_t number = 0; number < header.begun_executions(); ++number) {
    eraser.erase(begun_part(number));
    if (eraser.full()) co_await eraser.flush();
  }
  for (const messages::Execution& execution : stored.executions) {
    for (const messages::Condition& condition : execution.conditions()) {
      for (const std::uint64_t id : condition.taken()) eraser.erase(message_part(condition.channel(), id));
    }
    eraser.erase(execution_part(execution.number()));
  }
  if (is_damaged) {
    for (const std::uint64_t number : RecordNumbers::of(header.executions()))
      eraser.erase(execution_part(number));
    for (const std::uint64_t number : RecordNumbers::of(header.children())) eraser.erase(child_part(number));
    for (int state = 0; state <= messages::FlowState_MAX; ++state)
      eraser.add(store::RemoveMember{ShardLayout::listing(static_cast<FlowState>(state)), place.run});
  }
  for (std::uint64_t number = first_history_entry(header); number <= header.history_length(); ++number)
    eraser.erase(history_part(number));
  Placement placement = placement_of(header);
  placement.listings.insert(placement.listings.end(),
                            {ShardLayout::listing(placement.state), ShardLayout::due});
  for (const std::string& index : placement.listings) eraser.add(store::RemoveMember{index, place.run});
  eraser.erase(std::string{mail_part});
  eraser.erase("");
  co_await eraser.flush();
  co_return true;
}

}  // namespace weir::flow
