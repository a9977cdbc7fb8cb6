#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "persistence/backend.hpp"
#include "persistence/watcher.hpp"

namespace weir::store {

/// The queue of a store's calls. It sends one batch at a time, until the backend answers; what arrives
/// meanwhile forms the next batch. If only some scopes are away, their calls are set aside between attempts.
class Dispatcher {
 public:
  /// May be called more than once, from any thread. The first answer counts.
  using Settle = std::function<void(Answer)>;

  /// Until the store has been `opened`, a refusal fails the calls.
  Dispatcher(std::string name, Duration deadline, LogSink log, bool opened)
      : name_{std::move(name)}, deadline_{deadline}, log_{std::move(log)}, opened_{opened} {}

  void submit(Request request, Settle settle);
  void close();

  // Each of these takes a thread until `close`. Deadlines have their own, so that no I/O can delay them.
  void send_batches(Backend& backend, Watcher& watcher);
  void enforce_deadlines();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Pending {
    Call call;
    Settle settle;
    std::size_t size = 0;
    Instant deadline = Instant::max();
  };
  using Calls = std::deque<std::shared_ptr<Pending>>;

  bool wait_for_calls();
  void send(Backend& backend, Watcher& watcher);
  void settle_answered();
  Calls next_batch();
  void admit_waiting();
  void set_aside();
  void bring_back();
  void fail_all(const std::exception_ptr& error);
  void note_trouble(LogLevel level, const std::string& trouble);
  void note_success();

  const std::string name_;
  const Duration deadline_;
  const LogSink log_;
  Signal stop_;

  // Used by the sending thread alone.
  bool opened_;
  unsigned failures_ = 0;
  std::string logged_trouble_;
  std::uint64_t batch_number_ = 0;
  /// The last batch's calls. If another batch is ready, they are settled while the store works on that.
  Calls answered_;
  /// The scopes that are set aside, and when they are next tried.
  std::set<Scope> away_;
  Instant retry_at_;

  std::mutex mutex_;
  std::condition_variable submitted_;
  Calls waiting_;
  Calls in_flight_;
  /// The calls of the scopes that are away, in order for each scope.
  Calls aside_;
  std::uint64_t last_id_ = 0;
  /// Why the last attempt failed, if it did.
  std::string trouble_;
  bool closed_ = false;
};

}  // namespace weir::store
