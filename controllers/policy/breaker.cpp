#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include <weir/codec.hpp>
#include <weir/policy.hpp>

#include "controllers/policy/ignored.hpp"
#include "controllers/policy/watched.hpp"
#include "messages/policy.pb.h"

namespace weir {
namespace {

using Saved = messages::SavedBreaker;
static_assert(static_cast<int>(BreakerStatus::Position::half_open) == Saved::HALF_OPEN);

/// The recent calls of a closed breaker. A window of time is cut into slices and forgets a whole slice at
/// once, so that its memory does not grow with the rate of calls.
class RateWindow {
 public:
  explicit RateWindow(const BreakerWindow& options) : options_{options} {}

  void record(const CallResult& result) {
    const Counts call{.calls = 1,
                      .failed = result.failure ? 1 : 0,
                      .slow = result.ended - result.started > options_.slow_after ? 1 : 0};
    while (!slices_.empty() && oldest_is_out(result.ended)) {
      total_.add(slices_.front().counts, -1);
      slices_.pop_front();
    }
    if (options_.calls > 0 || slices_.empty() ||
        result.ended - slices_.back().began >= options_.period / slices_per_period) {
      slices_.push_back({.began = result.ended});
    }
    slices_.back().counts.add(call, 1);
    total_.add(call, 1);
  }

  bool tripped() const {
    const bool full = total_.calls == options_.calls;
    if (total_.calls < options_.minimum_calls && !full) return false;
    return share(total_.failed) >= options_.failure_rate || share(total_.slow) >= options_.slow_rate;
  }

 private:
  static constexpr int slices_per_period = 100;

  struct Counts {
    std::int64_t calls = 0;
    std::int64_t failed = 0;
    std::int64_t slow = 0;

    void add(const Counts& other, int sign) {
      calls += sign * other.calls;
      failed += sign * other.failed;
      slow += sign * other.slow;
    }
  };

  struct Slice {
    Time began = {};
    Counts counts = {};
  };

  bool oldest_is_out(Time now) const {
    return options_.calls > 0 ? total_.calls >= options_.calls
                              : now - slices_.front().began >= options_.period;
  }

  double share(std::int64_t calls) const {
    return static_cast<double>(calls) / static_cast<double>(total_.calls);
  }

  BreakerWindow options_;
  std::deque<Slice> slices_;
  Counts total_;
};

class BreakerPolicy final : public CallPolicy {
 public:
  BreakerPolicy(Breaker options, BreakerWatcher watcher)
      : options_{std::move(options)}, watcher_{std::move(watcher)} {
    close();
  }

  Admission before(Time now) override {
    if (state_.position == Saved::OPEN) {
      if (now < state_.open_until) return Admission::wait_until(state_.open_until);
      enter({.position = Saved::HALF_OPEN});
    }
    if (state_.position == Saved::HALF_OPEN) {
      if (state_.trials_admitted == options_.trials) return Admission::wait_until(never);
      ++state_.trials_admitted;
    }
    return Admission::go(generation_);
  }

  Verdict after(const CallResult& result) override {
    if (result.ticket != generation_) return Verdict::done();
    if (state_.position == Saved::HALF_OPEN) {
      record_trial(result);
    } else if (!is_ignored(result, options_.ignore) && trips(result)) {
      open_after(result);
    }
    return Verdict::done();
  }

  void on_command(BreakerCommand command, Time /*now*/) override {
    if (command == BreakerCommand::reset) {
      close();
    } else {
      enter({.position = Saved::OPEN, .open_until = never});
    }
  }

  std::string save() const override {
    Saved saved;
    saved.set_position(state_.position);
    saved.set_open_until(state_.open_until.time_since_epoch().count());
    saved.set_failures_in_a_row(state_.failures_in_a_row);
    return saved.SerializeAsString();
  }

  void restore(std::string_view bytes) override {
    const auto saved = Codec<Saved>::decode(bytes);
    enter({.position = saved.position(),
           .open_until = Time{Time::duration{saved.open_until()}},
           .failures_in_a_row = saved.failures_in_a_row()});
  }

 private:
  struct Position {
    Saved::Position position = Saved::CLOSED;
    Time open_until = {};
    int failures_in_a_row = 0;
    int trials_admitted = 0;
    int trials_passed = 0;
  };

  void enter(const Position& next) {
    state_ = next;
    ++generation_;
    if (options_.window) window_.emplace(*options_.window);
    if (watcher_) watcher_({static_cast<BreakerStatus::Position>(next.position), next.open_until});
  }

  void close() { enter({}); }

  void open_after(const CallResult& result) {
    enter({.position = Saved::OPEN, .open_until = later(result.ended, options_.open_for)});
  }

  void record_trial(const CallResult& result) {
    // Its place is free unless it counts, so that a predicate which throws cannot use the trials up.
    --state_.trials_admitted;
    if (is_ignored(result, options_.ignore)) return;
    ++state_.trials_admitted;
    if (result.failure) {
      open_after(result);
    } else if (++state_.trials_passed == options_.trials) {
      close();
    }
  }

  bool trips(const CallResult& result) {
    if (window_) {
      window_->record(result);
      return window_->tripped();
    }
    state_.failures_in_a_row = result.failure ? state_.failures_in_a_row + 1 : 0;
    return state_.failures_in_a_row >= options_.failures;
  }

  Breaker options_;
  BreakerWatcher watcher_;
  Position state_;
  std::optional<RateWindow> window_;
  /// Counts changes of position, from 1. It is each call's ticket, which shows up results from before one.
  std::uint64_t generation_ = 0;
};

}  // namespace

std::unique_ptr<CallPolicy> make_breaker(Breaker breaker) {
  return make_breaker(std::move(breaker), nullptr);
}

std::unique_ptr<CallPolicy> make_breaker(Breaker breaker, BreakerWatcher watcher) {
  breaker.validate();
  if (!breaker.enabled) return nullptr;
  return std::make_unique<BreakerPolicy>(std::move(breaker), std::move(watcher));
}

}  // namespace weir
