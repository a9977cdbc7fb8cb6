#pragma once

#include <memory>
#include <mutex>

#include "actors/doorbell.hpp"
#include "actors/flow/shard_actor.hpp"

namespace weir::flow {

/// This process's bid for a shard that is not shared out: it takes the lease whenever that is free, and
/// serves the shard while it holds it. Safe on any thread.
class ShardKeeper final : public Duty, public std::enable_shared_from_this<ShardKeeper> {
 public:
  ShardKeeper(std::shared_ptr<Node> node, std::shared_ptr<HostedType> type, std::size_t shard);

  Future<void> begin() override { return keep(shared_from_this()); }
  void stop(StopHandler how) override;

 private:
  static Future<void> keep(std::shared_ptr<ShardKeeper> self);
  bool stopped();
  Future<void> serve(const store::LeaseGrant& grant, Time asked_at);

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<HostedType> type_;
  const ShardLayout layout_;
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();

  std::mutex mutex_;
  Address<ShardMessage> shard_;
  std::optional<StopHandler> stop_;
};

}  // namespace weir::flow
