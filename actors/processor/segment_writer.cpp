#include "actors/processor/segment_writer.hpp"

#include <iterator>

namespace weir::processor {

namespace {

void settle(const std::vector<Promise<void>>& promises, const std::exception_ptr& error) {
  for (const Promise<void>& promise : promises) error ? promise.set_error(error) : promise.set_value();
}

}  // namespace

SegmentWriter::SegmentWriter(std::shared_ptr<Bench> bench, std::shared_ptr<Progress> progress,
                             std::string stored)
    : bench_{std::move(bench)},
      progress_{std::move(progress)},
      stored_{std::move(stored)},
      record_{Codec<SegmentRecord>::decode(stored_)} {}

SegmentWriter::Change& SegmentWriter::unsent() {
  if (!unsent_) unsent_ = Change{sent_ ? sent_->record : record_};
  return *unsent_;
}

void SegmentWriter::add(Cycle cycle, BlockName anchor) {
  bench_->state.seal();
  if (cycle.transaction.position == 0 && cycle.writes.empty() && cycle.staged_size == 0) return;
  Change& change = unsent();
  if (cycle.transaction.position > change.record.position()) {
    change.record.set_position(cycle.transaction.position);
    change.record.clear_failures();
    change.record.clear_retry_at();
    change.record.clear_error();
    change.record.clear_crashes();
    // A retry moves no token, and drains.
    change.grows = change.grows || !cycle.writes.empty();
    if (anchor.last >= cycle.transaction.position) change.anchor = anchor;
  }
  std::ranges::move(cycle.writes, std::back_inserter(change.writes));
  std::ranges::move(cycle.transaction.persisted, std::back_inserter(change.persisted));
  ++change.batches;
  change.size += cycle.staged_size;
  change.new_keys += cycle.new_keys;
  change.awaited = cycle.staged_size == 0 || cycle.changes_letters;
}

void SegmentWriter::add_failure(const std::string& cause, Time now) {
  SegmentRecord& record = unsent().record;
  record.set_failures(record.failures() + 1);
  record.set_retry_at(to_stored(later(now, bench_->site->error_delay(record.failures()))));
  record.set_error(cause.substr(0, limits::failure_message_size));
}

std::uint32_t SegmentWriter::add_crash() {
  Change& change = unsent();
  change.awaited = true;
  change.record.set_crashes(change.record.crashes() + 1);
  return change.record.crashes();
}

bool SegmentWriter::has_room() const {
  if (!unsent_) return !sent_ || !sent_->awaited;
  return !unsent_->awaited && unsent_->batches < limits::uncommitted_batches &&
         unsent_->size < limits::batch_size;
}

std::optional<store::Commit> SegmentWriter::next_commit() {
  if (sent_ || !unsent_) return std::nullopt;
  sent_ = std::exchange(unsent_, std::nullopt);
  const std::string record = layout_.segment(bench_->segment.id);
  // A split, a merge or a reset changes the record, and so stops any holder that it did not know of.
  store::Commit commit{.guards = {store::RecordIs{record, stored_}}, .writes = std::move(sent_->writes)};
  commit.grows = sent_->grows;
  if (const auto& block = sent_->anchor) {
    const auto time = std::chrono::floor<std::chrono::milliseconds>(block->time).time_since_epoch().count();
    commit.guards.emplace_back(
        store::HasEntry{LogLayout::events, {block->last, static_cast<std::uint64_t>(time)}});
  }
  if (sent_->new_keys > 0)
    commit.guards.emplace_back(
        store::SizeAtMost{{layout_.parked()}, limits::parked_keys.most - sent_->new_keys});

  commit.writes.emplace_back(store::Put{record, sent_->record.SerializeAsString()});
  if (sent_->batches == 0) return commit;
  const std::string index = layout_.state_index();
  bench_->state.drain([&](const std::string& name, KeyedState::Value value, bool unlisted) {
    std::string key = bench_->state_prefix + name;
    if (!value) {
      commit.writes.emplace_back(store::RemoveMember{index, key});
      commit.writes.emplace_back(store::Erase{std::move(key)});
      return;
    }
    if (unlisted)
      commit.writes.emplace_back(store::SetScore{index, key, static_cast<store::Score>(bench_->epoch)});
    commit.writes.emplace_back(store::Put{std::move(key), std::move(*value)});
  });
  return commit;
}

SegmentWriter::Answer SegmentWriter::answered(const Future<store::CommitResult>& answer, std::string& cause) {
  const Change change = *std::exchange(sent_, std::nullopt);
  Answer verdict = Answer::turned_down;
  try {
    const store::CommitResult result = answer.get();
    if (result.status == store::CommitStatus::applied) {
      record_ = change.record;
      stored_ = record_.SerializeAsString();
      progress_->set_stored(record_.position());
      settle(change.persisted, nullptr);
      return Answer::stored;
    }
    if (result.status != store::CommitStatus::guard_failed || result.failed_guard == 0) {
      verdict = Answer::lost;
      cause = "the segment's claim has been lost";
    } else if (result.failed_guard == 1 && change.anchor) {
      cause = "the log no longer has events that had been read from it";
    } else {
      limits::parked_keys.check(limits::parked_keys.most + 1, "the processor");
    }
  } catch (const Error& error) {
    cause = error.what();
  }
  settle(change.persisted, std::make_exception_ptr(StoreError{cause}));
  unsent_.reset();
  return verdict;
}

}  // namespace weir::processor
