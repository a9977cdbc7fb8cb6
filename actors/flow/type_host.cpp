#include "actors/flow/type_host.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "actors/node.hpp"

namespace weir::flow {
namespace {

/// Nothing announces that a dead host's lease has run out, so a host that is short of shards looks this
/// often.
constexpr Duration retry_interval = std::chrono::seconds{1};
/// A shard starts nothing while it is handed over, so its running handlers get only this long to finish.
constexpr Duration handover_grace = std::chrono::seconds{5};

}  // namespace

TypeHost::TypeHost(std::shared_ptr<Node> node, std::shared_ptr<HostedType> type)
    : node_{std::move(node)},
      type_{std::move(type)},
      spreader_{node_->services(),
                {"flow-hosts:" + name(), "hosts"},
                node_->name(),
                node_->lease_period(),
                ringer(bell_)} {}

Future<void> TypeHost::host(std::shared_ptr<TypeHost> self) {
  while (!self->stopped()) {
    Time next = later(self->clock().now(), retry_interval);
    try {
      next = co_await self->review();
    } catch (const OutcomeUnknown&) {
      continue;
    } catch (const ShutDown&) {
      co_return;
    } catch (const std::exception& error) {
      self->type_->warn_of_lost_shard(error);
    }
    const Timer timer = self->clock().at(next, ringer(self->bell_));
    co_await self->bell_->next_ring();
  }
  co_await self->withdraw();
}

Future<Time> TypeHost::review() {
  co_await announce_releases();
  const spread::Share share = co_await spreader_.share(ShardLayout::shard_count, ShardLayout::shard_count);
  const std::size_t missing = shed_beyond(share.leases);
  if (missing == 0 || stopped()) co_return spreader_.next_review();

  const std::vector<std::size_t> shards = wanted_shards();
  std::vector<spread::Slot> slots;
  slots.reserve(shards.size());
  for (const std::size_t shard : shards)
    slots.push_back({ShardLayout{name(), shard}.scope(), ShardLayout::lease});
  const std::vector<spread::Won> won = co_await spreader_.take(std::move(slots), missing);
  for (const spread::Won& one : won) serve(shards[one.slot], one);
  co_return std::min(spreader_.next_review(),
                     won.size() < missing ? later(clock().now(), retry_interval) : never);
}

/// It leaves first, so that the others want its shards, and then tells them of each as that comes free.
Future<void> TypeHost::withdraw() {
  for (bool listed = true;;) {
    const bool is_last_round = done();
    try {
      if (std::exchange(listed, false)) co_await spreader_.leave();
      co_await announce_releases();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // The others find out by themselves within a lease.
    }
    if (is_last_round) co_return;
    if (!done()) co_await bell_->next_ring();
  }
}

Future<void> TypeHost::announce_releases() {
  std::unique_lock lock{mutex_};
  const bool released = std::exchange(released_, false);
  lock.unlock();
  if (released) co_await spreader_.announce();
}

std::size_t TypeHost::shed_beyond(std::size_t share) {
  const std::lock_guard lock{mutex_};
  // The least busy go, so that long attempts are seldom interrupted.
  std::multimap<std::size_t, Held*> kept;
  for (auto& [shard, held] : held_) {
    if (!held.hurry) kept.emplace(held.tenure->active_runs.load(), &held);
  }
  for (; kept.size() > share; kept.erase(kept.begin())) {
    Held& held = *kept.begin()->second;
    held.actor.send(StopHandler{StopReason::none});
    held.hurry = clock().after(handover_grace, held.actor.sender(StopHandler{StopReason::shutdown}));
  }
  return share - kept.size();
}

std::vector<std::size_t> TypeHost::wanted_shards() {
  const Time now = clock().now();
  std::vector<std::size_t> shards;
  const std::lock_guard lock{mutex_};
  for (std::size_t shard = 0; shard < ShardLayout::shard_count; ++shard) {
    if (!held_.contains(shard) && resting_until_[shard] <= now) shards.push_back(shard);
  }
  return shards;
}

void TypeHost::serve(std::size_t shard, const spread::Won& won) {
  const Promise<void> end;
  {
    const std::lock_guard lock{mutex_};
    Held& held = held_[shard];
    held.tenure = make_tenure(node_, type_, ShardLayout{name(), shard}, won.terms, won.grant);
    held.actor = spawn_shard(held.tenure, end);
    if (stop_) held.actor.send(*stop_);
  }
  end.future().on_ready(
      [self = shared_from_this(), shard](const Future<void>& result) { self->ended(shard, result); });
}

void TypeHost::ended(std::size_t shard, const Future<void>& end) {
  Time rest_until = {};
  try {
    end.get();
  } catch (const ShutDown&) {  // NOLINT(bugprone-empty-catch): the whole node is ending.
  } catch (const std::exception& error) {
    type_->warn_of_lost_shard(error);
    rest_until = later(clock().now(), retry_interval);
  }
  {
    const std::lock_guard lock{mutex_};
    released_ = released_ || stop_ || held_.at(shard).hurry;
    resting_until_[shard] = rest_until;
    held_.erase(shard);
  }
  bell_->ring();
}

void TypeHost::stop(StopHandler how) {
  {
    const std::lock_guard lock{mutex_};
    stop_ = how;
    for (const auto& [shard, held] : held_) held.actor.send(how);
  }
  bell_->ring();
}

std::optional<HostedWork> TypeHost::hosted() {
  const std::lock_guard lock{mutex_};
  return HostedWork{"flow", name(), held_.size()};
}

bool TypeHost::stopped() {
  const std::lock_guard lock{mutex_};
  return stop_.has_value();
}

bool TypeHost::done() {
  const std::lock_guard lock{mutex_};
  return held_.empty();
}

Clock& TypeHost::clock() const { return *node_->services()->clock; }

}  // namespace weir::flow

void weir::Runtime::host_flow(const detail::FlowDefinition& flow) {
  auto plan = std::make_shared<const flow::FlowPlan>(flow);
  node_->reserve(fmt::format(R"(a flow type named "{}")", plan->name()));
  node_->take_on(std::make_shared<flow::TypeHost>(
      node_, std::make_shared<flow::HostedType>(services(), std::move(plan))));
}
