#include "actors/cluster/presence.hpp"

#include <map>

#include "core/random_id.hpp"
#include "persistence/cluster/census.hpp"

namespace weir {
namespace {

std::vector<HostedWork> summed(const std::vector<HostedWork>& parts) {
  std::map<std::pair<std::string, std::string>, std::size_t> totals;
  for (const HostedWork& part : parts) totals[{part.kind, part.name}] += part.held;
  std::vector<HostedWork> hosts;
  hosts.reserve(totals.size());
  for (const auto& [what, held] : totals) hosts.push_back({what.first, what.second, held});
  return hosts;
}

}  // namespace

Presence::Presence(std::shared_ptr<Services> services, std::string name, Duration period, Survey survey)
    : services_{std::move(services)},
      id_{random_id()},
      identity_{std::move(name), services_->clock->wall()},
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

void Presence::write() {
  std::unique_lock lock{mutex_};
  stale_ = false;
  lock.unlock();
  NodeStatus status = identity_;
  status.hosts = summed(survey_());
  // Under the lock, so that no entry follows the removal.
  lock.lock();
  if (left_) return;
  const auto result = services_->store->commit(census::entry(id_, status, period_));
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
  if (listed_) return services_->store->commit(census::removal(id_));
  const Promise<store::CommitResult> nothing_to_do;
  nothing_to_do.set_value(store::CommitResult{});
  return nothing_to_do.future();
}

}  // namespace weir

weir::Future<std::vector<weir::NodeStatus>> weir::Client::nodes() const {
  return services_->hand_over(census::read(services_->store));
}
