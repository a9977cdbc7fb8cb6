// How a Desk settles its messages, and keeps their leases.

#include <fmt/core.h>

#include "actors/queue/desk.hpp"
#include "actors/services.hpp"

namespace weir::queue {
namespace {

std::exception_ptr lease_lost(const Delivery& delivery) {
  return std::make_exception_ptr(LeaseLost{
      fmt::format("lease lost: message {} has been taken back from this delivery", delivery.receipt.id)});
}

std::exception_ptr settled_before(const Delivery& delivery) {
  return std::make_exception_ptr(
      AcknowledgementError{fmt::format("message {} has been settled already", delivery.receipt.id)});
}

}  // namespace

Future<void> Desk::settle(const DeliveryPtr& delivery, Request request) {
  const Promise<void> result{services_->callbacks.executor()};
  const Lock lock{mutex_};
  if (delivery->lost_ || (closed_ && !delivery->settlement_)) {
    result.set_error(lease_lost(*delivery));
  } else if (delivery->settlement_.value_or(request.kind) != request.kind) {
    result.set_error(settled_before(*delivery));
  } else if (delivery->settled_) {
    result.set_value();
  } else {
    if (!delivery->result_) delivery->result_ = result;
    if (!delivery->settlement_) order(delivery, std::move(request));
    return delivery->result_->future();
  }
  return result.future();
}

void Desk::settle_quietly(const DeliveryPtr& delivery, Request request) {
  const Lock lock{mutex_};
  if (closed_ || delivery->settlement_) return;
  order(delivery, std::move(request));
}

Future<void> Desk::extend(const DeliveryPtr& delivery, Duration from_now) {
  const Promise<void> result{services_->callbacks.executor()};
  const Lock lock{mutex_};
  if (delivery->lost_ || closed_) {
    result.set_error(lease_lost(*delivery));
  } else if (delivery->settlement_) {
    result.set_error(settled_before(*delivery));
  } else {
    order(delivery, {Request::Kind::extend, from_now});
    orders_.back().result = result;
  }
  return result.future();
}

void Desk::order(const DeliveryPtr& delivery, Request request, bool bars_taking) {
  using Kind = Request::Kind;
  // The failure may open the key's breaker, which must hold back those that have been taken ahead too.
  if ((request.kind == Kind::retry || request.kind == Kind::bury) && delivery->handout->gated &&
      !delivery->message.key().empty()) {
    give_back(0);
    bars_taking = true;
  }
  if (request.settles()) delivery->settlement_ = request.kind;
  if (request.kind == Kind::extend) ++delivery->extensions_pending_;
  if (bars_taking) {
    ++bars_;
    ++round_;
  }
  orders_.push_back({delivery, std::move(request), {}, bars_taking});
  notify();
}

void Desk::conclude(Outcomes outcomes, Time sent) {
  const Lock lock{mutex_};
  // Those that waited behind an outage fail with it, so that none waits out two deadlines.
  const Failure failure = outcomes.error ? Failure::from(outcomes.error) : Failure{};
  if (failure.is<OutcomeUnknown>()) {
    std::ranges::move(orders_, std::back_inserter(outcomes.orders));
    orders_.clear();
    outcomes.standings.resize(outcomes.orders.size());
  }
  for (std::size_t at = 0; at < outcomes.orders.size(); ++at) {
    Order& order = outcomes.orders[at];
    if (order.bars_taking) --bars_;
    if (order.request.kind == Request::Kind::extend) --order.delivery->extensions_pending_;
    outcomes.standings[at] ? conclude(order, *outcomes.standings[at], sent) : fail(order, failure);
  }
  if (!closed_) call_for_runner();
}

void Desk::conclude(Order& order, Standing standing, Time sent) {
  Delivery& delivery = *order.delivery;
  const bool settles = order.request.settles();
  const bool was_own_acknowledgement =
      standing == Standing::gone && delivery.in_doubt && order.request.kind == Request::Kind::acknowledge;
  const bool valid =
      standing == Standing::valid || standing == Standing::cancelled || was_own_acknowledgement;
  const std::optional<Promise<void>> result =
      std::exchange(settles ? delivery.result_ : order.result, std::nullopt);

  if (settles && valid) {
    delivery.settled_ = true;
    let_go(delivery);
  } else if (valid) {
    if (order.request.kind == Request::Kind::extend) set_lease(delivery, sent, order.request.delay);
    if (standing == Standing::cancelled) raise(delivery, StopReason::cancelled);
  } else if (settles || !delivery.settlement_) {
    if (!result && order.request.kind == Request::Kind::acknowledge)
      report_unsettled(order, "its lease was lost");
    delivery.lost_ = true;
    raise(delivery, StopReason::lease_lost);
    let_go(delivery);
  }
  // Last, so that whoever gets this answer finds the stop reason that goes with it.
  if (result) valid ? result->set_value() : result->set_error(lease_lost(delivery));
}

void Desk::fail(Order& order, const Failure& failure) {
  Delivery& delivery = *order.delivery;
  const bool settles = order.request.settles();
  if (const auto result = std::exchange(settles ? delivery.result_ : order.result, std::nullopt)) {
    result->set_error(std::make_exception_ptr(
        AcknowledgementError{fmt::format("message {} could not be {}: {}", delivery.receipt.id,
                                         settles ? "settled" : "extended", failure.message)}));
  }
  const Time now = services_->clock->now();
  renewal_due_ = std::min(renewal_due_, now);
  if (!settles) return;
  delivery.settlement_.reset();
  delivery.in_doubt = true;

  // While the handler runs, or has kept the settling to itself, another try is up to it.
  if (closed_) return;
  if (delivery.stage_ == Stage::running && !delivery.lost_ && !relays_) {
    delivery.failed_settlement_ = std::make_unique<Request>(std::move(order.request));
    return;
  }
  if (!delivery.auto_acknowledge && !relays_ && !delivery.lost_) return;
  if (now < delivery.lease_ends_) return this->order(order.delivery, std::move(order.request));
  let_go(delivery);
  report_unsettled(order, failure.message);
}

void Desk::report_unsettled(const Order& order, const std::string& cause) {
  const bool acknowledges = order.request.kind == Request::Kind::acknowledge;
  const std::string line =
      fmt::format(R"(message {} of queue "{}" could not be {}: {})", order.delivery->receipt.id, queue_,
                  acknowledges ? "acknowledged" : "settled", cause);
  services_->callbacks.run([log = services_->log, line] { log(LogLevel::warning, line); });
  if (acknowledges && relays_) unacknowledged_ = line;
}

std::optional<std::string> Desk::failed_acknowledgement() {
  const Lock lock{mutex_};
  return unacknowledged_;
}

void Desk::let_go(Delivery& delivery) {
  if (std::exchange(delivery.held_, false)) --held_;
  if (suspect_.get() == &delivery && delivery.stage_ == Stage::returned) suspect_ = nullptr;
}

void Desk::set_lease(Delivery& delivery, Time from, Duration length) {
  delivery.lease_ends_ = later(from, length);
  // A renewal lasts for the visibility timeout, so it waits until it would not shorten the lease.
  delivery.renew_at_ = later(from, std::max(length / 2, length - options_.visibility / 2));
  renewal_due_ = std::min(renewal_due_, delivery.renew_at_);
}

void Desk::renew_leases(Time now) {
  // What is nearly due goes too, so that the deliveries are gone through a few times in each timeout at most.
  const Time soon = later(now, options_.visibility / 8);
  renewal_due_ = never;
  for (const DeliveryPtr& delivery : deliveries_) {
    if (!delivery->held_ || delivery->settlement_) continue;
    const bool renews =
        !delivery->timed_out && !delivery->lost_ && (delivery->stage_ != Stage::returned || relays_);
    if (now >= delivery->lease_ends_) {
      raise(*delivery, StopReason::lease_lost);
      if (!renews) let_go(*delivery);
    } else {
      renewal_due_ =
          std::min(renewal_due_, renews ? delivery->lease_ends_ : std::max(delivery->lease_ends_, soon));
    }
    if (!renews || delivery->extensions_pending_ > 0) continue;
    if (delivery->renew_at_ <= soon) {
      order(delivery, {Request::Kind::extend, options_.visibility});
    } else {
      renewal_due_ = std::min(renewal_due_, delivery->renew_at_);
    }
  }
}

std::stop_token Desk::stop_token(Delivery& delivery) {
  const Lock lock{mutex_};
  if (!delivery.stop_) {
    delivery.stop_.emplace();
    if (delivery.stop_reason != StopReason::none) delivery.stop_->request_stop();
  }
  return delivery.stop_->get_token();
}

void Desk::raise(Delivery& delivery, StopReason reason) {
  if (delivery.stop_reason != StopReason::none) return;
  delivery.stop_reason = reason;
  if (delivery.stop_) services_->callbacks.raise(*delivery.stop_);
}

}  // namespace weir::queue
