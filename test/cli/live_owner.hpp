#pragma once

#include <memory>

#include "test/cli/sandbox.hpp"
#include "test/support/runtimes.hpp"

namespace weir::test {

/// Holds work in a sandbox's store, under a lease that cannot run out and that is renewed on demand.
class LiveOwner {
 public:
  explicit LiveOwner(const Sandbox& sandbox)
      : runtime{{.store = sandbox.folder / "weir.db", .lease = 1h, .clock = clock_}} {}

  /// Waits for a process that wants the same run, which gives up once it has seen a renewal.
  Ended outlast(Child& rival) {
    rival.await_error("waiting up to");
    clock_->advance(16min);
    return rival.wait();
  }

 private:
  const std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>();

 public:
  Gate gate;
  Runtime runtime;
};

}  // namespace weir::test
