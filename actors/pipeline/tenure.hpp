#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/pipeline/listeners.hpp"
#include "actors/pipeline/progress.hpp"
#include "actors/pipeline/run_board.hpp"
#include "actors/services.hpp"
#include "core/pipeline/plan.hpp"

namespace weir {

class Node;

/// The store's time as of a lease's grant, carried forward by this process's monotonic clock.
class RunClock {
 public:
  RunClock(std::shared_ptr<Clock> clock, Time store_now)
      : clock_{std::move(clock)}, ahead_{store_now - clock_->now()} {}

  Time now() const { return clock_->now() + ahead_; }

  [[nodiscard]] Timer at(Time due, std::function<void()> callback) const {
    return due == never ? Timer{} : clock_->at(due - ahead_, std::move(callback));
  }

 private:
  std::shared_ptr<Clock> clock_;
  Time::duration ahead_;
};

/// What the actors and workers of a run share while this process holds its lease.
struct Tenure {
  std::shared_ptr<Node> node;
  std::shared_ptr<Services> services;
  std::shared_ptr<const Plan> plan;
  std::string id;
  Params params;
  RunClock clock;
  std::shared_ptr<RunBoard> board;
  std::shared_ptr<Listeners> listeners;
  std::shared_ptr<Progress> progress;
};

}  // namespace weir
