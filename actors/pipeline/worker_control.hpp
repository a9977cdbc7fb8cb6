#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include "actors/pipeline/tenure.hpp"
#include "actors/pipeline/waiting.hpp"

namespace weir {

/// How long a terminated worker is waited for, so that one that obeys its token has ended with its run.
inline constexpr Duration termination_grace = std::chrono::seconds{1};

/// What is asked of one worker from outside: to stop, to pause, or to end a call that has timed out. Requests
/// come from any thread. Tokens are raised on the callback threads, as that runs users' stop callbacks.
class WorkerControl {
 public:
  /// `attention` is kept set while the worker must not bypass these checks. `on_abandoned` must be safe to
  /// call for as long as `owner` lives.
  WorkerControl(std::shared_ptr<const Tenure> tenure, Duration stop_timeout, std::atomic<bool>& attention,
                std::function<void()> on_abandoned);
  void set_owner(std::weak_ptr<void> owner) { owner_ = std::move(owner); }

  /// The worker is abandoned after the stop timeout, or `grace` if that is shorter. The first reason stays.
  void stop(StopReason reason, Duration grace);
  /// Asks it to end after its current item. One that has no input learns that through its token.
  void retire(bool raise_token);
  void set_paused(bool paused);
  /// Keeps `attention` set from now on.
  void insist();
  void abandon();
  /// The worker has returned, so nothing more is due.
  void end();

  /// Gives the current call a token of its own, which is also raised after `timeout`.
  void begin_call(Duration timeout);
  /// Whether the call timed out.
  bool end_call();

  StopReason stop_reason() const { return reason_; }
  bool stopped() const { return reason_ != StopReason::none; }
  bool retiring() const { return retiring_; }
  bool paused() const { return paused_; }
  bool abandoned() const { return abandoned_; }

  // What the handler sees. Once it could know of a stop, a normal return no longer shows that it finished.
  std::stop_token handler_token();
  StopReason handler_reason();
  void tell_handler() { handler_knows_ = true; }
  bool may_have_quit_early() const { return stopped() && handler_knows_; }
  std::stop_token abandon_token() const { return abandon_.get_token(); }

  Signal& signal() { return signal_; }

  /// Waits on a list until `done()` or `due`.
  template <class Done>
  void wait_until(Time due, WaitList& list, Done done) {
    const Timer timer = tenure_->clock.at(due, guarded([this] { signal_.raise(); }));
    list.wait(signal_, [&] { return done() || (due != never && tenure_->clock.now() >= due); });
  }

  /// Throws Stopped as soon as the handler is to stop.
  void sleep_for(Duration duration);

 private:
  /// A callback that does nothing once the worker is gone.
  std::function<void()> guarded(std::function<void()> callback) const;
  void abandon_after(Duration delay);
  void time_out(std::uint64_t call);
  void raise(const std::stop_source& source) const;
  void changed();

  const std::shared_ptr<const Tenure> tenure_;
  const Duration stop_timeout_;
  std::atomic<bool>& attention_;
  const std::function<void()> on_abandoned_;
  std::weak_ptr<void> owner_;
  Signal signal_;

  std::atomic<StopReason> reason_ = StopReason::none;
  std::atomic<bool> retiring_ = false;
  std::atomic<bool> scaled_down_ = false;
  std::atomic<bool> paused_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> timed_out_ = false;
  std::atomic<bool> handler_knows_ = false;

  std::mutex mutex_;
  bool insisted_ = false;
  bool ended_ = false;
  std::stop_source stop_;
  std::stop_source abandon_;
  Time abandon_due_ = never;
  Timer abandon_timer_;
  std::optional<std::stop_source> call_stop_;
  std::uint64_t calls_ = 0;
  Timer call_timer_;
};

}  // namespace weir
