#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <weir/runtime.hpp>

#include "actors/services.hpp"

namespace weir {

/// Calls a run's listeners on the callback threads, one call at a time. Safe on any thread.
class Listeners : public std::enable_shared_from_this<Listeners> {
 public:
  explicit Listeners(std::shared_ptr<Services> services) : services_{std::move(services)} {}

  ListenerId add(Listener listener);
  void remove(ListenerId id);
  bool empty() const;

  void announce(Notice notice);
  /// Gives the last notice. The future is set when the listeners have heard it.
  Future<void> announce_end(const Outcome& outcome);
  /// Drops the listeners, and those added later, once they have heard all that there is. They may hold the
  /// run.
  void close();

 private:
  /// A notice for the listeners whose ids are in [first, last].
  struct Round {
    Notice notice;
    ListenerId first = 1;
    ListenerId last = 0;
    std::optional<Promise<void>> heard = {};
  };

  void enqueue(Round round, std::unique_lock<std::mutex>& lock);
  void call_all();

  const std::shared_ptr<Services> services_;
  mutable std::mutex mutex_;
  std::map<ListenerId, std::shared_ptr<const Listener>> listeners_;
  ListenerId last_id_ = 0;
  std::deque<Round> rounds_;
  std::optional<Notice> end_;
  bool closed_ = false;
};

}  // namespace weir
