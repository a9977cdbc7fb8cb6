#include "actors/flow/salvage.hpp"

#include <limits>

#include "core/flow/keys.hpp"
#include "persistence/flow/rebuilding.hpp"
#include "persistence/listing.hpp"

namespace weir::flow {

using messages::FlowHeader;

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
  constexpr std::size_t all = std::numeric_limits<std::size_t>::max();
  for (const std::string& part : co_await read_part_names(place, channel_part(""), all)) {
    const messages::ChannelState channel = co_await rebuild_channel(place, part.substr(1));
    data->write(part, channel.SerializeAsString());
  }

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
