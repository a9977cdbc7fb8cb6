#include "persistence/flow/rebuilding.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/flow/keys.hpp"

namespace weir::flow {
namespace {

using messages::FlowHeader;
using Numbers = std::vector<std::uint64_t>;

constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();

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

}  // namespace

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

Future<messages::ChannelState> rebuild_channel(RunPlace place, std::string key) {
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
  co_return state;
}

}  // namespace weir::flow
