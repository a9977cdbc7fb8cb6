#pragma once

// The events and actions that controllers of pipelines and of tasks have in common.

#include <string>
#include <vector>

#include <weir/failure.hpp>
#include <weir/status.hpp>
#include <weir/time.hpp>

namespace weir {

inline constexpr Duration default_heartbeat_interval = std::chrono::seconds{60};

/// The controller is free to disregard it.
struct CancelRequested {};

/// The heartbeat interval has passed without another event.
struct Heartbeat {};

struct TimerFired {
  std::string tag = {};
};

/// The last event. Actions in reply to it are not taken.
struct Ended {
  Outcome outcome = {};
};

/// Yields one TimerFired, however busy the work is. Timers fire in order of due time, then of setting.
struct SetTimer {
  Duration delay = {};
  std::string tag = {};
};

/// Drops the pending timers that have this tag.
struct CancelTimer {
  std::string tag = {};
};

// No action may follow one of these three. Cancel and Fail first stop whatever is live.

/// Illegal while anything is live.
struct Succeed {};
struct Cancel {};
struct Fail {
  Failure cause = {};
  /// Failures that came after the cause.
  std::vector<Failure> others = {};
};

}  // namespace weir
