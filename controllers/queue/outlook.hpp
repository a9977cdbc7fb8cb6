#pragma once

#include <algorithm>
#include <cstddef>

#include "core/queue/stored.hpp"

namespace weir::queue {

/// What a consumer last saw of its queue, and so how long it may sleep unless the bell rings. All times are
/// on the store's clock, and `never` stands for an empty index.
struct Outlook {
  Time now = {};
  Controls controls = {};
  Time first_due = never;
  Time first_held = never;
  Time first_lease_end = never;
  Time first_review = never;
  Time first_window_end = never;
  Time first_death = never;
  Time first_rate_lapse = never;
  /// These are counted only under the limit that needs them.
  std::size_t in_flight = 0;
  std::size_t within_rate_period = 0;

  bool is_stopped() const { return controls.paused() || time_of(controls.suspended_until()) > now; }

  bool is_at_capacity() const {
    return controls.max_in_flight() > 0 && in_flight >= controls.max_in_flight();
  }

  /// Whether messages wait, and none can be taken until some in flight has ended.
  bool waits_for_flight() const {
    if (is_at_capacity()) return first_due != never || first_held != never;
    return first_held != never && first_due > now;
  }

  Time takeable_at() const {
    if (controls.paused() || is_at_capacity()) return never;
    const bool rate_used_up = controls.rate_count() > 0 && within_rate_period >= controls.rate_count();
    return std::max(
        {first_due, time_of(controls.suspended_until()), rate_used_up ? first_rate_lapse : Time{}});
  }

  Time first_burial_end() const {
    return controls.has_keep_dead() ? later(first_death, Duration{controls.keep_dead()}) : never;
  }

  /// When something needs reclaiming, reviewing or deleting. Nothing is reclaimed before `reclaim_from`.
  Time chores_at(Time reclaim_from) const {
    return std::min(
        {std::max(first_lease_end, reclaim_from), first_review, first_window_end, first_burial_end()});
  }
};

}  // namespace weir::queue
