#include "actors/flow/salvage.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/flow/keys.hpp"
#include "persistence/listing.hpp"

namespace weir::flow {
namespace {

using messages::FlowHeader;
using Numbers = std::vector<std::uint64_t>;

constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

template <class Message>
std::optional<Message> if_intact(const std::optional<std::string>& bytes) {
  Message message;
  return bytes && message.ParseFromString(*bytes) ? std::optional{std::move(message)} : std::nullopt;
}

/// The numbers below `end` under which the run has a record. The store cannot list records, so this looks
/// for them: up to `least` in any case, and from there until it comes to a long gap.
Future<Numbers> find_numbers(RunPlace place, std::function<std::string(std::uint64_t)> part,
                             std::uint64_t least = 0, std::uint64_t end = unbounded) {
  constexpr std::uint64_t gap = 1000;
  Numbers found;
  for (std::uint64_t from = 0; from < end; from += gap) {
    std::vector<std::string> parts;
    for (std::uint64_t number = from; number < std::min(end, from + gap); ++number)
      parts.push_back(part(number));
    const Values values = co_await place.get(std::move(parts));
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (values[at]) found.push_back(from + at);
    }
    if (from >= least && (found.empty() || found.back() < from)) break;
  }
  co_return found;
}

void store_numbers(const Numbers& numbers, RecordNumbers::Stored& stored) {
  RecordNumbers all;
  for (const std::uint64_t number : numbers) all.insert(number);
  all.store_in(stored);
}

/// In place of one that is lost: a header that names the run's other records, and each index that it may be
/// in.
Future<FlowHeader> rebuild_header(RunPlace place, std::string id, Time now) {
  FlowHeader header;
  header.set_id(std::move(id));
  header.set_created(to_stored(now));
  header.set_due(due_at_takeover);
  const Numbers pages = co_await find_numbers(place, history_part);
  header.set_history_length(pages.empty() ? 0 : pages.back());
  const Numbers begun = co_await find_numbers(place, begun_part);
  header.set_begun_executions(begun.empty() ? 0 : begun.back() + 1);
  // An execution that has ended took a number, and left an entry in the history.
  const Numbers executions = co_await find_numbers(place, execution_part, header.history_length());
  store_numbers(executions, *header.mutable_executions());
  const Numbers children = co_await find_numbers(place, child_part, header.history_length());
  store_numbers(children, *header.mutable_children());

  for (const std::string& part : co_await read_part_names(place, attribute_part(""), unbounded)) {
    const std::string key = part.substr(1);
    if (decode_key(key).instance) continue;
    const Values value = co_await place.get({part});
    messages::KeyValue& indexed = *header.add_indexed();
    indexed.set_key(key);
    indexed.set_value(listing_digest(value[0].value_or("")));
  }
  co_return header;
}

/// Makes a channel's state cover all its messages, with those that executions had taken.
Future<void> mend_channel(RunPlace place, std::string key, std::shared_ptr<FlowData> data) {
  const Values stored = co_await place.get({channel_part(key)});
  const auto intact = if_intact<messages::ChannelState>(stored[0]);
  messages::ChannelState state = intact.value_or(messages::ChannelState{});
  const Numbers strays = co_await find_numbers(
      place, [key](std::uint64_t id) { return message_part(key, id); }, state.first(),
      intact ? state.first() : unbounded);
  if (!strays.empty()) {
    state.set_first(strays.front());
    state.set_next(std::max(state.next(), strays.back() + 1));
    state.set_size(state.size() + strays.size());
  }
  data->write(channel_part(key), state.SerializeAsString());
}

}  // namespace

Future<StoredFlow> salvage(RunPlace place, std::string id, std::shared_ptr<FlowData> data, Time now) {
  const Values found = co_await place.store->get(place.layout.scope(), {place.run, ShardLayout::head(id)});
  if (!found[0]) co_return StoredFlow{};
  const auto head = store::decode<messages::FlowHead>(found[1]);
  StoredFlow stored{.header = if_intact<FlowHeader>(found[0]),
                    .head_closed = head.run() != place.run || head.state() != messages::FLOW_RUNNING};
  if (!stored.header || stored.header->id() != id) stored.header = co_await rebuild_header(place, id, now);
  FlowHeader& header = *stored.header;

  for (const std::uint64_t number : RecordNumbers::of(header.executions()))
    data->write(execution_part(number), std::nullopt);
  for (const std::uint64_t number : RecordNumbers::of(header.children())) {
    const Values bytes = co_await place.get({child_part(number)});
    const auto child = if_intact<FlowHeader::Child>(bytes[0]);
    if (child && !child->type().empty() && !child->id().empty()) {
      stored.children.emplace(number, *child);
    } else {
      data->write(child_part(number), std::nullopt);
    }
  }
  for (const std::string& part : co_await read_part_names(place, channel_part(""), unbounded))
    co_await mend_channel(place, part.substr(1), data);

  header.clear_executions();
  header.clear_lone_execution();
  header.clear_children();
  header.set_begun(true);
  if (stored.head_closed) co_return stored;
  // The head is open, whatever the header says: the call to retry the run may be among those that it missed.
  header.set_state(messages::FLOW_RUNNING);
  header.clear_outcome();
  header.clear_inbox_major();
  header.clear_inbox_minor();
  co_return stored;
}

}  // namespace weir::flow
