// A queue as a pipeline's source.

#include <algorithm>
#include <condition_variable>
#include <map>
#include <thread>

#include <weir/detail/queue_bodies.hpp>

#include "actors/node.hpp"
#include "actors/pipeline/task_worker.hpp"
#include "actors/queue/consumer.hpp"
#include "core/queue/layout.hpp"
#include "core/random_id.hpp"
#include "persistence/listing.hpp"
#include "persistence/pipeline/run_layout.hpp"
#include "persistence/queue/queue_queries.hpp"

namespace weir {
namespace queue {
namespace {

void settle_message(const DeliveryPtr& delivery, Request request) {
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

  void settle_finished(Request::Kind how) {
    const std::lock_guard lock{mutex};
    for (const DeliveryPtr& delivery : finished) settle_message(delivery, {how});
    unfinished -= finished.size();
    finished.clear();
  }

  bool has_readers() const {
    return std::ranges::any_of(last_inputs, [](const std::weak_ptr<InputQueue>& weak) {
      const std::shared_ptr<InputQueue> input = weak.lock();
      return input && !input->discarding();
    });
  }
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
    finished_ = true;
    if (tracking_->awaits_checkpoints) {
      const std::lock_guard lock{tracking_->mutex};
      tracking_->finished.push_back(delivery_);
      return;
    }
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
    changed_.wait_for(lock, stop, limit, [this] { return !waiting_.empty(); });
    return std::exchange(waiting_, {});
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
};

/// A run that is in progress goes on through its node's drain, and so does this.
class SourceDuty final : public ConsumerDuty {
 public:
  using ConsumerDuty::ConsumerDuty;
  void stop(StopHandler how) override {
    if (how.reason != StopReason::none) ConsumerDuty::stop(how);
  }
};

class QueueSource {
 public:
  QueueSource(TaskWorker& worker, const std::string& queue, const QueueSourceOptions& options)
      : worker_{worker},
        tenure_{*worker.attempt().tenure},
        scope_{layout::scope_of(queue)},
        drains_{options.drain},
        stop_{worker.control().handler_token()} {
    tracking_->awaits_checkpoints = !worker.attempt().plan().hooked.empty();
    const std::size_t enough =
        std::clamp<std::size_t>(survey(worker.attempt().start.task), 1, limits::unfinished_items);
    const auto relay = [arrivals = arrivals_, tracking = tracking_](const DeliveryPtr& delivery) {
      auto message = std::make_shared<MessageWatcher>(delivery, tracking);
      Future<void> passed = message->when_passed();
      arrivals->add(std::move(message));
      return passed;
    };
    consumer_ = std::make_shared<SourceDuty>(
        ConsumerSetup{.node = tenure_.node,
                      .queue = queue,
                      .handler = {},
                      .options = {.concurrency = options.in_flight.value_or(static_cast<int>(enough)),
                                  .retry = options.retry,
                                  .visibility = options.visibility},
                      .relay = relay,
                      .most_held = options.in_flight});
    try {
      tenure_.node->take_on(consumer_);
    } catch (const ShutDown&) {
      consumer_->begin();
    }
  }

  /// Messages whose items are still downstream are held until their region lets go of those.
  ~QueueSource() {
    consumer_->stop({StopReason::cancelled});
    arrivals_->close();
    if (!leaves_rest_to_region_) tracking_->settle_finished(Request::Kind::interrupt);
    worker_.set_pausing(false);
  }

  void run(const detail::ItemOfMessage& make_item) {
    using namespace std::chrono_literals;
    for (std::chrono::milliseconds pause = 0ms;;) {
      Arrivals::Watchers messages = arrivals_->take(stop_, pause);
      check();
      for (std::shared_ptr<MessageWatcher>& message : messages) put(std::move(message), make_item);
      if (tracking_->awaits_checkpoints && tracking_->unfinished > 0) acknowledge_behind_checkpoint();
      if (messages.empty() && tracking_->unfinished > 0 && consumer_->desk().is_saturated())
        worker_.set_pausing(true);
      if (messages.empty() && pause > 0ms && drains_ && holds_all_that_is_left()) break;
      const bool idle = !drains_ && tracking_->unfinished == 0 && pause > 0ms;
      pause = messages.empty() ? std::clamp(2 * pause, 1ms, idle ? 1000ms : 50ms) : 0ms;
    }
    consumer_->ConsumerDuty::stop({StopReason::none});
    arrivals_->close();
    if (tracking_->awaits_checkpoints && tracking_->unfinished > 0) acknowledge_behind_checkpoint();
    worker_.close_output();
    if (tracking_->awaits_checkpoints && tracking_->unfinished > 0) {
      leaves_rest_to_region_ = true;
      // A worker that finishes only by completing has kept them out of any checkpoint.
      return worker_.region()->on_completed(
          [tracking = tracking_, ended = consumer_->ended()](const std::stop_token&) {
            tracking->settle_finished(Request::Kind::acknowledge);
            ended.get();
          });
    }
    await([this] { return consumer_->ended(); });
    check();
  }

