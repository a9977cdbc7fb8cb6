#pragma once

#include <optional>

#include <weir/failure.hpp>
#include <weir/future.hpp>
#include <weir/nodes.hpp>

namespace weir {

/// A handler is abandoned after its stop timeout, or `grace` if that is shorter. With StopReason::none, one
/// that has been called may finish, and no other is called.
struct StopHandler {
  StopReason reason = StopReason::cancelled;
  Duration grace = forever;
};

/// Work that a node goes on with until it drains or shuts down, such as serving a shard. Safe on any thread.
class Duty {
 public:
  virtual ~Duty() = default;

  /// Called once. The future is set when the duty has ended, and has let go of what it held in the store.
  virtual Future<void> begin() = 0;
  /// May come before `begin`, and again with a harsher reason or less grace. It must not block.
  virtual void stop(StopHandler how) = 0;
  /// What the list of nodes shows of it. It must not block.
  virtual std::optional<HostedWork> hosted() { return std::nullopt; }
};

}  // namespace weir
