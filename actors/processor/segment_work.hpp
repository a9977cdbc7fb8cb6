#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/processor/batch.hpp"
#include "actors/run_clock.hpp"
#include "controllers/processor/progress.hpp"

namespace weir::processor {

/// What one cycle of a segment's worker came to.
struct Cycle {
  /// Nothing else of it counts then, and no cycle but the release may follow.
  bool rolled_back = false;
  /// Why, unless it was stopped.
  std::optional<std::string> failure = {};

  std::uint64_t consumed = 0;
  /// Whether it left some of its events, or of its letters.
  bool cut_short = false;
  SegmentTransaction transaction = {};
  /// All but the keyed state.
  std::vector<store::Write> writes = {};
  /// The bytes that handlers wrote through their contexts.
  std::size_t staged_size = 0;
  /// Whether it changed any letters, and how many keys it parked that had none.
  bool changes_letters = false;
  std::size_t new_keys = 0;

  // What the strategy said afterwards.
  bool pending_work = false;
  std::size_t unfinished = 0;
};

/// The part of a claim on a segment that calls users' code: its strategy, its handler and its listener. The
/// cycles run on a handler's thread, one at a time, and the other calls come from the segment's actor.
class SegmentWork {
 public:
  SegmentWork(std::shared_ptr<Bench> bench, std::shared_ptr<Progress> progress, RunClock clock,
              std::uint64_t stored)
      : bench_{std::move(bench)},
        progress_{std::move(progress)},
        clock_{std::move(clock)},
        consumed_{stored} {}

  Cycle claim();
  /// The hand may have no events.
  Cycle handle(const Hand& hand);
  Cycle retry(const std::string& key);
  /// `through` is 0, or how far the segment is known to have no event left.
  Cycle release(std::uint64_t through);
  /// Ends the strategy, unless a cycle was abandoned, and tells the listener.
  void close(bool lost);

  /// Has a batch end after the event that it is at, unless a handler knows its end.
  void hurry() { hurried_ = true; }
  /// Has it end there in any case.
  void halt() { halted_ = true; }
  /// Nothing of the cycle that is running will count.
  void abandon() { abandoned_ = halted_ = true; }

 private:
  template <class Body>
  Cycle run_cycle(Body body);
  void abort();
  void handle_events(const Hand& hand, Cycle& cycle);
  void set_aside(const PagedEvent& event, const std::exception_ptr& error, Cycle& cycle);
  /// Whether the letter is to be kept. It gets its cause.
  bool judge(EventLetter& letter, const std::exception_ptr& error) const;
  bool retry_letter(EventLetter& letter, Cycle& cycle);
  void consume(std::uint64_t position);
  void end_replay_at(std::uint64_t position);
  void tell(SegmentNotice notice) const;

  const std::shared_ptr<Bench> bench_;
  const Site& site_ = *bench_->site;
  const std::shared_ptr<Progress> progress_;
  const RunClock clock_;
  std::atomic<bool> hurried_ = false;
  std::atomic<bool> halted_ = false;
  std::atomic<bool> abandoned_ = false;

  std::unique_ptr<SegmentProgressStrategy> strategy_;
  std::uint64_t consumed_;
  bool aborted_ = false;
  bool replaying_ = false;
  Sequences parked_;
  std::set<std::string> changed_keys_;
};

}  // namespace weir::processor
