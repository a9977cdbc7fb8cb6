#include "actors/flow/shard_writer.hpp"

#include <algorithm>
#include <iterator>

namespace weir::flow {

std::uint64_t ShardWriter::issue_receipt(store::Position position) {
  outstanding_.emplace_hint(outstanding_.end(), ++receipts_, std::exchange(read_through_, position));
  return receipts_;
}

ShardWriter::Batch ShardWriter::take_batch() {
  Batch batch{.writes = std::exchange(others_, {}), .entries = {}};
  messages::FlowNews news;
  // Apart from the puts, because like writes that are together cost Redis one command.
  std::vector<store::Write> erasures;
  for (std::size_t size = 0; !flushes_.empty() && size < limits::batch_size; flushes_.pop_front()) {
    Flush& flush = flushes_.front();
    FlowUpdate& update = flush.update;
    for (const std::uint64_t receipt : flush.receipts) outstanding_.erase(receipt);
    for (const auto& [part, value] : update.parts) size += part.size() + (value ? value->size() : 0);
    for (const messages::FlowCall& call : update.outbox) size += call.ByteSizeLong();
    batch.fills_outbox = batch.fills_outbox || !update.outbox.empty();
    if (!update.parts.empty())
      *(is_closed(update.after.state) ? news.add_closed() : news.add_changed()) = update.flow_id;
    const std::int64_t due = update.after.due;
    ShardLayout::add_writes(flush.run, std::move(update), batch.writes, erasures);
    batch.entries.push_back({std::move(flush.run), flush.idle_after, due});
  }
  std::ranges::move(erasures, std::back_inserter(batch.writes));
  if (news.changed_size() + news.closed_size() > 0) {
    batch.writes.emplace_back(store::Append{ShardLayout::news, news.SerializeAsString()});
    if (++news_entries_ % ShardLayout::news_length == 1)
      batch.writes.emplace_back(store::TrimToLength{ShardLayout::news, ShardLayout::news_length});
  }
  const store::Position done = outstanding_.empty() ? read_through_ : outstanding_.begin()->second;
  if (std::exchange(trimmed_through_, done) != done)
    batch.writes.emplace_back(store::TrimThrough{ShardLayout::inbox, done});
  return batch;
}

}  // namespace weir::flow
