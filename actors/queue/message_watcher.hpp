#pragma once

// Following a queue's messages through a pipeline.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "actors/pipeline/input_queue.hpp"
#include "actors/pipeline/last_inputs.hpp"
#include "actors/pipeline/ledger.hpp"
#include "actors/queue/desk.hpp"

namespace weir::queue {

inline void settle_message(const DeliveryPtr& delivery, Request request) {
  delivery->handout->desk->settle_quietly(delivery, std::move(request));
}

/// What the source shares with its messages, which may outlive it.
struct Tracking {
  /// The messages that have been emitted, and are not yet being settled.
  std::atomic<std::size_t> unfinished = 0;
  /// The inputs of the tasks at which its items end.
  std::vector<std::weak_ptr<InputQueue>> last_inputs;
  /// A task downstream has a checkpoint hook, so a finished message waits until that state is stored.
  bool awaits_checkpoints = false;
  std::mutex mutex;
  std::vector<DeliveryPtr> finished;
  /// The source has ended without them, so those that finish from now on are released.
  bool abandoned = false;

  std::vector<DeliveryPtr> take_finished(bool for_good) {
    const std::lock_guard lock{mutex};
    abandoned = for_good;
    unfinished -= finished.size();
    return std::exchange(finished, {});
  }

  bool has_readers() const { return any_is_read(last_inputs); }
};

/// Settles a message by what becomes of its item.
class MessageWatcher final : public ItemWatcher {
 public:
  MessageWatcher(DeliveryPtr delivery, std::shared_ptr<Tracking> tracking)
      : delivery_{std::move(delivery)}, tracking_{std::move(tracking)} {}

  /// Only a message whose own item failed uses up a delivery.
  ~MessageWatcher() override {
    if (!finished_) {
      settle_message(delivery_, failure_ ? verdict() : Request{Request::Kind::interrupt});
      if (emitted_) --tracking_->unfinished;
    }
    passed_.set_value();
  }

  const DeliveryPtr& delivery() const { return delivery_; }
  Future<void> when_passed() const { return passed_.future(); }

  void emitted() {
    emitted_ = true;
    ++tracking_->unfinished;
  }

  void passed() override { passed_.set_value(); }

  void finished(bool skipped) override {
    if (skipped && !tracking_->has_readers()) return;
    if (tracking_->awaits_checkpoints) {
      const std::lock_guard lock{tracking_->mutex};
      finished_ = !tracking_->abandoned;
      if (finished_) tracking_->finished.push_back(delivery_);
      return;
    }
    finished_ = true;
    settle_message(delivery_, {Request::Kind::acknowledge});
    --tracking_->unfinished;
  }

  void failed(const Failure& failure) override {
    const std::lock_guard lock{tracking_->mutex};
    failure_ = failure;
  }

 private:
  Request verdict() const {
    try {
      return delivery_->handout->desk->judge().after_failure(delivery_->message, *failure_);
    } catch (...) {
      return {.kind = Request::Kind::bury, .error = failure_->message};
    }
  }

  const DeliveryPtr delivery_;
  const std::shared_ptr<Tracking> tracking_;
  const Promise<void> passed_;
  std::optional<Failure> failure_;
  bool emitted_ = false;
  bool finished_ = false;
};

/// Carries messages from the consumer's threads to the source's.
class Arrivals {
 public:
  using Watchers = std::vector<std::shared_ptr<MessageWatcher>>;

  void add(std::shared_ptr<MessageWatcher> message) {
    const std::lock_guard lock{mutex_};
    if (closed_) return;
    waiting_.push_back(std::move(message));
    changed_.notify_one();
  }

  /// Waits in real time, and gives none if `limit` passes or the token is raised.
  Watchers take(const std::stop_token& stop, std::chrono::milliseconds limit) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, stop, limit, [this] { return !waiting_.empty() || roused_; });
    roused_ = false;
    return std::exchange(waiting_, {});
  }

  bool empty() {
    const std::lock_guard lock{mutex_};
    return waiting_.empty();
  }

  /// Ends the wait of `take` before its limit.
  void rouse() {
    const std::lock_guard lock{mutex_};
    roused_ = true;
    changed_.notify_one();
  }

  Watchers close() {
    const std::lock_guard lock{mutex_};
    closed_ = true;
    return std::exchange(waiting_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Watchers waiting_;
  bool closed_ = false;
  bool roused_ = false;
};

}  // namespace weir::queue
