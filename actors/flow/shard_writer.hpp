#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/limits.hpp>

#include "actors/flow/flow_actor.hpp"

namespace weir::flow {

/// Gathers what a shard's runs have flushed into its next commit, and trims the inbox behind their effects.
class ShardWriter {
 public:
  static constexpr std::size_t most_held_size = 4 * limits::value_size.most;

  /// What a commit holds of one flush.
  struct Entry {
    std::string run;
    std::optional<std::uint64_t> idle_after;
    std::int64_t due = 0;
    std::optional<FlowOutcome> outcome;
  };

  struct Batch {
    store::Commit commit;
    std::vector<Entry> entries;
    bool fills_outbox = false;
  };

  /// Notes that an entry of the inbox has been handed to a run, and gives its receipt.
  std::uint64_t issue_receipt(store::Position position, std::size_t size);
  void return_receipt(std::uint64_t receipt);
  /// Notes that an entry stays in the inbox, but is no longer in memory.
  void shelve(std::uint64_t receipt);
  store::Position inbox_position() const { return read_through_; }
  /// Whether the inbox is trimmed through a position by the commits that have been taken.
  bool settled_through(store::Position position) const { return trimmed_through_ >= position; }
  /// Whether few enough entries, and bytes of them, await their effects for more to be read.
  bool has_room_for_calls() const {
    return outstanding_.size() < 4 * limits::active_flows && held_size_ < most_held_size;
  }

  void add(Flush flush) { flushes_.push_back(std::move(flush)); }
  void add(store::Write write) { others_.push_back(std::move(write)); }
  /// Adds the first flush of a run that is not in the store, and the writes that open it.
  void add_new(Flush flush, std::vector<store::Write> opening);
  bool empty() const { return flushes_.empty() && others_.empty() && new_runs_.empty(); }

  /// As much as one commit should hold, of all but new runs.
  Batch take_batch();
  /// The same of new runs. They are apart because their commit is turned down if an id is taken.
  Batch take_new_runs();

 private:
  struct Outstanding {
    store::Position before;
    std::size_t held_size = 0;
  };

  /// Gives roughly how many bytes it added.
  static std::size_t move_into(Batch& batch, Flush& flush, std::vector<store::Write>& erasures);

  std::deque<Flush> flushes_;
  std::deque<std::pair<Flush, std::vector<store::Write>>> new_runs_;
  std::vector<store::Write> others_;
  /// By receipt, the entries for which that has not come back.
  std::map<std::uint64_t, Outstanding> outstanding_;
  std::size_t held_size_ = 0;
  std::uint64_t receipts_ = 0;
  std::uint64_t news_entries_ = 0;
  std::uint64_t ends_entries_ = 0;
  store::Position read_through_;
  store::Position trimmed_through_;
};

}  // namespace weir::flow
