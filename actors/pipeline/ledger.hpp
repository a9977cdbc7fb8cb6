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

#include <weir/failure.hpp>

#include "actors/pipeline/waiting.hpp"
#include "messages/run.pb.h"

namespace weir {

class Lineage;
class Ledger;

/// Follows one item of a source, and all that is derived from it, regardless of the items before it. It is
/// called from any thread, perhaps under a lock, and must not block. If it is destroyed before `finished`,
/// something was dropped.
class ItemWatcher {
 public:
  virtual ~ItemWatcher() = default;

  /// The item is no longer on its way: it is finished, or a loop worker holds it.
  virtual void passed() = 0;
  /// With `skipped`, some task had stopped reading and did not handle its part.
  virtual void finished(bool skipped) = 0;
  /// A task failed with its part in hand. That may yet be offered to the task again.
  virtual void failed(const Failure& failure) = 0;
};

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
  /// Finishes a share that nobody is left to handle.
  void skip();
  /// Tells the watchers of the items that this comes from.
  void blame(const Failure& failure) const;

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
  const Claim& watched() const { return watched_; }

 private:
  std::vector<Claim> spans_;
  /// On all the items that have a watcher. It grows, and what was derived earlier grows with it.
  Claim watched_;
};

/// One source's items and checkpoints, within one start of its region. Safe on any thread.
class Ledger : public std::enable_shared_from_this<Ledger> {
 public:
  /// `on_safe` gets each checkpoint that has no unfinished item before it, or the last of several.
  explicit Ledger(std::function<void(messages::Checkpoint)> on_safe) : on_safe_{std::move(on_safe)} {}

  /// The claim of a new item.
  Claim admit(std::shared_ptr<ItemWatcher> watcher = nullptr);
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
