#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/processor/segment_work.hpp"

namespace weir::processor {

/// Makes one segment's commits from its cycles. One is in flight at a time, and the cycles that end meanwhile
/// merge into the next. It does no I/O.
class SegmentWriter {
 public:
  /// `stored` is the segment's record, as it was read under the claim.
  SegmentWriter(std::shared_ptr<Bench> bench, std::shared_ptr<Progress> progress, std::string stored);

  std::uint64_t stored_position() const { return record_.position(); }

  /// Of a cycle that counts, while no other is running.
  void add(Cycle cycle, BlockName anchor);
  /// Has the next commit store a failure, and the wait that follows it.
  void add_failure(const std::string& cause, Time now);
  /// Has it count a crash, before any batch begins. Returns how many there have been without progress.
  std::uint32_t add_crash();

  /// Whether all that was added is stored, or given up.
  bool idle() const { return !sent_ && !unsent_; }
  /// Whether a batch may begin. One that wrote through its context happens exactly once however far the next
  /// ones run ahead. Any other is waited for, so that a crash repeats as little as it can.
  bool has_room() const;

  /// The commit to send now, if any.
  std::optional<store::Commit> next_commit();

  enum class Answer { stored, turned_down, lost };
  /// If it was not stored, all that has been added is given up. `cause` gets why it was turned down.
  Answer answered(const Future<store::CommitResult>& answer, std::string& cause);

 private:
  struct Change {
    SegmentRecord record;
    std::optional<BlockName> anchor = {};
    std::vector<store::Write> writes = {};
    std::vector<Promise<void>> persisted = {};
    std::size_t batches = 0;
    std::size_t size = 0;
    std::size_t new_keys = 0;
    bool grows = false;
    /// Whether its last cycle is to be waited for.
    bool awaited = false;
  };

  Change& unsent();

  const std::shared_ptr<Bench> bench_;
  const Layout& layout_ = bench_->site->layout;
  const std::shared_ptr<Progress> progress_;
  std::string stored_;
  SegmentRecord record_;
  std::optional<Change> sent_;
  std::optional<Change> unsent_;
};

}  // namespace weir::processor
