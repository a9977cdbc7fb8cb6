#include "actors/flow/shard_writer.hpp"

#include <algorithm>
#include <iterator>

#include "messages/values.pb.h"

namespace weir::flow {

std::uint64_t ShardWriter::issue_receipt(store::Position position) {
  outstanding_.emplace_hint(outstanding_.end(), ++receipts_, std::exchange(read_through_, position));
  return receipts_;
}

ShardWriter::Batch ShardWriter::take_batch() {
  Batch batch{.writes = std::exchange(others_, {}), .entries = {}};
  messages::List changed;
  messages::List closed;
  // Apart from the puts, because like writes that are together cost Redis one command.
  std::vector<store::Write> erasures;
  for (std::size_t size = 0; !flushes_.empty() && size < limits::batch_size; flushes_.pop_front()) {
    Flush& flush = flushes_.front();
    FlowUpdate& update = flush.update;
    for (const std::uint64_t receipt : flush.receipts) outstanding_.erase(receipt);
    for (const auto& [part, value] : update.parts) size += part.size() + (value ? value->size() : 0);
    for (const Effect& effect : update.outbox) size += size_of(effect);
    batch.fills_outbox = batch.fills_outbox || !update.outbox.empty();
    if (!update.parts.empty()) changed.add_elements(update.flow_id);
    if (!update.parts.empty() && is_closed(update.after.state)) closed.add_elements(update.flow_id);
    const std::int64_t due = update.after.due;
    ShardLayout::add_writes(flush.run, std::move(update), batch.writes, erasures);
    batch.entries.push_back({std::move(flush.run), flush.idle_after, due});
  }
  std::ranges::move(erasures, std::back_inserter(batch.writes));
  const auto announce = [&](const char* log, const messages::List& ids, std::uint64_t& appended) {
    if (ids.elements().empty()) return;
    batch.writes.emplace_back(store::Append{log, ids.SerializeAsString()});
    if (appended++ % ShardLayout::news_length == 0)
      batch.writes.emplace_back(store::TrimToLength{log, ShardLayout::news_length});
  };
  announce(ShardLayout::news, changed, news_entries_);
  announce(ShardLayout::ends, closed, ends_entries_);
  const store::Position done = outstanding_.empty() ? read_through_ : outstanding_.begin()->second;
  if (std::exchange(trimmed_through_, done) != done)
    batch.writes.emplace_back(store::TrimThrough{ShardLayout::inbox, done});
  return batch;
}

}  // namespace weir::flow
