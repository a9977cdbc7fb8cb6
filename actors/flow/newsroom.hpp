#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "actors/doorbell.hpp"
#include "actors/introductions.hpp"
#include "persistence/store.hpp"

namespace weir::flow {

/// Tells those in this process who wait on runs, in any process, when those have changed. It reads each
/// shard's news once, however many wait. Safe on any thread.
class Newsroom : public std::enable_shared_from_this<Newsroom> {
 public:
  explicit Newsroom(std::shared_ptr<store::Store> store) : store_{std::move(store)} {}

  /// Rings the bell after any later commit that changes a run of the id, or with `only_closed` any that
  /// leaves it closed, and perhaps at other times, until the result is destroyed.
  [[nodiscard]] std::shared_ptr<void> subscribe(const store::Scope& scope, const std::string& id,
                                                bool only_closed, std::shared_ptr<Doorbell> bell);
  /// Puts a type that this process starts runs of in the store's catalogue, the first time. It is best
  /// effort.
  void introduce(const std::string& type);
  /// Rings every bell.
  void close();

 private:
  /// A shard's scope, and one of its logs.
  using Source = std::pair<store::Scope, std::string>;

  struct Feed {
    store::Watch watch;
    store::Position position;
    std::multimap<std::string, std::shared_ptr<Doorbell>> subscribers;
    bool reading = false;
    bool stale = false;
  };

  void read(const Source& source);
  void hand_out(const Source& source, const Future<std::vector<store::LogEntry>>& answer);

  const std::shared_ptr<store::Store> store_;
  std::mutex mutex_;
  std::map<Source, Feed> feeds_;
  Introductions introduced_;
};

}  // namespace weir::flow
