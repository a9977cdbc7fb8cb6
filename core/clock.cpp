#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include <weir/clock.hpp>

#include "core/wait.hpp"

namespace weir {
namespace {

Time time_of_day() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

Time::duration uptime() {
  return std::chrono::floor<Time::duration>(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace

/// Timers in order of due time, and the thread that calls them. Time is real unless it is frozen.
class detail::TimerQueue : public std::enable_shared_from_this<TimerQueue> {
 public:
  using Key = std::pair<Time, std::uint64_t>;

  explicit TimerQueue(std::optional<Time> frozen_at) : manual_{frozen_at.has_value()} {
    if (manual_) frozen_at_ = *frozen_at;
  }

  void start() {
    thread_ = std::thread{[self = shared_from_this()] { self->run(); }};
  }

  void stop() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    changed_.notify_all();
    // A callback may have held the last reference to the clock.
    if (thread_.get_id() == std::this_thread::get_id()) {
      thread_.detach();
    } else {
      thread_.join();
    }
  }

  Time now() const { return manual_ ? frozen_at_.load() : boot_ + uptime(); }

  Timer add(Time due, std::function<void()> callback) {
    Timer timer;
    if (due == never) return timer;
    timer.queue_ = weak_from_this();
    const std::lock_guard lock{mutex_};
    timer.key_ = {due, ++added_};
    timers_.emplace(timer.key_, std::move(callback));
    if (due < wake_at_) changed_.notify_all();
    return timer;
  }

  void cancel(const Key& key) {
    // Declared first, so that what the callback holds is destroyed outside the lock.
    decltype(timers_)::node_type cancelled;
    const std::lock_guard lock{mutex_};
    cancelled = timers_.extract(key);
  }

  void advance(Duration by) {
    std::unique_lock lock{mutex_};
    frozen_at_ = later(frozen_at_, by);
    changed_.notify_all();
    changed_.wait(lock, [this] { return !calling_ && first_due() > now(); });
  }

  bool has_timer_at(Time due) const {
    const std::lock_guard lock{mutex_};
    const auto found = timers_.lower_bound({due, 0});
    return found != timers_.end() && found->first.first == due;
  }

 private:
  Time first_due() const { return timers_.empty() ? never : timers_.begin()->first.first; }

  void run() {
    std::unique_lock lock{mutex_};
    while (!stopping_) {
      wake_at_ = first_due();
      if (wake_at_ <= now()) {
        call_first(lock);
      } else if (manual_) {
        changed_.notify_all();
        changed_.wait(lock);
      } else {
        changed_.wait_until(lock, steady_deadline(wake_at_ - now()));
      }
    }
  }

  void call_first(std::unique_lock<std::mutex>& lock) {
    auto timer = timers_.extract(timers_.begin());
    calling_ = true;
    lock.unlock();
    timer.mapped()();
    timer = {};
    lock.lock();
    calling_ = false;
  }

  const bool manual_;
  const Time boot_ = time_of_day() - uptime();
  std::atomic<Time> frozen_at_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Key, std::function<void()>> timers_;
  std::uint64_t added_ = 0;
  Time wake_at_ = never;
  bool calling_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

Timer& Timer::operator=(Timer&& other) noexcept {
  Timer replaced{std::move(other)};
  std::swap(queue_, replaced.queue_);
  std::swap(key_, replaced.key_);
  return *this;
}

Timer::~Timer() {
  if (const auto queue = queue_.lock()) queue->cancel(key_);
}

namespace {

class SystemClock final : public Clock {
 public:
  SystemClock() { timers_->start(); }
  ~SystemClock() override { timers_->stop(); }

  Time now() const override { return timers_->now(); }
  Time wall() const override { return time_of_day(); }
  Timer at(Time due, std::function<void()> callback) override {
    return timers_->add(due, std::move(callback));
  }

 private:
  std::shared_ptr<detail::TimerQueue> timers_ = std::make_shared<detail::TimerQueue>(std::nullopt);
};

}  // namespace

std::shared_ptr<Clock> make_system_clock() { return std::make_shared<SystemClock>(); }

// A whole second, so that times survive a store that keeps milliseconds.
ManualClock::ManualClock()
    : timers_{std::make_shared<detail::TimerQueue>(std::chrono::floor<std::chrono::seconds>(time_of_day()))} {
  timers_->start();
}

ManualClock::~ManualClock() { timers_->stop(); }

Time ManualClock::now() const { return timers_->now(); }

Timer ManualClock::at(Time due, std::function<void()> callback) {
  return timers_->add(due, std::move(callback));
}

void ManualClock::advance(Duration by) { timers_->advance(by); }

bool ManualClock::has_timer_in(Duration delay) const { return timers_->has_timer_at(later(now(), delay)); }

}  // namespace weir
