#include <weir/queue_handle.hpp>

#include "actors/queue/desk.hpp"
#include "actors/services.hpp"
#include "core/require.hpp"

namespace weir {

const std::string& MessageContext::id() const { return delivery_->receipt.id; }
const std::optional<std::string>& MessageContext::payload() const { return delivery_->payload; }
MessageAttributes MessageContext::attributes() const { return queue::attributes_of(delivery_->message); }
const std::string& MessageContext::group() const { return delivery_->message.group(); }
const std::string& MessageContext::key() const { return delivery_->message.key(); }
Time MessageContext::enqueued() const { return time_of(delivery_->message.enqueued()); }
int MessageContext::delivery() const { return delivery_->number(); }

Future<void> MessageContext::acknowledge() const {
  return delivery_->handout->desk->settle(delivery_, {queue::Request::Kind::acknowledge});
}

Future<void> MessageContext::nack(std::optional<Duration> delay) const {
  require(!delay || delay->count() >= 0, "a nack's delay must not be negative");
  queue::Desk& desk = *delivery_->handout->desk;
  delivery_->refused = true;
  return desk.settle(delivery_, desk.judge().after_nack(delivery_->message, delay));
}

Future<void> MessageContext::reject(std::string reason) const {
  delivery_->refused = true;
  return delivery_->handout->desk->settle(delivery_,
                                          {.kind = queue::Request::Kind::bury, .error = std::move(reason)});
}

Future<void> MessageContext::release() const {
  queue::Desk& desk = *delivery_->handout->desk;
  // A message that always times out must run out of deliveries.
  return desk.settle(delivery_, delivery_->timed_out
                                    ? desk.judge().after_failure(delivery_->message, desk.timeout_failure())
                                    : queue::Request{queue::Request::Kind::release});
}

bool MessageContext::auto_acknowledge() const { return delivery_->auto_acknowledge; }
void MessageContext::cancel_auto_acknowledge() const { delivery_->auto_acknowledge = false; }

Future<void> MessageContext::extend(Duration from_now) const {
  require(from_now > Duration::zero(), "a lease must be extended by a positive time");
  return delivery_->handout->desk->extend(delivery_, from_now);
}

Future<void> MessageContext::suspend_queue(Duration duration) const {
  queue::Desk& desk = *delivery_->handout->desk;
  return desk.hold_off_for(QueueHandle{desk.services(), desk.queue()}.suspend(duration));
}

std::stop_token MessageContext::stop_token() const {
  delivery_->handler_knows = true;
  return delivery_->handout->desk->stop_token(*delivery_);
}

StopReason MessageContext::stop_reason() const {
  const StopReason reason = delivery_->stop_reason;
  if (reason != StopReason::none) delivery_->handler_knows = true;
  return reason;
}

void MessageContext::sleep_for(Duration duration) const {
  queue::Desk& desk = *delivery_->handout->desk;
  const Promise<bool> slept;
  const Timer timer = desk.services()->clock->after(duration, [slept] { slept.set_value(true); });
  const std::stop_callback on_stop{desk.stop_token(*delivery_), [slept] { slept.set_value(false); }};
  if (!slept.future().get()) throw Stopped{};
}

}  // namespace weir
