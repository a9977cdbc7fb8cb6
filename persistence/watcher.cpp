#include "persistence/watcher.hpp"

#include <utility>

namespace weir::store {

Watch Watcher::watch(LogName log, std::function<void()> wake) {
  auto owned = std::make_shared<Wake>(std::move(wake));
  std::unique_lock lock{mutex_};
  if (!backend_) return nullptr;
  if (!thread_.started()) {
    thread_ = Thread{[self = shared_from_this(), backend = backend_] { self->run(*backend); }};
  }
  const std::uint64_t id = ++last_id_;
  Wakes& wakes = watches_[log];
  if (wakes.empty()) {
    changed_.insert(log);
  } else {
    due_.emplace(id, owned);
  }
  wakes.emplace(id, owned);
  lock.unlock();
  news_.raise();
  return Watch{owned.get(), [watcher = weak_from_this(), log = std::move(log), id, owned](void*) mutable {
                 if (const auto self = watcher.lock()) self->forget(log, id);
                 owned.reset();
               }};
}

void Watcher::forget(const LogName& log, std::uint64_t id) {
  const std::lock_guard lock{mutex_};
  const auto found = watches_.find(log);
  found->second.erase(id);
  due_.erase(id);
  if (!found->second.empty()) return;
  watches_.erase(found);
  changed_.insert(log);
  news_.raise();
}

void Watcher::announce(const Commit& commit) {
  const std::lock_guard lock{mutex_};
  if (watches_.empty()) return;
  LogName log{commit.scope, {}};
  for (const Write& write : commit.writes) {
    if (const auto* append = std::get_if<Append>(&write)) {
      log.log = append->log;
      make_due(log);
    } else if (const auto* counted = std::get_if<AppendCounted>(&write)) {
      log.log = counted->log;
      make_due(log);
    }
  }
  if (!due_.empty()) news_.raise();
}

void Watcher::close() {
  Thread thread;
  const std::lock_guard lock{mutex_};
  backend_.reset();
  thread = std::move(thread_);
  stop_.raise();
  news_.raise();
}

void Watcher::make_due(const LogName& log) {
  const auto found = watches_.find(log);
  if (found != watches_.end()) due_.insert(found->second.begin(), found->second.end());
}

void Watcher::run(const Backend& backend) {
  std::unique_ptr<Feed> feed;
  std::set<LogName> followed;
  unsigned failures = 0;
  for (;;) {
    news_.lower();
    if (stop_.wait(backoff(failures))) return;
    try {
      if (!feed && !idle()) feed = backend.open_feed(stop_);
      if (feed) update(*feed, followed);
      if (followed.empty()) {
        news_.wait(forever);
      } else {
        wake_due({});
        wake_due(feed->wait(news_));
      }
      failures = 0;
    } catch (const std::exception&) {
      // The store's own connection reports the cause. A new feed names every log, so no wake-up is lost.
      ++failures;
      feed.reset();
      followed.clear();
      const std::lock_guard lock{mutex_};
      changed_.clear();
      for (const auto& [log, wakes] : watches_) changed_.insert(log);
    }
  }
}

bool Watcher::idle() {
  const std::lock_guard lock{mutex_};
  return watches_.empty();
}

void Watcher::update(Feed& feed, std::set<LogName>& followed) {
  std::vector<std::pair<LogName, bool>> changes;
  {
    const std::lock_guard lock{mutex_};
    for (const LogName& log : std::exchange(changed_, {})) changes.emplace_back(log, watches_.contains(log));
  }
  for (const auto& [log, watched] : changes) {
    if (watched) {
      followed.insert(log);
      feed.follow(log);
    } else if (followed.erase(log) != 0) {
      feed.unfollow(log);
    }
  }
}

void Watcher::wake_due(const std::vector<LogName>& grown) {
  Wakes due;
  {
    const std::lock_guard lock{mutex_};
    for (const LogName& log : grown) make_due(log);
    due.swap(due_);
  }
  for (const auto& [id, weak] : due) {
    if (const auto wake = weak.lock()) (*wake)();
  }
}

}  // namespace weir::store