 private:
  /// Notes where the task's items end, and gives how many of them keep the workers after it busy.
  std::size_t survey(std::size_t source) {
    const Plan& plan = *tenure_.plan;
    const std::shared_ptr<Region> region = worker_.region();
    // For each task that is reached, how many messages one item of its output stands for.
    std::map<std::size_t, std::size_t> weights{{source, 1}};
    std::size_t busy = 0;
    for (std::vector<std::size_t> reached{source}; !reached.empty();) {
      const std::size_t task = reached.back();
      reached.pop_back();
      if (plan.tasks[task].main_edges.empty()) tracking_->last_inputs.emplace_back(region->ports(task).input);
      for (const std::size_t next : plan.tasks[task].main_edges) {
        const std::size_t gathers = std::min(plan.tasks[next].body.gathers, limits::unfinished_items);
        const std::size_t weight = std::min(weights[task] * gathers, limits::unfinished_items);
        if (!weights.emplace(next, weight).second) continue;
        const TaskOptions& options = plan.graph.tasks[next].options;
        busy += weight * static_cast<std::size_t>(std::max(options.workers, options.autoscale.max_workers));
        reached.push_back(next);
      }
    }
    return busy;
  }

  void check() const {
    if (worker_.control().stopped() || stop_.stop_requested()) throw Stopped{};
    if (const std::optional<std::string> why = consumer_->desk().failed_acknowledgement())
      throw AcknowledgementError{*why};
  }

  /// Waits through any outage.
  template <class Read>
  auto await(Read read) const -> decltype(read().get()) {
    for (;;) {
      const auto result = read();
      while (!result.wait_for(std::chrono::milliseconds{50})) check();
      try {
        return result.get();
      } catch (const OutcomeUnknown&) {
        check();
      }
    }
  }

  void put(std::shared_ptr<MessageWatcher> message, const detail::ItemOfMessage& make_item) {
    try {
      make_item(MessageContext{message->delivery()}, [&](void* item) {
        message->emitted();
        worker_.put_watched(item, std::move(message));
      });
    } catch (...) {
      if (!message) throw;
      message->failed(Failure::from(std::current_exception()));
    }
  }

  bool holds_all_that_is_left() {
    const StorePtr& store = tenure_.services->store;
    const Remainder left = await([&] { return read_remainder(store, scope_); });
    if (left.in_line) return false;
    // A partial batch may have the head of a group, or all that there is.
    if (tracking_->unfinished > 0) worker_.set_pausing(true);
    if (left.held_back) return false;
    if (!left.in_flight) return true;
    if (tracking_->unfinished == 0) return false;
    const QueueStats stats = await([&] { return read_stats(store, scope_); });
    // Those that are on their way may yet fail and come back.
    return stats.depth() == stats.in_flight && stats.in_flight <= tracking_->unfinished &&
           worker_.region()->ports(worker_.attempt().start.task).ledger->on_their_way() == 0;
  }

  void acknowledge_behind_checkpoint() {
    const std::string mark = random_id();
    if (!worker_.try_checkpoint(mark)) return;
    const RunLayout run{tenure_.id};
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds{1})) {
      const auto stored = await([&] {
        return tenure_.services->store->get(run.scope(), {run.checkpoint(worker_.attempt().info().name)});
      });
      if (store::decode<messages::Checkpoint>(stored.front()).position() == mark)
        return tracking_->settle_finished(Request::Kind::acknowledge);
      check();
    }
  }

  TaskWorker& worker_;
  const Tenure& tenure_;
  const store::Scope scope_;
  const bool drains_;
  const std::stop_token stop_;
  const std::shared_ptr<Tracking> tracking_ = std::make_shared<Tracking>();
  const std::shared_ptr<Arrivals> arrivals_ = std::make_shared<Arrivals>();
  std::shared_ptr<ConsumerDuty> consumer_;
  bool leaves_rest_to_region_ = false;
};

}  // namespace
}  // namespace queue

detail::TaskBody detail::queue_source_body(std::string queue, const QueueSourceOptions& options,
                                           const ItemType* item, ItemOfMessage make_item) {
  queue::layout::scope_of(queue);
  queue::require(options.in_flight.value_or(1) >= 1, "in_flight must be at least 1");
  queue::check_consumer({.concurrency = options.in_flight.value_or(1),
                         .retry = options.retry,
                         .visibility = options.visibility});
  auto run = [name = std::move(queue), options, make_item = std::move(make_item)](Worker& worker) {
    queue::QueueSource{static_cast<TaskWorker&>(worker), name, options}.run(make_item);
  };
  return {.kind = TaskKind::resumable_source, .run = std::move(run), .output = item};
}

}  // namespace weir
