#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <weir/detail/ring.hpp>

#include "actors/pipeline/ledger.hpp"
#include "actors/pipeline/waiting.hpp"

namespace weir {

/// What comes with an item that is taken.
struct Receipt {
  Claim claim;
  /// The item's place in the task's input, from 0.
  std::uint64_t turn = 0;
};

/// The one queue that all edges into a task feed. It makes a Ring safe for many writers and readers, and
/// knows when the stream has ended. It never waits; workers do, on its lists.
class InputQueue {
 public:
  enum class Push { accepted, full, closed };

  /// With `tracked`, items carry claims.
  InputQueue(std::unique_ptr<detail::Ring> ring, std::size_t edges, bool tracked);

  detail::Ring& ring() { return *ring_; }
  WaitList& readers() { return readers_; }
  WaitList& writers() { return writers_; }

  /// Moves or copies the item, and forks the claim, unless `output_closed` is set.
  Push push(void* item, bool copy, const Claim& claim, const std::atomic<bool>& output_closed);
  bool pop(void* slot, Receipt& receipt);
  /// Puts an item that was taken back in front of the others. One that `failed` is set aside instead, as
  /// another worker taking it would be a retry that nobody asked for.
  void give_back(void* slot, Receipt receipt, bool failed);
  void offer_failed_items_again();
  bool holds_failed_items();

  void close_edge();
  /// From now on items count as finished, and are dropped. False if that was so already.
  bool discard();

  std::size_t depth() const;
  bool has_room() const { return discarding_ || ring_->pushed() - ring_->popped() < ring_->capacity(); }
  bool discarding() const { return discarding_; }
  /// Whether every edge is closed and the queue is empty.
  bool drained() const { return open_edges_ == 0 && depth() == 0; }

 private:
  struct Returned {
    std::shared_ptr<void> item;
    Claim claim;
  };

  Claim& claim_at(std::uint64_t position) { return claims_[position % claims_.size()]; }

  const std::unique_ptr<detail::Ring> ring_;
  /// One more than the ring holds, so that a reader has time to take a claim after its item.
  std::vector<Claim> claims_;
  std::atomic<std::size_t> open_edges_;
  std::atomic<bool> discarding_ = false;
  std::atomic<std::size_t> returned_count_ = 0;
  WaitList readers_{ring_->reader_asleep};
  WaitList writers_{ring_->writer_asleep};

  alignas(detail::Ring::cache_line) SpinLock write_lock_;
  alignas(detail::Ring::cache_line) SpinLock read_lock_;
  /// By turn.
  std::map<std::uint64_t, Returned> returned_;
  std::map<std::uint64_t, Returned> failed_;
};

}  // namespace weir
