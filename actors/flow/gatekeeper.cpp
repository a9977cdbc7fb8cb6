#include "actors/flow/gatekeeper.hpp"

#include <algorithm>

namespace weir::flow {

bool Gatekeeper::concerns(const detail::Method& method) const {
  return method.options.breaker.enabled || options_.max_executing != unlimited ||
         options_.attempts_per_second != forever.count();
}

Gatekeeper::Answer Gatekeeper::ask(const std::string& run, const detail::Method& method, Time now,
                                   const Waiter& waiter) {
  const std::lock_guard lock{mutex_};
  if (!executing_.contains(run) && !has_room()) {
    waiting_for_room_.push_back(waiter);
    return {Admission::wait_until(never)};
  }
  Answer answer;
  if (method.options.breaker.enabled) {
    StepBreaker& breaker = breakers_[&method];
    if (!breaker.policy) breaker.policy = make_breaker(method.options.breaker);
    answer.admission = breaker.policy->before(now);
    if (answer.admission.wait == never) breaker.waiters.push_back(waiter);
  }
  if (!answer.admission.wait) {
    ++executing_[run];
    answer.start_at = std::max(now, next_start_);
    next_start_ = later(answer.start_at, Duration{1 / options_.attempts_per_second});
  }
  call_next_waiter();
  return answer;
}

void Gatekeeper::done(const std::string& run, const detail::Method& method, const CallResult& result) {
  const std::lock_guard lock{mutex_};
  if (--executing_[run] == 0) executing_.erase(run);
  call_next_waiter();
  if (!method.options.breaker.enabled) return;
  StepBreaker& breaker = breakers_.at(&method);
  for (const auto& waiter : std::exchange(breaker.waiters, {})) {
    if (const Waiter wake = waiter.lock()) (*wake)();
  }
  breaker.policy->after(result);
}

void Gatekeeper::pass_on() {
  const std::lock_guard lock{mutex_};
  call_next_waiter();
}

void Gatekeeper::call_next_waiter() {
  while (has_room() && !waiting_for_room_.empty()) {
    const Waiter wake = waiting_for_room_.front().lock();
    waiting_for_room_.pop_front();
    if (wake) return (*wake)();
  }
}

}  // namespace weir::flow
