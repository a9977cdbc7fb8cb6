#include "actors/pipeline/run_writer.hpp"

#include <algorithm>
#include <iterator>

namespace weir {

RunWriter::RunWriter(std::shared_ptr<Lease> lease, RunLayout layout, std::optional<std::string> header_bytes,
                     std::optional<State> state, std::vector<store::Write> first_writes)
    : lease_{std::move(lease)},
      layout_{std::move(layout)},
      next_{.guards = {store::RecordIs{layout_.header(), std::move(header_bytes)}},
            .writes = std::move(first_writes),
            .grows = !state},
      stored_state_{state} {}

void RunWriter::add(RunChanges changes) {
  waiting_.update.add(std::move(changes.update));
  std::ranges::move(changes.effects, std::back_inserter(waiting_.effects));
}

std::optional<Future<store::CommitResult>> RunWriter::send() {
  if (in_flight_ || released_ || (!waiting_.update.header && !last_writes_)) return std::nullopt;
  store::Commit commit = std::exchange(next_, {});
  if (!waiting_.update.header) commit.writes.clear();
  std::ranges::move(layout_.writes(waiting_.update, stored_state_), std::back_inserter(commit.writes));
  if (last_writes_) std::ranges::move(*last_writes_, std::back_inserter(commit.writes));
  if (waiting_.update.header) stored_state_ = from_stored(waiting_.update.header->state());
  released_ = last_writes_.has_value();
  in_flight_ = std::exchange(waiting_, {});
  return lease_->commit(std::move(commit), released_);
}

RunChanges RunWriter::committed() { return *std::exchange(in_flight_, std::nullopt); }

std::vector<RunEffect> RunWriter::take_unwritten_effects() {
  if (in_flight_ || waiting_.update.header) return {};
  return std::exchange(waiting_.effects, {});
}

}  // namespace weir
