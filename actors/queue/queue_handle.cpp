#include <algorithm>

#include <weir/client.hpp>
#include <weir/queue_handle.hpp>

#include "actors/doorbell.hpp"
#include "actors/queue/changes.hpp"
#include "actors/queue/enqueuer.hpp"
#include "actors/services.hpp"
#include "core/queue/layout.hpp"
#include "core/random_id.hpp"
#include "core/require.hpp"
#include "persistence/queue/queue_queries.hpp"

namespace weir {
namespace queue {
namespace {

using ServicesPtr = std::shared_ptr<Services>;

Future<void> change_controls(const Services& services, const std::string& queue,
                             std::function<void(Controls&, Time now)> change) {
  add_to_catalogue(*services.store, queue);
  const auto make = [change = std::move(change)](Records& records, std::size_t /*first*/,
                                                 std::size_t /*end*/) {
    Controls controls = read_controls(records.get(layout::controls));
    change(controls, records.now());
    records.put(layout::controls, controls.SerializeAsString());
    records.ring(layout::bell);
  };
  return services.hand_over(commit_change(services.store, {.scope = layout::scope_of(queue), .make = make})
                                .then(std::mem_fn(&Changed::check)));
}

/// The rule gets a message's id and its place in the list, and says whether it changed the message.
using MessageRule = std::function<bool(QueueRules&, const std::string&, std::size_t)>;

Future<std::size_t> change_messages(StorePtr store, store::Scope scope, std::vector<std::string> ids,
                                    MessageRule rule) {
  std::erase_if(ids, std::not_fn(is_message_id));
  std::vector<bool> was_changed(ids.size());
  const Future<Changed> committed = apply_rule(
      store, scope, ids.size(),
      [&](QueueRules& rules, std::size_t item) { was_changed[item] = rule(rules, ids[item], item); });
  (co_await committed).check();
  co_return static_cast<std::size_t>(std::ranges::count(was_changed, true));
}

Future<std::size_t> redrive_messages(StorePtr store, store::Scope scope,
                                     std::optional<std::vector<std::string>> ids, std::optional<Rate> rate) {
  if (rate) check_rate(*rate);
  const Time start = co_await store->now();
  if (!ids) {
    ids = co_await store::read_names(store, scope, layout::dead, scores_of(MessageState::dead, start));
    // In the order of their enqueueing, which is that of their groups.
    std::ranges::sort(*ids);
  }
  const Duration gap = rate ? rate->per / rate->count : Duration::zero();
  const auto redriven = change_messages(store, scope, std::move(*ids),
                                        [gap](QueueRules& rules, const std::string& id, std::size_t place) {
                                          return rules.redrive(id, gap * static_cast<double>(place));
                                        });
  co_return co_await redriven;
}

Future<std::size_t> remove_messages(StorePtr store, store::Scope scope, std::vector<std::string> ids,
                                    const std::optional<QueueRules::Listed>& listed) {
  return change_messages(
      std::move(store), std::move(scope), std::move(ids),
      [listed, epoch = random_id()](QueueRules& rules, const std::string& id, std::size_t place) {
        return rules.remove(id, listed, epoch + std::to_string(place));
      });
}

Future<std::size_t> purge_messages(StorePtr store, store::Scope scope, MessageState state) {
  const store::IndexRange range = scores_of(state, co_await store->now());
  std::vector<std::string> indexes = indexes_of(state);
  // Those held back go first, so that removing the head of a group promotes none of them.
  std::ranges::reverse(indexes);
  std::size_t removed = 0;
  for (const std::string& index : indexes) {
    std::vector<std::string> ids = co_await store::read_names(store, scope, index, range);
    const std::optional<QueueRules::Listed> place{{index, state}};
    removed += co_await remove_messages(store, scope, std::move(ids), place);
  }
  co_return removed;
}

/// Acknowledgements ring no bell, so this looks again and again.
Future<void> await_drained(ServicesPtr services, store::Scope scope) {
  using namespace std::chrono_literals;
  const auto bell = std::make_shared<Doorbell>();
  const std::stop_callback on_close{services->closing.get_token(), ringer(bell, services->callbacks)};
  for (Duration pause = 1ms;; pause = std::min<Duration>(2 * pause, 50ms)) {
    try {
      const Future<Remainder> looked = read_remainder(services->store, scope);
      if (!(co_await looked).any()) co_return;
    } catch (const OutcomeUnknown&) {
      continue;
    }
    const Timer timer = services->real_clock->poll(pause, ringer(bell));
    co_await bell->next_ring();
  }
}

}  // namespace
}  // namespace queue

QueueHandle::QueueHandle(std::shared_ptr<Services> services, std::string name)
    : services_{std::move(services)}, name_{std::move(name)} {
  queue::layout::scope_of(name_);
}

Future<Enqueued> QueueHandle::enqueue(Envelope message) const {
  const Promise<Enqueued> answer{services_->callbacks.executor()};
  services_->enqueuers->of(name_)->enqueue(std::move(message), answer);
  return answer.future();
}

Future<std::vector<Enqueued>> QueueHandle::enqueue_all(std::vector<Envelope> messages) const {
  const Promise<std::vector<Enqueued>> answer{services_->callbacks.executor()};
  services_->enqueuers->of(name_)->enqueue_all(std::move(messages), answer);
  return answer.future();
}

Future<QueueStats> QueueHandle::stats() const {
  return services_->hand_over(queue::read_stats(services_->store, queue::layout::scope_of(name_)));
}

Future<MessagePage> QueueHandle::list(MessageState state, std::size_t limit, std::string page) const {
  return services_->hand_over(
      queue::read_messages(services_->store, queue::layout::scope_of(name_), state, limit, std::move(page)));
}

Future<MessageInfo> QueueHandle::peek(std::string id) const {
  return services_->hand_over(queue::read_message_info(services_->store, name_, std::move(id)));
}

Future<void> QueueHandle::drained() const {
  return services_->hand_over(queue::await_drained(services_, queue::layout::scope_of(name_)));
}

Future<void> QueueHandle::configure(const QueueSettings& settings) const {
  return reconfigure([settings](QueueSettings& stored) { stored = settings; });
}

Future<void> QueueHandle::reconfigure(std::function<void(QueueSettings&)> change) const {
  return queue::change_controls(*services_, name_,
                                [change = std::move(change)](queue::Controls& controls, Time) {
                                  QueueSettings settings = queue::settings_of(controls);
                                  change(settings);
                                  queue::set_settings(controls, settings);
                                });
}

Future<void> QueueHandle::pause() const {
  return queue::change_controls(*services_, name_,
                                [](queue::Controls& controls, Time) { controls.set_paused(true); });
}

Future<void> QueueHandle::suspend(Duration duration) const {
  return queue::change_controls(*services_, name_, [duration](queue::Controls& controls, Time now) {
    require(duration.count() >= 0, "a queue cannot be suspended for a negative time");
    controls.set_suspended_until(std::max(controls.suspended_until(), to_stored(later(now, duration))));
  });
}

Future<void> QueueHandle::resume() const {
  return queue::change_controls(*services_, name_, [](queue::Controls& controls, Time) {
    controls.clear_paused();
    controls.clear_suspended_until();
  });
}

Future<std::size_t> QueueHandle::redrive(std::vector<std::string> ids, std::optional<Rate> rate) const {
  return services_->hand_over(
      queue::redrive_messages(services_->store, queue::layout::scope_of(name_), std::move(ids), rate));
}

Future<std::size_t> QueueHandle::redrive_all(std::optional<Rate> rate) const {
  return services_->hand_over(
      queue::redrive_messages(services_->store, queue::layout::scope_of(name_), std::nullopt, rate));
}

Future<std::size_t> QueueHandle::remove(std::vector<std::string> ids) const {
  return services_->hand_over(
      queue::remove_messages(services_->store, queue::layout::scope_of(name_), std::move(ids), std::nullopt));
}

Future<std::size_t> QueueHandle::purge(MessageState state) const {
  return services_->hand_over(queue::purge_messages(services_->store, queue::layout::scope_of(name_), state));
}

QueueHandle Client::queue(std::string name) const { return {services_, std::move(name)}; }

Future<Enqueued> Client::enqueue(const std::string& queue, Envelope message) const {
  return QueueHandle{services_, queue}.enqueue(std::move(message));
}

Future<std::vector<Enqueued>> Client::enqueue_all(const std::string& queue,
                                                  std::vector<Envelope> messages) const {
  return QueueHandle{services_, queue}.enqueue_all(std::move(messages));
}

Future<std::vector<std::string>> Client::queues() const {
  return services_->hand_over(weir::queue::read_catalogue(services_->store));
}

}  // namespace weir
