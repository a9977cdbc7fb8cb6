#include "actors/pipeline/input_queue.hpp"

namespace weir {

InputQueue::InputQueue(std::unique_ptr<detail::Ring> ring, std::size_t edges, bool tracked)
    : ring_{std::move(ring)}, claims_(tracked ? ring_->capacity() + 1 : 0), open_edges_{edges} {}

InputQueue::Push InputQueue::push(void* item, bool copy, const Claim& claim,
                                  const std::atomic<bool>& output_closed) {
  {
    const std::lock_guard lock{write_lock_};
    if (output_closed) return Push::closed;
    if (discarding_) {
      claim.fork().skip();
      return Push::accepted;
    }
    if (!claims_.empty()) {
      // The claim must be in place before the item can be seen.
      if (!has_room()) return Push::full;
      claim_at(ring_->pushed()) = claim.fork();
    }
    if (!(copy ? has_room() && ring_->push_copied(item) : ring_->push_moved(item))) return Push::full;
  }
  readers_.wake_one();
  return Push::accepted;
}

bool InputQueue::pop(void* slot, Receipt& receipt) {
  {
    const std::lock_guard lock{read_lock_};
    if (discarding_) return false;
    if (!returned_.empty()) {
      auto first = returned_.extract(returned_.begin());
      ring_->unbox(first.mapped().item.get(), slot);
      receipt = {std::move(first.mapped().claim), first.key()};
      --returned_count_;
      return true;
    }
    receipt.turn = ring_->popped();
    if (!ring_->pop_into(slot)) return false;
    if (!claims_.empty()) receipt.claim = std::move(claim_at(receipt.turn));
  }
  writers_.wake_one();
  return true;
}

void InputQueue::give_back(void* slot, Receipt receipt, bool failed) {
  Returned returned{ring_->box(slot), std::move(receipt.claim)};
  {
    const std::lock_guard lock{read_lock_};
    if (discarding_) return returned.claim.skip();
    (failed ? failed_ : returned_).emplace(receipt.turn, std::move(returned));
    returned_count_ = returned_.size();
  }
  readers_.wake_all();
}

void InputQueue::offer_failed_items_again() {
  const std::lock_guard lock{read_lock_};
  returned_.merge(failed_);
  returned_count_ = returned_.size();
}

bool InputQueue::holds_failed_items() {
  const std::lock_guard lock{read_lock_};
  return !failed_.empty();
}

void InputQueue::close_edge() {
  {
    const std::lock_guard lock{write_lock_};
    --open_edges_;
  }
  readers_.wake_all();
}

bool InputQueue::discard() {
  {
    const std::lock_guard writing{write_lock_};
    const std::lock_guard reading{read_lock_};
    if (discarding_.exchange(true)) return false;
    // The items stay until the region closes, as a worker may be using the ring without these locks.
    for (Claim& claim : claims_) claim.skip();
    for (auto& [turn, returned] : returned_) returned.claim.skip();
  }
  readers_.wake_all();
  writers_.wake_all();
  return true;
}

std::size_t InputQueue::depth() const {
  if (discarding_) return 0;
  // In this order the difference cannot be negative, though it can be out of date.
  const std::uint64_t popped = ring_->popped();
  return std::min<std::size_t>(ring_->pushed() - popped, ring_->capacity()) + returned_count_;
}

}  // namespace weir
