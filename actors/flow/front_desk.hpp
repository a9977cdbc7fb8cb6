#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <weir/flow_status.hpp>
#include <weir/future.hpp>

#include "actors/services.hpp"
#include "messages/flow.pb.h"

namespace weir::flow {

/// Where this process's calls meet a shard that it holds. The shard folds their starts into its own commits,
/// and tells of those runs' ends without a read. Whatever it turns down goes through the store as from any
/// other process, so the answers are the same. Safe on any thread.
class FrontDesk : public std::enable_shared_from_this<FrontDesk> {
 public:
  /// Nothing once the run's end is to be read from the store.
  using End = std::optional<FlowOutcome>;

  FrontDesk(std::shared_ptr<Services> services, std::function<void(messages::FlowCall)> tell_shard)
      : services_{std::move(services)}, tell_shard_{std::move(tell_shard)} {}

  /// Hands over a start that names its run, unless the id is known here or the desk is full or closed. The
  /// future says whether the run was stored, which it is not if its id or another in its commit was taken.
  std::optional<Future<bool>> start(const messages::FlowCall& call);
  /// If a start of the id is on its way, this is set when a later call may follow it to the store.
  std::optional<Future<void>> turn(const std::string& id);
  /// Nothing unless the id's open run was started here, and is in memory.
  std::optional<Future<End>> end(const std::string& id);

  // For the shard.

  /// These answer a start, and then let the calls behind it go in order.
  void accept(const std::string& id);
  void decline(const std::string& id);
  /// To be called before the run's end can be committed, as its id may be started again after that. Gives the
  /// promise of those who wait for the end.
  std::optional<Promise<End>> forget(const std::string& id);
  /// Takes no more starts, and sends all who wait to the store.
  void close();

 private:
  struct Entry {
    /// Absent once the start has been answered, and the calls behind it have gone.
    std::optional<Promise<bool>> stored = {};
    Time deadline = never;
    bool overdue = false;
    bool forgotten = false;
    std::vector<Promise<void>> behind = {};
    std::optional<Promise<End>> end = {};
  };

  void answer(const std::string& id, bool stored);
  void watch_deadline(Time deadline);
  void fail_overdue();

  const std::shared_ptr<Services> services_;
  const std::function<void(messages::FlowCall)> tell_shard_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  bool closed_ = false;
  std::optional<Timer> deadline_;
};

/// The desks of the shards that this process holds. Safe on any thread.
class FrontDesks {
 public:
  /// Null if the shard is not held.
  std::shared_ptr<FrontDesk> find(const store::Scope& shard);
  void add(const store::Scope& shard, std::shared_ptr<FrontDesk> desk);
  void remove(const store::Scope& shard, const FrontDesk& desk);

 private:
  std::mutex mutex_;
  std::unordered_map<store::Scope, std::shared_ptr<FrontDesk>> desks_;
};

}  // namespace weir::flow
