#include "actors/pipeline/worker_control.hpp"

#include <algorithm>

namespace weir {

WorkerControl::WorkerControl(std::shared_ptr<const Tenure> tenure, Duration stop_timeout,
                             std::atomic<bool>& attention, std::function<void()> on_abandoned)
    : tenure_{std::move(tenure)},
      stop_timeout_{stop_timeout},
      attention_{attention},
      on_abandoned_{std::move(on_abandoned)} {}

void WorkerControl::stop(StopReason reason, Duration grace) {
  const std::lock_guard lock{mutex_};
  if (ended_) return;
  // First, so that a handler that learns of the stop cannot emit past the engine.
  attention_ = true;
  if (!stopped()) {
    reason_ = reason;
    raise(stop_);
    if (call_stop_) raise(*call_stop_);
  }
  if (reason == StopReason::terminated) {
    raise(abandon_);
    abandon_after(termination_grace);
  }
  abandon_after(std::min(stop_timeout_, grace));
  changed();
}

void WorkerControl::retire(bool raise_token) {
  const std::lock_guard lock{mutex_};
  retiring_ = true;
  scaled_down_ = raise_token;
  if (raise_token) raise(stop_);
  changed();
}

void WorkerControl::set_paused(bool paused) {
  const std::lock_guard lock{mutex_};
  paused_ = paused;
  changed();
}

void WorkerControl::insist() {
  const std::lock_guard lock{mutex_};
  insisted_ = true;
  changed();
}

void WorkerControl::abandon_after(Duration delay) {
  const Time due = later(tenure_->clock.now(), delay);
  if (due >= abandon_due_) return;
  abandon_due_ = due;
  abandon_timer_ = tenure_->clock.at(due, guarded([this] { abandon(); }));
}

void WorkerControl::abandon() {
  {
    const std::lock_guard lock{mutex_};
    if (ended_ || abandoned_.exchange(true)) return;
    attention_ = true;
    if (!stopped()) reason_ = timed_out_ ? StopReason::timed_out : StopReason::shutdown;
    raise(stop_);
    if (call_stop_) raise(*call_stop_);
    raise(abandon_);
    changed();
  }
  on_abandoned_();
}

void WorkerControl::end() {
  const std::lock_guard lock{mutex_};
  ended_ = true;
  abandon_timer_ = {};
}

void WorkerControl::begin_call(Duration timeout) {
  const std::lock_guard lock{mutex_};
  call_stop_.emplace();
  if (stopped()) call_stop_->request_stop();
  call_timer_ = tenure_->clock.at(later(tenure_->clock.now(), timeout),
                                  guarded([this, call = calls_] { time_out(call); }));
}

void WorkerControl::time_out(std::uint64_t call) {
  const std::lock_guard lock{mutex_};
  if (call != calls_ || stopped()) return;
  timed_out_ = true;
  raise(*call_stop_);
  call_timer_ = tenure_->clock.at(later(tenure_->clock.now(), stop_timeout_), guarded([this] { abandon(); }));
  signal_.raise();
}

bool WorkerControl::end_call() {
  const std::lock_guard lock{mutex_};
  ++calls_;
  call_timer_ = {};
  call_stop_.reset();
  return timed_out_.exchange(false);
}

std::stop_token WorkerControl::handler_token() {
  tell_handler();
  const std::lock_guard lock{mutex_};
  return call_stop_ ? call_stop_->get_token() : stop_.get_token();
}

StopReason WorkerControl::handler_reason() {
  if (timed_out_) return StopReason::timed_out;
  if (stopped()) {
    tell_handler();
    return reason_;
  }
  return scaled_down_ ? StopReason::scaled_down : StopReason::none;
}

void WorkerControl::sleep_for(Duration duration) {
  WaitList nobody_else;
  const auto interrupted = [this] { return handler_reason() != StopReason::none; };
  wait_until(later(tenure_->clock.now(), duration), nobody_else, interrupted);
  if (interrupted()) throw Stopped{};
}

std::function<void()> WorkerControl::guarded(std::function<void()> callback) const {
  return [owner = owner_, callback = std::move(callback)] {
    if (const auto alive = owner.lock()) callback();
  };
}

void WorkerControl::raise(const std::stop_source& source) const {
  tenure_->services->callbacks.raise(source);
}

void WorkerControl::changed() {
  attention_ = stopped() || retiring_ || paused_ || insisted_;
  signal_.raise();
}

}  // namespace weir
