#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/run_clock.hpp"
#include "core/queue/stored.hpp"
#include "persistence/store.hpp"

namespace weir::queue {

/// Sends one process's messages to one queue, in order. It has one commit in flight, and all that is enqueued
/// meanwhile goes in the next. Safe on any thread.
class Enqueuer : public std::enable_shared_from_this<Enqueuer> {
 public:
  Enqueuer(std::shared_ptr<store::Store> store, std::shared_ptr<Clock> clock, const std::string& queue);

  void enqueue(Envelope message, Promise<Enqueued> answer);
  void enqueue_all(std::vector<Envelope> messages, Promise<std::vector<Enqueued>> answer);

 private:
  struct Batch {
    std::vector<Enqueued> results;
    Promise<std::vector<Enqueued>> answer;
    std::size_t size = 0;
    /// Once one message finds the queue full, the rest are refused too, so that none overtakes it.
    std::exception_ptr full = nullptr;
  };
  struct Pending {
    Envelope message;
    std::string id;
    std::variant<Promise<Enqueued>, std::shared_ptr<Batch>> caller;

    Batch* batch() const { return caller.index() == 0 ? nullptr : std::get<1>(caller).get(); }
  };

  void start_sending(std::unique_lock<std::mutex>& lock);
  static Future<void> send_all(std::shared_ptr<Enqueuer> self);
  Future<void> send(std::vector<Pending> batch);
  /// Empty when there is no more, which ends the sending.
  std::vector<Pending> next_batch();
  static void answer(Pending& pending, Enqueued result);
  static Enqueued failure(const Pending& pending, const std::exception_ptr& error);

  const std::shared_ptr<store::Store> store_;
  const std::shared_ptr<Clock> clock_;
  const store::Scope scope_;
  const IdSource ids_;

  std::mutex mutex_;
  std::deque<Pending> waiting_;
  bool sending_ = false;

  // What the last commit showed, which saves the next one a read. Only the sending touches these.
  std::optional<store::RecordIs> controls_;
  std::optional<RunClock> store_clock_;
};

/// A process's enqueuers, by queue. Safe on any thread.
class Enqueuers {
 public:
  Enqueuers(std::shared_ptr<store::Store> store, std::shared_ptr<Clock> clock)
      : store_{std::move(store)}, clock_{std::move(clock)} {}

  /// Throws InvalidArgument for a name that is not valid.
  std::shared_ptr<Enqueuer> of(const std::string& queue);

 private:
  const std::shared_ptr<store::Store> store_;
  const std::shared_ptr<Clock> clock_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Enqueuer>> known_;
};

}  // namespace weir::queue
