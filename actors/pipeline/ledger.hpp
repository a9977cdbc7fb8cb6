#pragma once

// Following a resumable source's items to their end, so that a checkpoint is stored only behind them.

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "actors/pipeline/waiting.hpp"
#include "messages/run.pb.h"

namespace weir {

class Lineage;
class Ledger;

/// One share of the duty to finish an item. What is derived from the item carries a fork of it. The item is
/// finished when every share is, and never if one is destroyed instead. The default is a share of nothing.
class Claim {
 public:
  Claim() = default;
  Claim(Claim&& other) noexcept : lineage_{std::exchange(other.lineage_, nullptr)} {}
  Claim& operator=(Claim&& other) noexcept;
  ~Claim() {
    if (lineage_ != nullptr) release(false);
  }

  /// A claim that finishes all of these.
  static Claim join(std::vector<Claim> claims);

  explicit operator bool() const { return lineage_ != nullptr; }
  Claim fork() const;
  void finish() {
    if (lineage_ != nullptr) release(true);
  }

 private:
  friend class Ledger;
  friend class Backlog;
  friend class Lineage;
  explicit Claim(Lineage* lineage) : lineage_{lineage} {}
  void release(bool finished);

  Lineage* lineage_ = nullptr;
};

/// Stands in for any number of items that a loop worker holds. Checkpoints are stored in order, so it keeps
/// just the earliest one of each source waiting, and the items no longer count as on their way.
class Backlog {
 public:
  void absorb(Claim claim);
  /// Adds claims for an item that is derived from the backlog.
  void derive(std::vector<Claim>& claims) const;
  void finish();

 private:
  std::vector<Claim> spans_;
};

/// One source's items and checkpoints, within one start of its region. Safe on any thread.
class Ledger : public std::enable_shared_from_this<Ledger> {
 public:
  /// `on_safe` gets each checkpoint that has no unfinished item before it, or the last of several.
  explicit Ledger(std::function<void(messages::Checkpoint)> on_safe) : on_safe_{std::move(on_safe)} {}

  /// The claim of a new item.
  Claim admit();
  /// Ends the span of items since the last seal.
  void seal(std::optional<messages::Checkpoint> checkpoint);
  /// Drops the open span, which would otherwise keep the ledger alive.
  void abandon() { open_span_ = {}; }

  /// Items that are unfinished and in no backlog.
  std::size_t on_their_way() const { return on_their_way_; }
  /// Spans that are sealed, and wait for their own items or earlier ones.
  std::size_t spans_waiting() const { return spans_waiting_; }
  /// Woken when either falls.
  WaitList& waiters() { return waiters_; }

 private:
  friend class Lineage;
  friend class Backlog;

  struct Sealed {
    std::optional<messages::Checkpoint> checkpoint;
    bool finished = false;
  };

  static Claim item_in(const Claim& span);
  void open_span();
  void span_finished(std::uint64_t number);

  const std::function<void(messages::Checkpoint)> on_safe_;
  SpinLock span_lock_;
  Claim open_span_;
  std::uint64_t spans_opened_ = 0;
  std::atomic<std::size_t> on_their_way_ = 0;
  std::atomic<std::size_t> spans_waiting_ = 0;
  WaitList waiters_;

  std::mutex mutex_;
  std::deque<Sealed> sealed_;
  std::uint64_t first_sealed_ = 0;
};

}  // namespace weir
