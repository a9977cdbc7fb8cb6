#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "actors/flow/gatekeeper.hpp"
#include "actors/lease.hpp"
#include "actors/run_clock.hpp"
#include "core/flow/flow_plan.hpp"
#include "persistence/flow/flow_queries.hpp"

namespace weir {
class Node;
}

namespace weir::flow {

/// What all the shards of a flow type share in this process. Safe on any thread.
class HostedType {
 public:
  /// Tells the store's catalogue what the definition declares, unless the type is not to be `catalogued`.
  HostedType(std::shared_ptr<Services> services, std::shared_ptr<const FlowPlan> plan,
             bool catalogued = true);

  const std::shared_ptr<const FlowPlan>& plan() const { return plan_; }
  /// False for the flow that carries out a job.
  bool catalogued() const { return catalogued_; }
  Gatekeeper& gatekeeper() { return gatekeeper_; }

  /// Tells the catalogue of a part that a handler uses, the first time. It is best effort.
  void note(FlowPart::Kind kind, const std::string& name, const ValueType& type);

  void warn(std::string_view text) const;
  void warn_of_lost_shard(const std::exception& cause) const;

 private:
  const std::shared_ptr<Services> services_;
  const std::shared_ptr<const FlowPlan> plan_;
  const bool catalogued_;
  Gatekeeper gatekeeper_{plan_->options()};
  std::mutex mutex_;
  std::set<std::pair<FlowPart::Kind, std::string>> noted_;
};

/// What the actors of a shard share while this process holds its lease.
struct ShardTenure {
  std::shared_ptr<Node> node;
  std::shared_ptr<Services> services;
  std::shared_ptr<HostedType> type;
  ShardLayout layout;
  LeaseTerms lease;
  RunClock clock;
  /// The last owner did not release the shard.
  bool crashed = false;
  /// How many of its runs have something to do.
  mutable std::atomic<std::size_t> active_runs = 0;

  const FlowPlan& plan() const { return *type->plan(); }
  RunPlace place(std::string run) const { return {services->store, layout, std::move(run)}; }
};

/// For a shard whose lease has just been granted.
std::shared_ptr<const ShardTenure> make_tenure(const std::shared_ptr<Node>& node,
                                               std::shared_ptr<HostedType> type, ShardLayout layout,
                                               LeaseTerms lease, const store::LeaseGrant& grant);

}  // namespace weir::flow
