#include "actors/cluster/presence.hpp"

#include <map>

#include "persistence/cluster/census.hpp"

namespace weir {
namespace {

std::vector<HostedWork> summed(const std::vector<HostedWork>& parts) {
  std::map<std::pair<std::string, std::string>, HostedWork> totals;
  for (const HostedWork& part : parts) {
    const auto [total, is_first] = totals.try_emplace({part.kind, part.name}, part);
    if (!is_first) total->second.held += part.held;
  }
  std::vector<HostedWork> hosts;
  hosts.reserve(totals.size());
  for (const auto& [what, total] : totals) hosts.push_back(total);
  return hosts;
}

}  // namespace

Presence::Presence(std::shared_ptr<Services> services, NodeStatus identity, Duration period, Survey survey)
    : services_{std::move(services)},
      identity_{std::move(identity)},
      period_{period},
      survey_{std::move(survey)} {}

void Presence::refresh() {
  std::unique_lock lock{mutex_};
  if (left_) return;
  stale_ = true;
  if (std::exchange(writing_, true)) return;
  const bool is_first = !std::exchange(listed_, true);
  lock.unlock();
  write();
  if (is_first) census::sweep(services_->store);
}

void Presence::hasten() {
  const std::lock_guard lock{mutex_};
  if (left_ || std::exchange(hastened_, true)) return;
  moment_ = services_->real_clock->poll(std::chrono::milliseconds{50}, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->refresh();
  });
}

void Presence::write() {
  std::unique_lock lock{mutex_};
  stale_ = hastened_ = false;
  lock.unlock();
  NodeStatus status = identity_;
  survey_(status);
  status.hosts = summed(status.hosts);
  // Under the lock, so that no entry follows the removal.
  lock.lock();
  if (left_) return;
  const auto result = services_->store->commit(census::entry(status, period_));
  lock.unlock();
  result.on_ready([weak = weak_from_this()](const auto& /*either way*/) {
    if (const auto self = weak.lock()) self->written();
  });
}

void Presence::written() {
  std::unique_lock lock{mutex_};
  if (left_) return;
  if (stale_) {
    lock.unlock();
    return write();
  }
  writing_ = false;
  timer_ = services_->clock->after(period_ / 4, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->refresh();
  });
}

Future<store::CommitResult> Presence::leave() {
  const std::lock_guard lock{mutex_};
  left_ = true;
  timer_ = {};
  if (listed_) return services_->store->commit(census::removal(identity_.id));
  const Promise<store::CommitResult> nothing_to_do;
  nothing_to_do.set_value(store::CommitResult{});
  return nothing_to_do.future();
}

}  // namespace weir
