#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include <weir/limits.hpp>
#include <weir/time.hpp>

namespace weir::queue {

/// How many messages a consumer takes ahead of its handlers: as many as they get through in a few
/// milliseconds. Quick handlers then share round trips, and slow ones leave the messages to other consumers.
class Pace {
 public:
  /// A message that has waited this long for a handler is given back.
  static constexpr std::chrono::milliseconds patience{25};

  /// `busy` is the time in which any handler was running, so waits for the store do not count.
  void record(std::size_t handled, Duration busy) {
    handled_ += static_cast<double>(handled);
    busy_ += busy;
    const double kept = std::min({1.0, memory / std::max(busy_, memory), 4 * most / std::max(handled_, 1.0)});
    handled_ *= kept;
    busy_ *= kept;
  }

  /// It at most doubles with what has been seen, since one quick call says little of the next.
  std::size_t ahead() const {
    const double within_horizon = busy_ > Duration::zero() ? handled_ * (horizon / busy_) : most;
    return static_cast<std::size_t>(std::min({within_horizon, handled_, most}));
  }

 private:
  static constexpr Duration horizon = std::chrono::milliseconds{5};
  static constexpr Duration memory = std::chrono::milliseconds{200};
  /// One batch for the handlers while the next is on its way.
  static constexpr double most = 2 * limits::messages_per_commit;

  double handled_ = 0;
  Duration busy_{0};
};

}  // namespace weir::queue
