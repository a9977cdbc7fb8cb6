#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "messages/run.pb.h"

namespace weir {

/// Carries what workers want stored to the manager. It keeps only the latest of each, and has one
/// notification outstanding at most, so workers cannot flood the manager's mailbox.
class Progress {
 public:
  /// By task.
  struct Latest {
    std::map<std::size_t, messages::Checkpoint> checkpoints;
    std::map<std::size_t, std::string> policies;
    /// Why its region may not start over. An owner needs it early only from a node that it could lose.
    std::map<std::size_t, std::string> bans;
  };

  explicit Progress(std::function<void()> notify) : notify_{std::move(notify)} {}

  void checkpoint(std::size_t source, messages::Checkpoint checkpoint) {
    set(latest_.checkpoints, source, std::move(checkpoint));
  }
  void policy(std::size_t task, std::string saved) { set(latest_.policies, task, std::move(saved)); }
  void ban(std::size_t task, std::string reason) { set(latest_.bans, task, std::move(reason)); }

  Latest take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(latest_, {});
  }

 private:
  template <class Value>
  void set(std::map<std::size_t, Value>& values, std::size_t task, Value value) {
    std::unique_lock lock{mutex_};
    const bool first = latest_.checkpoints.empty() && latest_.policies.empty() && latest_.bans.empty();
    values.insert_or_assign(task, std::move(value));
    lock.unlock();
    if (first) notify_();
  }

  const std::function<void()> notify_;
  std::mutex mutex_;
  Latest latest_;
};

}  // namespace weir
