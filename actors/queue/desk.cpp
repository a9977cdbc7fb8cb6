// What a Desk takes, and when it gives that back.

#include "actors/queue/desk.hpp"

#include <algorithm>

#include "actors/node.hpp"
#include "core/require.hpp"

namespace weir::queue {

void check_consumer(const ConsumerOptions& options) {
  require(options.concurrency >= 1, "concurrency must be at least 1");
  limits::concurrency.check(static_cast<std::size_t>(options.concurrency), "the consumer");
  require(options.timeout > Duration::zero(), "timeout must be positive");
  require(options.visibility >= std::chrono::milliseconds{10} && options.visibility <= std::chrono::years{10},
          "visibility must be between 10 ms and 10 years");
  require(options.stop_timeout.count() >= 0, "stop_timeout must not be negative");
  options.retry.validate();
  options.breaker.validate();
}

Desk::Desk(ConsumerSetup setup)
    : node_{std::move(setup.node)},
      services_{node_->services()},
      queue_{std::move(setup.queue)},
      options_{std::move(setup.options)},
      relays_{setup.relay != nullptr},
      most_held_{setup.most_held},
      judge_{options_},
      handler_{std::make_shared<const detail::MessageHandler>(std::move(setup.handler))},
      relay_{relays_ ? std::make_shared<const Relay>(std::move(setup.relay)) : nullptr} {}

Desk::Agenda Desk::agenda(bool can_order) {
  const Time now = services_->clock->now();
  // Declared first, so that they are destroyed outside the lock.
  std::vector<DeliveryPtr> done_with;
  const Lock lock{mutex_};
  actor_listens_ = false;
  if (deliveries_.size() > 2 * std::max(held_, running_)) {
    const auto rest = std::ranges::partition(
        deliveries_, [](const DeliveryPtr& own) { return own->held_ || own->stage_ == Stage::running; });
    done_with.assign(std::make_move_iterator(rest.begin()), std::make_move_iterator(rest.end()));
    deliveries_.erase(rest.begin(), rest.end());
  }
  time_handlers();
  pace_.record(std::exchange(handled_, 0), std::exchange(busy_, Duration::zero()));
  if (now >= renewal_due_) renew_leases(now);

  Agenda agenda{.due = renewal_due_};
  if (const std::size_t startable = free_slots(); !suspect_ && waiting_.size() > startable) {
    const Time overdue = waiting_[startable]->arrived_ + Pace::patience;
    if (now >= overdue) {
      give_back(startable);
      pace_ = {};
    } else {
      agenda.due = std::min(agenda.due, overdue);
    }
  }
  if (const Time closed_until = judge_.closed_until(); closed_until > now)
    agenda.due = std::min(agenda.due, closed_until);
  if (can_order) agenda.orders.swap(orders_);
  agenda.room = room(now);
  agenda.round = round_;
  agenda.unattended =
      stopping_ && running_ == 0 && std::ranges::none_of(deliveries_, [](const DeliveryPtr& own) {
        return own->held_ && !own->settlement_ && own.use_count() > 1;
      });
  // While orders are with the store, their answer brings the actor back soon enough.
  actor_listens_ = (can_order && agenda.orders.empty()) || stopping_;
  return agenda;
}

std::size_t Desk::free_slots() const {
  const auto slots = static_cast<std::size_t>(options_.concurrency);
  return relays_ ? waiting_.size() : slots - std::min(slots, running_);
}

std::size_t Desk::room(Time now) const {
  if (paused_ || stopping_ || suspect_ || bars_ > 0 || judge_.closed_until() > now) return 0;
  if (orders_.size() > (at_last_chances_ ? 0 : limits::messages_per_commit)) return 0;

  const std::size_t ahead = at_last_chances_ ? 0 : pace_.ahead();
  const std::size_t wanted = static_cast<std::size_t>(options_.concurrency) + ahead;
  std::size_t room = wanted - std::min(wanted, running_ + waiting_.size());
  if (room < ahead / 2) return 0;
  if (most_held_) room = std::min(room, *most_held_ - std::min(*most_held_, held_));
  return std::min(room, wary_ ? 1 : limits::messages_per_commit);
}

bool Desk::is_saturated() {
  const Time now = services_->clock->now();
  const Lock lock{mutex_};
  return waiting_.size() <= (suspect_ ? 1 : 0) && bars_ == 0 && room(now) == 0;
}

std::size_t Desk::held() {
  const Lock lock{mutex_};
  return held_;
}

void Desk::accept(std::vector<DeliveryPtr> deliveries, std::uint64_t round) {
  if (deliveries.empty()) return;
  const Time now = services_->clock->now();
  const auto suspect = std::ranges::find_if(
      deliveries, [this](const DeliveryPtr& own) { return judge_.suspects(own->message); });
  const auto is_last = [this](const DeliveryPtr& own) { return judge_.is_last_delivery(own->message); };
  const bool any_last = std::ranges::any_of(deliveries, is_last);
  const Lock lock{mutex_};
  at_last_chances_ = any_last;
  const bool wanted = round == round_ && !paused_ && !stopping_;
  wary_ = suspect != deliveries.end();
  if (wanted && wary_) {
    give_back(0);
    suspect_ = *suspect;
  }
  for (DeliveryPtr& delivery : deliveries) {
    delivery->arrived_ = now;
    set_lease(*delivery, delivery->handout->asked_at, options_.visibility);
    ++held_;
    if (wanted && (!suspect_ || delivery == suspect_)) {
      waiting_.push_back(delivery);
    } else {
      give_back(delivery);
    }
    deliveries_.push_back(std::move(delivery));
  }
  if (at_last_chances_) {
    const auto startable =
        waiting_.begin() + static_cast<std::ptrdiff_t>(std::min(free_slots(), waiting_.size()));
    const auto endangered = std::find_if(startable, waiting_.end(), is_last);
    if (!suspect_) give_back(static_cast<std::size_t>(endangered - waiting_.begin()));
    pace_ = {};
  }
  call_for_runner();
}

void Desk::give_back(std::size_t kept) {
  for (; waiting_.size() > kept; waiting_.pop_back()) give_back(waiting_.back());
}

void Desk::give_back(const DeliveryPtr& delivery) {
  delivery->stage_ = Stage::returned;
  order(delivery, {Request::Kind::give_back}, true);
}

void Desk::give_back_waiting() {
  const Lock lock{mutex_};
  give_back(0);
}

Future<void> Desk::hold_off_for(const Future<void>& change) {
  {
    const Lock lock{mutex_};
    ++bars_;
    ++round_;
    give_back(0);
  }
  change.on_ready([self = shared_from_this()](const Future<void>& /*changed*/) {
    const Lock lock{self->mutex_};
    --self->bars_;
    self->notify();
  });
  return change;
}

void Desk::set_paused(bool paused) {
  const Lock lock{mutex_};
  paused_ = paused;
  if (paused) give_back(0);
  notify();
}

void Desk::check_held() {
  const Lock lock{mutex_};
  for (const DeliveryPtr& delivery : deliveries_) {
    if (delivery->held_ && !delivery->settlement_) order(delivery, {Request::Kind::check});
  }
}

void Desk::stop(StopReason reason) {
  const Lock lock{mutex_};
  stopping_ = true;
  give_back(0);
  if (reason == StopReason::none) return;
  for (const DeliveryPtr& delivery : deliveries_) {
    if (delivery->held_ || delivery->stage_ == Stage::running) raise(*delivery, reason);
  }
}

void Desk::revoke() {
  const Lock lock{mutex_};
  for (const DeliveryPtr& delivery : deliveries_) {
    if (!delivery->held_ || delivery->settlement_) continue;
    // One that timed out has failed, which the end of its lease will record.
    if (!delivery->timed_out) order(delivery, {Request::Kind::interrupt});
    delivery->lost_ = true;
  }
}

void Desk::close() {
  Lock lock{mutex_};
  closed_ = stopping_ = true;
  actor_listens_ = false;
  std::vector<Order> unsent = std::exchange(orders_, {});
  for (const DeliveryPtr& delivery : deliveries_) {
    if (delivery->held_) raise(*delivery, StopReason::shutdown);
  }
  // What users gave is destroyed where it may block.
  auto left = std::tuple{std::exchange(deliveries_, {}), std::exchange(waiting_, {}),
                         std::exchange(suspect_, {}),    std::exchange(handler_, {}),
                         std::exchange(relay_, {}),      std::exchange(idle_handlers_, {})};
  lock.unlock();
  abandon(std::move(unsent));
  services_->callbacks.run([left = std::move(left)] {});
}

void Desk::abandon(std::vector<Order> orders) {
  const Lock lock{mutex_};
  for (Order& order : orders) fail(order, Failure{"its consumer has stopped"});
}

void Desk::notify() {
  if (std::exchange(actor_listens_, false)) notify_();
}

void Desk::time_handlers() {
  const auto now = std::chrono::steady_clock::now();
  if (busy_since_) busy_ += now - *busy_since_;
  busy_since_ = running_ > 0 ? std::optional{now} : std::nullopt;
}

}  // namespace weir::queue
