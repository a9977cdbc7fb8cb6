#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/doorbell.hpp"
#include "actors/flow/shard_actor.hpp"
#include "actors/spread/spreader.hpp"

namespace weir::flow {

/// Serves this process's share of a flow type's shards, which it evens out with the type's other hosts as
/// they come and go. Safe on any thread.
class TypeHost final : public Duty, public std::enable_shared_from_this<TypeHost> {
 public:
  TypeHost(std::shared_ptr<Node> node, std::shared_ptr<HostedType> type);

  Future<void> begin() override { return host(shared_from_this()); }
  void stop(StopHandler how) override;
  std::optional<HostedWork> hosted() override;

 private:
  struct Held {
    std::shared_ptr<const ShardTenure> tenure;
    Address<ShardMessage> actor;
    /// Set while it is being handed over. It interrupts the handlers that outlast their grace.
    std::optional<Timer> hurry = {};
  };

  static Future<void> host(std::shared_ptr<TypeHost> self);
  /// Gives the time of the next review.
  Future<Time> review();
  Future<void> withdraw();
  Future<void> announce_releases();

  /// Begins to hand over what is beyond the share, and gives how many shards are missing from it.
  std::size_t shed_beyond(std::size_t share);
  std::vector<std::size_t> wanted_shards();
  void serve(std::size_t shard, const spread::Won& won);
  void ended(std::size_t shard, const Future<void>& end);
  bool stopped();
  bool done();
  const std::string& name() const { return type_->plan()->name(); }
  Clock& clock() const;

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<HostedType> type_;
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();
  spread::Spreader spreader_;

  std::mutex mutex_;
  std::map<std::size_t, Held> held_;
  /// A shard that failed is not taken again before this.
  std::array<Time, ShardLayout::shard_count> resting_until_ = {};
  /// A shard has been given up since the others were last told.
  bool released_ = false;
  std::optional<StopHandler> stop_;
};

}  // namespace weir::flow
