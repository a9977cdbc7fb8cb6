#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "actors/flow/flow_actor.hpp"

namespace weir::flow {

/// Gathers what a shard's runs have flushed into its next commit, and trims the inbox behind their effects.
class ShardWriter {
 public:
  /// What a commit holds of one flush.
  struct Entry {
    std::string run;
    std::optional<std::uint64_t> idle_after;
    std::int64_t due = 0;
  };

  struct Batch {
    std::vector<store::Write> writes;
    std::vector<Entry> entries;
    bool fills_outbox = false;
  };

  /// Notes that an entry of the inbox has been handed to a run, and gives its receipt.
  std::uint64_t issue_receipt(store::Position position);
  store::Position inbox_position() const { return read_through_; }
  /// Whether the inbox is trimmed through a position by the commits that have been taken.
  bool settled_through(store::Position position) const { return trimmed_through_ >= position; }
  std::size_t receipts_outstanding() const { return outstanding_.size(); }

  void add(Flush flush) { flushes_.push_back(std::move(flush)); }
  void add(store::Write write) { others_.push_back(std::move(write)); }
  bool empty() const { return flushes_.empty() && others_.empty(); }
  /// As much as one commit should hold.
  Batch take_batch();

 private:
  std::deque<Flush> flushes_;
  std::vector<store::Write> others_;
  /// For each receipt that has not come back, the position before its entry.
  std::map<std::uint64_t, store::Position> outstanding_;
  std::uint64_t receipts_ = 0;
  std::uint64_t news_entries_ = 0;
  std::uint64_t ends_entries_ = 0;
  store::Position read_through_;
  store::Position trimmed_through_;
};

}  // namespace weir::flow
