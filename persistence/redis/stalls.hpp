#pragma once

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include <weir/time.hpp>

namespace weir::store::redis {

/// Remembers how long the store has kept its calls waiting. Other processes' renewals waited as long.
class Stalls {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  /// Does nothing while a wait is going on.
  void begin(Instant now) { since_ = std::min(since_, now); }

  void end(Instant now) {
    const Duration length = now - std::exchange(since_, Instant::max());
    // One that is both shorter and earlier excuses nothing more.
    while (!past_.empty() && past_.back().length <= length) past_.pop_back();
    if (length >= shortest_kept) past_.push_back({length, now});
  }

  /// Whether a lease of this period may have run out in a stall, and its holder not had a period since.
  bool excuse(Duration period, Instant now) const {
    const auto excuses = [&](const Stall& stall) {
      return stall.length >= period / 2 && now - stall.ended < period;
    };
    return (since_ < now && excuses({now - since_, now})) || std::ranges::any_of(past_, excuses);
  }

 private:
  struct Stall {
    Duration length;
    Instant ended;
  };

  static constexpr std::chrono::milliseconds shortest_kept{50};

  Instant since_ = Instant::max();
  std::vector<Stall> past_;
};

}  // namespace weir::store::redis
