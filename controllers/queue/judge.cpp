#include "controllers/queue/judge.hpp"

#include <algorithm>

namespace weir::queue {
namespace {

constexpr int default_deliveries = 10;

int delivery_number(const Message& message) { return static_cast<int>(message.deliveries()) + 1; }

}  // namespace

Judge::Judge(const ConsumerOptions& options)
    : own_policy_decides_{options.policy && options.retry.attempts == 1},
      max_deliveries_{own_policy_decides_ ? default_deliveries
                                          : options.retry.attempts.value_or(default_deliveries)},
      guard_{combine(make_breaker(options.breaker), options.policy ? options.policy() : nullptr)} {
  options.retry.validate();
  // A message may have a limit of its own, so the deliveries are counted here.
  Retry retry = options.retry;
  retry.attempts = unlimited;
  retry_ = make_retry(retry);
  retry.retry_if = nullptr;
  retry.ignore.clear();
  backoff_ = make_retry(retry);
}

Admission Judge::admit(Time now) {
  const std::lock_guard lock{mutex_};
  const Admission admission = guard_->before(now);
  if (admission.wait) closed_until_ = *admission.wait;
  return admission;
}

std::optional<Duration> Judge::record(const CallResult& result) {
  const std::lock_guard lock{mutex_};
  closed_until_ = Time{};
  return guard_->after(result).retry;
}

Request Judge::after_failure(const Message& message, const Failure& failure,
                             std::optional<Duration> asked_for) {
  if (!own_policy_decides_) {
    const std::lock_guard lock{mutex_};
    asked_for =
        std::max(asked_for, retry_->after({.attempt = delivery_number(message), .failure = failure}).retry);
  }
  return retry_unless_last(message, asked_for, failure.message);
}

Request Judge::after_nack(const Message& message, std::optional<Duration> delay) {
  if (!delay) {
    const std::lock_guard lock{mutex_};
    delay = backoff_->after({.attempt = delivery_number(message), .failure = Failure{}}).retry;
  }
  return retry_unless_last(message, delay, "the handler did not acknowledge it");
}

Request Judge::retry_unless_last(const Message& message, std::optional<Duration> delay,
                                 std::string error) const {
  if (!delay || is_last_delivery(message)) return {.kind = Request::Kind::bury, .error = std::move(error)};
  return {Request::Kind::retry, *delay, std::move(error)};
}

bool Judge::is_last_delivery(const Message& message) const {
  return delivery_number(message) >= most_deliveries(message, max_deliveries_);
}

bool Judge::suspects(const Message& message) const {
  return message.expiries() >= (is_last_delivery(message) ? 1U : 2U);
}

}  // namespace weir::queue
