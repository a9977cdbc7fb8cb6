#include "actors/flow/shard_keeper.hpp"

#include "actors/node.hpp"

namespace weir::flow {

ShardKeeper::ShardKeeper(std::shared_ptr<Node> node, std::shared_ptr<HostedType> type, std::size_t shard)
    : node_{std::move(node)}, type_{std::move(type)}, layout_{type_->plan()->name(), shard} {}

Future<void> ShardKeeper::keep(std::shared_ptr<ShardKeeper> self) {
  const Services& services = *self->node_->services();
  for (std::optional<store::Fence> last_fence; !self->stopped();) {
    Duration pause = std::chrono::seconds(1);
    try {
      const Time asked_at = services.clock->now();
      const store::LeaseGrant grant =
          co_await services.store->acquire(self->layout_.scope(), ShardLayout::lease, self->node_->name(),
                                           self->node_->lease_period(), last_fence);
      if (grant.fence) {
        last_fence = grant.fence;
        co_await self->serve(grant, asked_at);
        continue;
      }
      if (grant.state.expires > grant.state.now)
        pause = std::min<Duration>(pause, grant.state.expires - grant.state.now);
    } catch (const OutcomeUnknown&) {
      continue;
    } catch (const ShutDown&) {
      break;
    } catch (const std::exception& error) {
      self->type_->warn_of_lost_shard(error);
    }
    const Timer timer = services.clock->after(pause, ringer(self->bell_));
    co_await self->bell_->next_ring();
  }
}

Future<void> ShardKeeper::serve(const store::LeaseGrant& grant, Time asked_at) {
  const LeaseTerms lease{layout_.scope(), ShardLayout::lease, *grant.fence, node_->lease_period(), asked_at};
  const Promise<void> ended;
  const std::lock_guard lock{mutex_};
  shard_ = spawn_shard(make_tenure(node_, type_, layout_, lease, grant), ended);
  if (stop_) shard_.send(*stop_);
  return ended.future();
}

bool ShardKeeper::stopped() {
  const std::lock_guard lock{mutex_};
  return stop_.has_value();
}

void ShardKeeper::stop(StopHandler how) {
  {
    const std::lock_guard lock{mutex_};
    stop_ = how;
    shard_.send(how);
  }
  bell_->ring();
}

}  // namespace weir::flow
