// The part of Node that drains it and shuts it down.

#include <algorithm>

#include <fmt/core.h>

#include "actors/cluster/presence.hpp"
#include "actors/node.hpp"
#include "actors/pipeline/run.hpp"
#include "core/wait.hpp"

namespace weir {
namespace {

Duration time_until(std::chrono::steady_clock::time_point moment) {
  return moment - std::chrono::steady_clock::now();
}

}  // namespace

void Node::stop_duties(StopHandler how, std::unique_lock<std::mutex>& lock) {
  const auto duties = duties_;
  lock.unlock();
  for (const auto& duty : duties) duty->stop(how);
  lock.lock();
}

void Node::retire_hosts() {
  for (const auto& [name, host] : std::exchange(hosts_, {})) host.send(host_actor::Retire{});
  for (const auto& [name, actor] : std::exchange(schedulers_, {})) actor.send(scheduler::Retire{});
}

bool Node::drain(Duration limit) {
  std::unique_lock lock{mutex_};
  if (stage_ == Stage::open) stage_ = Stage::draining;
  services_->retiring = true;
  if (presence_) presence_->hasten();
  retire_hosts();
  if (stage_ == Stage::draining) stop_duties({StopReason::none}, lock);
  return changed_.wait_until(lock, steady_deadline(limit), [this] { return quiet(); });
}

ShutdownReport Node::shutdown(Duration limit) {
  const Instant deadline = steady_deadline(limit);
  // The last part of the limit is for killing what is stuck, giving up the leases, and ending the threads.
  const Duration reserve = std::min<Duration>(limit / 4, std::chrono::seconds{1});
  const Instant last_wait = steady_deadline(limit - reserve / 4);

  std::unique_lock lock{mutex_};
  stop_work(deadline, limit - reserve, lock);
  changed_.wait_until(lock, last_wait, [this] { return quiet() || closing_; });
  const auto unlisted = std::exchange(unlisted_, std::nullopt);
  closing_ = true;
  changed_.notify_all();
  lock.unlock();

  const std::lock_guard once{shutdown_mutex_};
  if (report_) return *report_;
  if (unlisted) unlisted->wait_for(std::min(reserve, time_left() / 2));
  return close(reserve);
}

void Node::stop_work(Instant deadline, Duration grace, std::unique_lock<std::mutex>& lock) {
  if (deadline >= stop_by_) return;
  stop_by_ = deadline;
  if (closing_) return;
  services_->retiring = true;
  const bool leaves = std::exchange(stage_, Stage::stopping) != Stage::stopping && presence_;
  retire_hosts();
  const std::list<std::shared_ptr<Run>> runs = unfinished_;
  lock.unlock();
  const auto unlisted = leaves ? std::optional{presence_->leave()} : std::nullopt;
  for (const auto& run : runs) run->suspend(StopReason::shutdown, grace);
  lock.lock();
  if (unlisted) unlisted_ = unlisted;
  stop_duties({StopReason::shutdown, grace}, lock);
}

Duration Node::time_left() {
  const std::lock_guard lock{mutex_};
  return time_until(stop_by_);
}

bool Node::end_threads(const ThreadPool& pool, Duration most) {
  // In slices, as another shutdown may bring the deadline nearer.
  constexpr Duration slice = std::chrono::milliseconds{20};
  for (const Instant end = steady_deadline(most);;) {
    const Duration left = std::min(time_until(end), time_left());
    if (pool.stop(std::min(slice, left))) return true;
    if (left <= slice) return false;
  }
}

ShutdownReport Node::close(Duration reserve) {
  std::unique_lock lock{mutex_};
  const std::list<std::shared_ptr<Run>> runs = unfinished_;
  lock.unlock();
  for (const auto& run : runs) run->give_up();
  // Each wait leaves some of the time to those after it.
  actors_.stop(time_left() / 2);
  handler_threads_.wake();
  end_threads(worker_threads_, std::min(reserve, time_left()) / 2);
  end_threads(handler_threads_, std::min(reserve, time_left()) / 2);
  services_->close(Duration::zero());
  if (!end_threads(services_->callbacks, forever) && reserve > Duration::zero())
    services_->log(LogLevel::warning,
                   "a controller, listener or continuation is still going after the shutdown");

  lock.lock();
  report_ = ShutdownReport{{workers_.begin(), workers_.end()}};
  report_->abandoned.insert(report_->abandoned.end(), handlers_.begin(), handlers_.end());
  lock.unlock();
  for (const std::string& worker : report_->abandoned) {
    services_->log(LogLevel::warning,
                   fmt::format("a handler of {} is still going after the shutdown", worker));
  }
  return *report_;
}

}  // namespace weir
