#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <variant>

#include "actors/actor.hpp"
#include "actors/duty.hpp"
#include "actors/lease.hpp"
#include "actors/processor/feed.hpp"
#include "actors/processor/segment_work.hpp"

namespace weir::processor {

/// Handle the letters of a key, and then call `done`. It is not called if the claim ends first.
struct RetryLetters {
  std::string key;
  std::function<void()> done;
};

/// Offer the strategy this position as soon as it is consumed, and call `stored` once that is stored.
struct AwaitPosition {
  std::uint64_t position = 0;
  std::function<void()> stored;
};

namespace segment_actor {

struct Poked {};
struct Woken {};
struct Tick {};
struct LeaseInDoubt {};
struct TimeCheck {};
struct Closed {};
struct Committed {
  Future<store::CommitResult> result;
};
struct Released {};

using Message = std::variant<StopHandler, RetryLetters, AwaitPosition, Poked, Woken, Tick, LeaseInDoubt,
                             TimeCheck, Cycle, Closed, Committed, Released>;

}  // namespace segment_actor

using SegmentAddress = Address<segment_actor::Message>;

/// A segment's status, which its actor keeps. It is caught up here if it has no batch in hand.
struct Gauge {
  std::mutex mutex;
  HeldSegment status;
};

/// A claim on a segment, and what was read under it.
struct SegmentClaim {
  SitePtr site;
  std::shared_ptr<Feed> feed;
  std::shared_ptr<Gauge> gauge;
  LeaseTerms lease;
  RunClock clock;
  std::shared_ptr<const Header> header;
  Segment segment;
  std::string record;
  std::uint64_t trimmed = 0;
  /// It is released when it has come this far.
  std::uint64_t until = 0;
  /// Whether the last holder vanished with events to handle, one of which may have been the cause.
  bool follows_crash = false;
  /// These come before any batch, which may need the room that they make.
  std::vector<RetryLetters> retries = {};
};

/// Handles the segment's events until it is stopped, fails or loses its claim. `ended` is set once the claim
/// has been given up. A stop as cancelled does not wait for deferred work.
SegmentAddress spawn_segment(SegmentClaim claim, Promise<void> ended);

}  // namespace weir::processor
