// How a Desk calls its handler.

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/queue/desk.hpp"
#include "core/queue/layout.hpp"
#include "core/trace_headers.hpp"

namespace weir::queue {

bool Desk::may_start() const {
  if (waiting_.empty() || free_slots() == 0) return false;
  // A suspect waits until a crash would cost no other message a delivery.
  return !suspect_ || (running_ == 0 && std::ranges::none_of(deliveries_, [](const DeliveryPtr& other) {
                         return other->held_ && other->settlement_;
                       }));
}

void Desk::call_for_runner() {
  if (runner_called_ || !may_start()) return;
  runner_called_ = true;
  node_->run_handler("queue " + queue_, [self = shared_from_this()] { self->run(); });
}

void Desk::run() {
  Lock lock{mutex_};
  // A relay has one runner at a time, which keeps its messages in order.
  runner_called_ = relays_;
  while (std::optional<Call> call = start_next()) {
    if (!busy_since_) time_handlers();
    // In case this call blocks. One runner is called at a time, so quick handlers share a few threads.
    call_for_runner();
    lock.unlock();
    std::optional<Request> request;
    const bool ended = make_call(*call, request);
    lock.lock();
    if (ended) end_call(*call, std::move(request));
  }
  if (relays_) runner_called_ = false;
  if (running_ == 0) time_handlers();
}

std::optional<Desk::Call> Desk::start_next() {
  while (may_start()) {
    Call call{.delivery = std::move(waiting_.front()), .relay = relay_};
    waiting_.pop_front();
    Delivery& delivery = *call.delivery;
    // After a freeze the message may be another consumer's by now.
    if (delivery.stop_reason != StopReason::none || services_->clock->now() >= delivery.lease_ends_) {
      give_back(call.delivery);
      continue;
    }
    delivery.stage_ = Stage::running;
    ++running_;
    if (!idle_handlers_.empty()) {
      call.handler = std::move(idle_handlers_.back());
      idle_handlers_.pop_back();
    }
    return call;
  }
  return std::nullopt;
}

bool Desk::make_call(Call& call, std::optional<Request>& request) {
  std::exception_ptr error;
  try {
    request = prepare(call);
    if (request) return true;
    MessageContext context{call.delivery};
    if (!call.relay) {
      call.span = {*node_,
                   {HandlerCall::Kind::queue,
                    queue_,
                    {},
                    context.id(),
                    context.delivery(),
                    trace_in(call.delivery->message.attributes())}};
    }
    const TraceScope scope{call.span.trace()};
    if (const std::optional<Future<void>> result =
            call.relay ? (*call.relay)(call.delivery) : call.handler(context)) {
      if (!result->ready()) {
        await_call(std::move(call), *result);
        return false;
      }
      result->get();
    }
  } catch (...) {
    error = std::current_exception();
  }
  request = weigh(call, error);
  return true;
}

/// Gives a settlement if the handler is not to be called.
std::optional<Request> Desk::prepare(Call& call) {
  Delivery& delivery = *call.delivery;
  if (delivery.message.damaged())
    return Request{.kind = Request::Kind::bury, .error = "the message's record cannot be decoded"};
  if (relays_) delivery.auto_acknowledge = false;
  if (!call.handler && !relays_) {
    Lock lock{mutex_};
    const auto handler = handler_;
    lock.unlock();
    if (!handler) return Request{Request::Kind::give_back};
    call.handler = handler->make();
  }
  if (delivery.message.body_apart()) {
    if (std::optional<Request> instead = fetch_body(delivery)) return instead;
  }
  if (judge_.guards_calls()) {
    const Time now = services_->clock->now();
    const Admission admission = judge_.admit(now);
    if (admission.wait) return Request{Request::Kind::give_back};
    call.result = CallResult{.ticket = admission.ticket, .attempt = delivery.number(), .started = now};
  }
  if (options_.timeout != forever) {
    delivery.timeout_ = services_->clock->after(options_.timeout, [weak = std::weak_ptr{call.delivery}] {
      const DeliveryPtr late = weak.lock();
      if (!late) return;
      Desk& desk = *late->handout->desk;
      const Lock lock{desk.mutex_};
      if (late->stage_ != Stage::running) return;
      late->timed_out = true;
      desk.raise(*late, StopReason::timed_out);
    });
  }
  return std::nullopt;
}

std::optional<Request> Desk::fetch_body(Delivery& delivery) const {
  std::optional<std::string> record;
  try {
    record =
        services_->store->get(layout::scope_of(queue_), {layout::body(delivery.receipt.id)}).get().front();
  } catch (const Error&) {
    return Request{Request::Kind::give_back};
  }
  Message body;
  if (!record || !body.ParseFromString(*record))
    return Request{.kind = Request::Kind::bury, .error = "the message's payload is missing or damaged"};
  if (body.has_payload()) delivery.payload = std::move(*body.mutable_payload());
  delivery.message.mutable_attributes()->Swap(body.mutable_attributes());
  return std::nullopt;
}

void Desk::await_call(Call call, const Future<void>& result) {
  result.on_ready([self = shared_from_this(), call = std::move(call)](const Future<void>& done) mutable {
    std::exception_ptr error;
    try {
      done.get();
    } catch (...) {
      error = std::current_exception();
    }
    const bool calls_policies = error || call.result || call.delivery->timed_out || call.span.awaits_end();
    auto end = [self, call = std::move(call), error]() mutable {
      std::optional<Request> request = self->weigh(call, error);
      const Lock lock{self->mutex_};
      self->end_call(call, std::move(request));
      if (self->running_ == 0) self->time_handlers();
      self->call_for_runner();
    };
    // The future may have been set on a thread that users' code must not hold up.
    calls_policies ? self->services_->callbacks.run(std::move(end)) : end();
  });
}

Failure Desk::timeout_failure() const {
  return {fmt::format("the handler timed out after {}s", options_.timeout.count()), FailureKind::timeout};
}

std::optional<Request> Desk::weigh(Call& call, const std::exception_ptr& error) {
  Delivery& delivery = *call.delivery;
  delivery.timeout_ = {};
  std::optional<Failure> failure;
  if (error) failure = Failure::from(error);
  call.span.end(failure);
  bool quit_early = delivery.stop_reason != StopReason::none &&
                    (error ? failure->is<Stopped>() : delivery.handler_knows.load());
  if (delivery.timed_out) {
    failure = timeout_failure();
    quit_early = false;
  }
  if (quit_early) failure.reset();

  try {
    std::optional<Duration> asked_for;
    if (call.result) {
      call.result->ended = services_->clock->now();
      call.result->cancelled = quit_early;
      call.result->failure =
          failure || !delivery.refused ? failure : Failure{"the handler did not acknowledge it"};
      asked_for = judge_.record(*call.result);
    }
    if (failure) return judge_.after_failure(delivery.message, *failure, asked_for);
  } catch (...) {
    const std::string cause = Failure::from(std::current_exception()).message;
    if (failure)
      return Request{.kind = Request::Kind::bury,
                     .error = failure->message + "; then its policy failed: " + cause};
    services_->log(LogLevel::warning,
                   fmt::format(R"(the policy of a consumer of queue "{}" failed: {})", queue_, cause));
  }
  if (quit_early) return Request{Request::Kind::interrupt};
  return delivery.auto_acknowledge ? std::optional{Request{Request::Kind::acknowledge}} : std::nullopt;
}

void Desk::end_call(Call& call, std::optional<Request> request) {
  const DeliveryPtr delivery = std::move(call.delivery);
  delivery->stage_ = Stage::returned;
  --running_;
  if (closed_) return;
  if (call.handler) idle_handlers_.push_back(std::move(call.handler));
  if (request && request->kind == Request::Kind::acknowledge && delivery->failed_settlement_)
    request = *delivery->failed_settlement_;
  const bool turned_away = request && request->kind == Request::Kind::give_back;
  if (turned_away) {
    give_back(0);
    pace_ = {};
  } else {
    ++handled_;
  }
  if (request && !delivery->settlement_ && !delivery->lost_)
    order(delivery, std::move(*request), turned_away);
  if (delivery == suspect_ && (!delivery->held_ || !delivery->settlement_)) suspect_ = nullptr;
  notify();
}

}  // namespace weir::queue
