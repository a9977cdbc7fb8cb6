#include "actors/flow/shard_writer.hpp"

#include <algorithm>
#include <iterator>

#include "messages/values.pb.h"

namespace weir::flow {

std::uint64_t ShardWriter::issue_receipt(store::Position position, std::size_t size) {
  outstanding_.emplace_hint(outstanding_.end(), ++receipts_,
                            Outstanding{std::exchange(read_through_, position), size});
  held_size_ += size;
  return receipts_;
}

void ShardWriter::return_receipt(std::uint64_t receipt) {
  if (const auto entry = outstanding_.extract(receipt)) held_size_ -= entry.mapped().held_size;
}

void ShardWriter::shelve(std::uint64_t receipt) {
  if (const auto found = outstanding_.find(receipt); found != outstanding_.end())
    held_size_ -= std::exchange(found->second.held_size, 0);
}

void ShardWriter::add_new(Flush flush, std::vector<store::Write> opening) {
  new_runs_.emplace_back(std::move(flush), std::move(opening));
}

std::size_t ShardWriter::move_into(Batch& batch, Flush& flush, std::vector<store::Write>& erasures) {
  FlowUpdate& update = flush.update;
  const std::size_t size = update.size();
  batch.fills_outbox = batch.fills_outbox || !update.outbox.empty();
  const std::int64_t due = update.after.due;
  ShardLayout::add_writes(flush.run, std::move(update), batch.commit.writes, erasures);
  batch.entries.push_back({std::move(flush.run), flush.idle_after, due, std::move(flush.outcome)});
  return size;
}

ShardWriter::Batch ShardWriter::take_new_runs() {
  Batch batch{.commit = {.grows = true}, .entries = {}};
  std::vector<store::Write>& writes = batch.commit.writes;
  for (std::size_t size = 0; !new_runs_.empty() && size < limits::batch_size; new_runs_.pop_front()) {
    auto& [flush, opening] = new_runs_.front();
    batch.commit.guards.emplace_back(store::RecordIs{ShardLayout::head(flush.update.flow_id), std::nullopt});
    std::ranges::move(opening, std::back_inserter(writes));
    size += move_into(batch, flush, writes);
  }
  return batch;
}

ShardWriter::Batch ShardWriter::take_batch() {
  Batch batch{.commit = {.writes = std::exchange(others_, {})}, .entries = {}};
  std::vector<store::Write>& writes = batch.commit.writes;
  messages::List changed;
  messages::List closed;
  // Apart from the puts, because like writes that are together cost Redis one command.
  std::vector<store::Write> erasures;
  for (std::size_t size = 0; !flushes_.empty() && size < limits::batch_size; flushes_.pop_front()) {
    Flush& flush = flushes_.front();
    const FlowUpdate& update = flush.update;
    for (const std::uint64_t receipt : flush.receipts) return_receipt(receipt);
    if (!update.parts.empty()) changed.add_elements(update.flow_id);
    for (const std::string& answer : update.expiring) changed.add_elements(flush.run + answer);
    if (!update.parts.empty() && is_closed(update.after.state)) closed.add_elements(update.flow_id);
    size += move_into(batch, flush, erasures);
  }
  std::ranges::move(erasures, std::back_inserter(writes));
  const auto announce = [&](const char* log, const messages::List& ids, std::uint64_t& appended) {
    if (ids.elements().empty()) return;
    writes.emplace_back(store::Append{log, ids.SerializeAsString()});
    if (appended++ % ShardLayout::news_length == 0)
      writes.emplace_back(store::TrimToLength{log, ShardLayout::news_length});
  };
  announce(ShardLayout::news, changed, news_entries_);
  announce(ShardLayout::ends, closed, ends_entries_);
  const store::Position done = outstanding_.empty() ? read_through_ : outstanding_.begin()->second.before;
  if (std::exchange(trimmed_through_, done) != done)
    writes.emplace_back(store::TrimThrough{ShardLayout::inbox, done});
  return batch;
}

}  // namespace weir::flow
