#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>

#include <weir/client.hpp>

#include "json/asking.hpp"

namespace weir::server {

/// Tells a store that is away from a call that is slow, long before the call's deadline. All requests share
/// one probe, so once the store is known to be away they are answered at once. Safe on any thread.
class StoreWatch {
 public:
  StoreWatch(const Client& client, Duration patience) : client_{client}, patience_{patience} {}

  /// Throws OutcomeUnknown unless the store has answered of late, or soon does.
  void check();

  /// Waits for as long as the store answers and nobody calls `give_up`.
  json::Asker asker() {
    return {client_, [this] { check(); }};
  }

  void give_up() { given_up_ = true; }

 private:
  const Client& client_;
  const Duration patience_;
  std::atomic<bool> given_up_ = false;
  std::mutex mutex_;
  std::optional<Future<RunFigures>> probe_;
  std::chrono::steady_clock::time_point probed_;
};

}  // namespace weir::server
