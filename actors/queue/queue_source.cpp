// A queue as a pipeline's source.

#include <algorithm>
#include <map>
#include <thread>

#include <weir/detail/queue_bodies.hpp>

#include "actors/node.hpp"
#include "actors/pipeline/task_worker.hpp"
#include "actors/queue/changes.hpp"
#include "actors/queue/consumer.hpp"
#include "actors/queue/errands.hpp"
#include "actors/queue/message_watcher.hpp"
#include "core/queue/layout.hpp"
#include "core/random_id.hpp"
#include "core/require.hpp"
#include "persistence/listing.hpp"
#include "persistence/pipeline/run_layout.hpp"
#include "persistence/queue/queue_queries.hpp"

namespace weir {
namespace queue {
namespace {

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
    acknowledge_checkpointed();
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
    if (!leaves_rest_to_region_) {
      for (const DeliveryPtr& delivery : tracking_->take_finished(true))
        settle_message(delivery, {Request::Kind::interrupt});
    }
    worker_.set_pausing(false);
  }

  void run(const detail::ItemOfMessage& make_item) {
    using namespace std::chrono_literals;
    for (std::chrono::milliseconds pause = 0ms;;) {
      // The clock is told of a pause that is more than a gap between messages, and may cut it short.
      const Timer look = pause <= 1ms ? Timer{}
                                      : tenure_.services->real_clock->poll(
                                            pause, [arrivals = arrivals_] { arrivals->rouse(); });
      Arrivals::Watchers messages = arrivals_->take(stop_, pause);
      check();
      for (std::shared_ptr<MessageWatcher>& message : messages) put(std::move(message), make_item);
      if (tracking_->awaits_checkpoints && tracking_->unfinished > 0) acknowledge_behind_checkpoint();
      if (messages.empty() && is_held_up_by_batches(pause > 0ms)) worker_.set_pausing(true);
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
            for (const DeliveryPtr& delivery : tracking->take_finished(true))
              settle_message(delivery, {Request::Kind::acknowledge});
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
        feeds_batches_ = feeds_batches_ || gathers > 1;
        const std::size_t weight = std::min(weights[task] * gathers, limits::unfinished_items);
        if (!weights.emplace(next, weight).second) continue;
        const TaskOptions& options = plan.graph.tasks[next].options;
        busy += weight * plan.tasks[next].body.busy_with *
                static_cast<std::size_t>(std::max(options.workers, options.autoscale.max_workers));
        reached.push_back(next);
      }
    }
    return busy;
  }

  void check() const {
    if (worker_.control().stopped() || stop_.stop_requested()) throw Stopped{};
    if (!consumer_) return;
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
        if (tracking_->awaits_checkpoints) since_checkpoint_.push_back(message->delivery()->receipt.id);
        worker_.put_watched(item, std::move(message));
      });
    } catch (...) {
      if (!message) throw;
      message->failed(Failure::from(std::current_exception()));
    }
  }

  /// Whether no more messages can come until those in a partial batch are done.
  bool is_held_up_by_batches(bool ask_store) {
    if (!feeds_batches_ || on_their_way() == 0) return false;
    // What has arrived since the last look may fill the batch.
    if (consumer_->desk().is_saturated()) return arrivals_->empty();
    if (!ask_store) return false;
    seen_ = await([this] { return look_at_queue(*tenure_.services->store, scope_, seen_.controls); }).outlook;
    return seen_.waits_for_flight();
  }

  std::size_t on_their_way() const {
    return worker_.region()->ports(worker_.attempt().start.task).ledger->on_their_way();
  }

  bool holds_all_that_is_left() {
    const StorePtr& store = tenure_.services->store;
    const Remainder left = await([&] { return read_remainder(store, scope_); });
    if (left.in_line) return false;
    // A partial batch may have the head of a group, or all that there is. Those that have been taken and
    // not yet emitted may fill it.
    const std::size_t emitted = tracking_->unfinished;
    if (emitted > 0 && consumer_->desk().held() <= emitted) worker_.set_pausing(true);
    if (left.held_back) return false;
    if (!left.in_flight) return true;
    if (tracking_->unfinished == 0) return false;
    const QueueStats stats = await([&] { return read_stats(store, scope_); });
    // Those that are on their way may yet fail and come back.
    return stats.depth() == stats.in_flight && stats.in_flight <= tracking_->unfinished &&
           on_their_way() == 0;
  }

  /// The checkpoint's position names the messages that the hooks' states have gained, so that each counts
  /// once.
  void acknowledge_behind_checkpoint() {
    if (since_checkpoint_.size() > limits::concurrency.most) return;
    const std::string position = Codec<std::vector<std::string>>::encode(since_checkpoint_);
    if (!worker_.try_checkpoint(position)) return;
    since_checkpoint_.clear();
    const RunLayout run{tenure_.id};
    const auto read = [&] {
      return tenure_.services->store->get(run.scope(), {run.checkpoint(worker_.attempt().info().name)});
    };
    while (store::decode<messages::Checkpoint>(await(read).front()).position() != position) {
      check();
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    // The next checkpoint forgets them, so it waits for this.
    std::vector<Future<void>> acknowledged;
    std::ranges::transform(
        tracking_->take_finished(false), std::back_inserter(acknowledged),
        [](const DeliveryPtr& delivery) { return MessageContext{delivery}.acknowledge(); });
    for (const Future<void>& one : acknowledged) await([&] { return one; });
  }

  /// The last attempt may have ended between a checkpoint and its acknowledgements.
  void acknowledge_checkpointed() const {
    const std::optional<std::string>& position = worker_.resume_position();
    if (!position || !tracking_->awaits_checkpoints) return;
    const auto ids =
        std::make_shared<std::vector<std::string>>(Codec<std::vector<std::string>>::decode(*position));
    std::erase_if(*ids, std::not_fn(is_message_id));
    await([&] {
      const auto rule = [ids, epoch = random_id()](QueueRules& rules, std::size_t item) {
        rules.acknowledge_without_receipt((*ids)[item], epoch + (*ids)[item]);
      };
      return apply_rule(tenure_.services->store, scope_, ids->size(), rule)
          .then(std::mem_fn(&Changed::check));
    });
  }

  TaskWorker& worker_;
  const Tenure& tenure_;
  const store::Scope scope_;
  const bool drains_;
  const std::stop_token stop_;
  const std::shared_ptr<Tracking> tracking_ = std::make_shared<Tracking>();
  const std::shared_ptr<Arrivals> arrivals_ = std::make_shared<Arrivals>();
  std::shared_ptr<ConsumerDuty> consumer_;
  bool feeds_batches_ = false;
  Outlook seen_;
  /// With hooks downstream, the ids that have been emitted since the last checkpoint.
  std::vector<std::string> since_checkpoint_;
  bool leaves_rest_to_region_ = false;
};

}  // namespace
}  // namespace queue

detail::TaskBody detail::queue_source_body(std::string queue, const QueueSourceOptions& options,
                                           const ItemType* item, ItemOfMessage make_item) {
  queue::layout::scope_of(queue);
  require(options.in_flight.value_or(1) >= 1, "in_flight must be at least 1");
  queue::check_consumer({.concurrency = options.in_flight.value_or(1),
                         .retry = options.retry,
                         .visibility = options.visibility});
  auto run = [name = std::move(queue), options, make_item = std::move(make_item)](Worker& worker) {
    queue::QueueSource{static_cast<TaskWorker&>(worker), name, options}.run(make_item);
  };
  return {.kind = TaskKind::resumable_source, .run = std::move(run), .output = item};
}

}  // namespace weir
