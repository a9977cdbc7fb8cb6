#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "actors/flow/flow_actor.hpp"

namespace weir::flow {

namespace shard_actor {

struct LocalStart {
  messages::FlowCall call;
};
struct InboxWoke {};
struct InboxRead {
  Future<std::vector<store::LogEntry>> entries;
};
struct DueRead {
  Future<std::vector<store::Member>> runs;
};
struct BlockedRead {
  Future<std::vector<store::Member>> runs;
};
struct ExpiredRead {
  Future<std::vector<store::Member>> records;
};
struct Delivered {
  Future<store::Position> through;
};
struct Written {
  Future<store::CommitResult> result;
};
struct NewRunsWritten {
  Future<store::CommitResult> result;
};
struct LeaseInDoubt {};
struct Tick {};
struct Sweep {};

}  // namespace shard_actor

/// A StopHandler suspends the shard's runs, and then gives up its lease. The others come from its runs, its
/// desk, its timers and its calls to the store.
using ShardMessage =
    std::variant<StopHandler, Flush, shard_actor::LocalStart, shard_actor::NewRunsWritten,
                 shard_actor::InboxWoke, shard_actor::InboxRead, shard_actor::DueRead,
                 shard_actor::BlockedRead, shard_actor::ExpiredRead, shard_actor::Delivered,
                 shard_actor::Written, shard_actor::LeaseInDoubt, shard_actor::Tick, shard_actor::Sweep>;

/// Starts the actor of a shard whose lease has been granted. It wakes runs that have a call or are due, and
/// commits all their changes together. `ended` is set when it no longer holds the lease.
Address<ShardMessage> spawn_shard(std::shared_ptr<const ShardTenure> tenure, Promise<void> ended);

}  // namespace weir::flow
