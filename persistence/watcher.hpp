#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "persistence/backend.hpp"

namespace weir::store {

/// A store's watches. All that watch one log share one subscription to the backend's feed. The thread and
/// the feed are made for the first watch.
class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  explicit Watcher(std::shared_ptr<const Backend> backend) : backend_{std::move(backend)} {}

  Watch watch(LogName log, std::function<void()> wake);
  /// Wakes those who watch the logs that an applied commit appended to.
  void announce(const Commit& commit);
  void close();

 private:
  using Wake = std::function<void()>;
  /// Each Wake is owned by its Watch.
  using Wakes = std::map<std::uint64_t, std::weak_ptr<Wake>>;

  void forget(const LogName& log, std::uint64_t id);
  void make_due(const LogName& log);
  void run(const Backend& backend);
  bool idle();
  void update(Feed& feed, std::set<LogName>& followed);
  void wake_due(const std::vector<LogName>& grown);

  Signal stop_;
  Signal news_;

  std::mutex mutex_;
  /// Null once closed.
  std::shared_ptr<const Backend> backend_;
  std::map<LogName, Wakes> watches_;
  /// Logs that gained their first watch, or lost their last, since the feed was told.
  std::set<LogName> changed_;
  Wakes due_;
  std::uint64_t last_id_ = 0;
  Thread thread_;
};

}  // namespace weir::store
