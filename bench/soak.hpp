#pragma once

#include <array>
#include <atomic>
#include <stop_token>
#include <string_view>

#include <weir/runtime.hpp>

#include "bench/workload.hpp"

namespace weir::bench {

/// What the handlers of one kind of work have done. It outlives the Runtime.
struct Takings {
  /// The pieces of work that have ended, in either way.
  std::atomic<Count> ended = 0;
  /// Those that failed for good.
  std::atomic<Count> given_up = 0;
  /// Of the numbers of the others.
  std::atomic<Count> sum = 0;
};

/// One kind of work, offered faster than its handlers take it.
struct Overload {
  std::string_view name;
  /// Offers work until the stop. Then it waits for the work to end and to be deleted, and checks the results.
  void (*apply)(Runtime&, const std::stop_token&, Takings&);
};

/// Pipelines have two: the items of one long run, and many short runs.
extern const std::array<Overload, 6> overloads;

}  // namespace weir::bench
