#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "actors/flow/call_actor.hpp"

namespace weir::flow {

/// A run's changes, for its shard to commit. The next comes only after Committed.
struct Flush {
  std::string run;
  FlowUpdate update = {};
  std::vector<std::uint64_t> receipts = {};
  /// Set if the run has nothing more to do: how many deliveries and wake-ups it has had.
  std::optional<std::uint64_t> idle_after = {};
  /// The update closes the run, or lets its id's head be closed.
  bool closes = false;
  /// Set if the run is closed.
  std::optional<FlowOutcome> outcome = {};
  /// The run's actor has failed, and is gone.
  std::exception_ptr error = nullptr;
};

struct Committed {
  /// The shard has forgotten the actor.
  bool leave = false;
  /// Ends a Defer.
  bool has_room = false;
};

/// The run may be due.
struct Wake {};

/// The shard is full, so take calls but start no step.
struct Defer {};

/// Start no more handlers. Unless the reason is `none`, stop those that are live.
struct SuspendFlow {
  StopHandler stop;
  /// Nothing can be committed any more, so leave at once.
  bool disowned = false;
};

namespace flow_actor {

struct Loaded {
  Future<StoredFlow> stored;
};
struct PartsRead {
  Future<Values> values;
};
struct Deleted {
  Future<bool> done;
};
struct Tick {};

}  // namespace flow_actor

/// The first five come from the shard; the others from the actor's own calls, timers and reads.
using FlowMessage = std::variant<Delivery, Wake, Defer, Committed, SuspendFlow, FlowInput, flow_actor::Loaded,
                                 flow_actor::PartsRead, flow_actor::Deleted, flow_actor::Tick>;

/// Starts the actor of a run that has something to do, which drives a FlowMachine. `header` saves it from
/// reading a run that no host has seen.
Address<FlowMessage> spawn_flow(std::shared_ptr<const ShardTenure> tenure, std::string run,
                                std::optional<messages::FlowHeader> header, std::function<void(Flush)> flush);

/// The same for a damaged run of that id, of which it reads what can be salvaged. The first message must be
/// a call to terminate it.
Address<FlowMessage> spawn_salvager(std::shared_ptr<const ShardTenure> tenure, std::string run,
                                    std::string id, std::function<void(Flush)> flush);

}  // namespace weir::flow
