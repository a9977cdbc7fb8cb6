#include "actors/thread_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <weir/error.hpp>

#include "core/wait.hpp"

namespace weir {

class ThreadPool::Shared final : public detail::WaitObserver,
                                 public detail::Executor,
                                 public std::enable_shared_from_this<Shared> {
 public:
  explicit Shared(std::size_t most) : most_threads_{most} {}

  /// The pool that the calling thread has corked, if any.
  static Shared*& corked() {
    thread_local Shared* pool = nullptr;
    return pool;
  }

  void run(Job job) {
    if (corked() == this) return static_cast<void>(queue(std::move(job)));
    // The job may end, and take this pool's owner with it, before the call returns.
    const auto alive = shared_from_this();
    std::unique_lock lock{mutex_};
    jobs_.push_back(std::move(job));
    dispatch(lock);
  }

  bool queue(Job job) {
    const std::lock_guard lock{mutex_};
    // Here, so that it is the caller who hears if the system has no thread to give.
    if (idle_ + busy_ == 0) start_thread();
    jobs_.push_back(std::move(job));
    return !std::exchange(wake_promised_, true);
  }

  void wake() {
    std::unique_lock lock{mutex_};
    wake_promised_ = false;
    dispatch(lock);
  }

  void execute(std::unique_ptr<detail::Continuation> continuation) override {
    run([continuation = std::move(continuation)] { continuation->run(); });
  }

  bool try_run(Job job) {
    std::unique_lock lock{mutex_};
    if (busy_ + jobs_.size() >= most_threads_) return false;
    allowed_ = most_threads_;
    if (idle_ == called_) start_thread();
    jobs_.push_back(std::move(job));
    dispatch(lock);
    return true;
  }

  bool stop(Duration limit) {
    std::unique_lock lock{mutex_};
    stopped_ = true;
    call_.notify_all();
    backlog_.notify_all();
    const std::size_t own = current() == this ? 1 : 0;
    return thread_ended_.wait_until(lock, steady_deadline(limit),
                                    [&] { return idle_ + busy_ <= own && !monitored_; });
  }

  void wait_begins() override {
    std::unique_lock lock{mutex_};
    if (waiting_ + 1 < most_threads_) {
      ++waiting_;
      allowed_ = std::min(most_threads_, std::max(allowed_, waiting_ + cores_));
      return dispatch(lock);
    }
    throw LimitExceeded{fmt::format(
        "a wait on a Future would block the last thread, at the threads limit of {}", most_threads_)};
  }

  void wait_ends() override {
    const std::lock_guard lock{mutex_};
    --waiting_;
  }

 private:
  static constexpr std::chrono::seconds idle_lifetime{10};
  /// A job that runs through a whole tick is taken to be blocked.
  static constexpr std::chrono::milliseconds tick{2};

  /// Calls threads for the jobs that may start, and has the rest watched. It releases the lock.
  void dispatch(std::unique_lock<std::mutex>& lock) {
    std::size_t calls = 0;
    try {
      for (; called_ < jobs_.size() && busy_ + called_ < allowed_; ++called_, ++calls) {
        if (idle_ == called_) start_thread();
      }
      if (called_ < jobs_.size() && !std::exchange(ticking_, true)) watch_backlog();
    } catch (const std::system_error&) {
      if (idle_ + busy_ == 0) throw;
    }
    lock.unlock();
    for (; calls > 0; --calls) call_.notify_one();
  }

  void start_thread() {
    std::thread{[self = shared_from_this()] { self->work(); }}.detach();
    ++idle_;
  }

  static void take_name() {
    ::pthread_setname_np(::pthread_self(), fmt::format("{}-{}", thread_name, ::gettid()).c_str());
  }

  void work() {
    current() = this;
    take_name();
    std::unique_lock lock{mutex_};
    while (call_.wait_for(lock, idle_lifetime, [this] { return called_ > 0 || stopped_; }) && called_ > 0) {
      --called_;
      --idle_;
      for (++busy_; !jobs_.empty() && busy_ <= allowed_;) run_one(lock);
      --busy_;
      ++idle_;
      // Fewer may be allowed than when this thread was called, and what it leaves must be watched.
      if (called_ >= jobs_.size()) continue;
      dispatch(lock);
      lock.lock();
    }
    --idle_;
    thread_ended_.notify_all();
  }

  void run_one(std::unique_lock<std::mutex>& lock) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    const std::uint64_t began_in = ticks_;
    ++begun_this_tick_;
    lock.unlock();
    job();
    job = nullptr;
    lock.lock();
    if (began_in == ticks_) --begun_this_tick_;
  }

  void watch_backlog() {
    if (monitored_) return backlog_.notify_one();
    ticking_ = false;
    std::thread{[self = shared_from_this()] { self->monitor(); }}.detach();
    monitored_ = ticking_ = true;
  }

  /// While jobs wait: doubles the threads if most are blocked, and otherwise lets them fall back.
  void monitor() {
    take_name();
    std::unique_lock lock{mutex_};
    while (backlog_.wait_for(lock, idle_lifetime, [this] { return ticking_ || stopped_; }) && ticking_) {
      ++ticks_;
      begun_this_tick_ = 0;
      lock.unlock();
      std::this_thread::sleep_for(tick);
      lock.lock();
      const std::size_t blocked = busy_ - std::min(busy_, begun_this_tick_);
      const std::size_t wanted =
          2 * blocked > busy_ ? busy_ + blocked : std::max(blocked + cores_, allowed_ * 3 / 4);
      allowed_ = std::clamp(wanted, std::min(cores_, most_threads_), most_threads_);
      dispatch(lock);
      lock.lock();
      ticking_ = called_ < jobs_.size();
    }
    monitored_ = false;
    thread_ended_.notify_all();
  }

  const std::size_t most_threads_;
  const std::size_t cores_ = std::max(std::thread::hardware_concurrency(), 2U);
  std::mutex mutex_;
  std::condition_variable call_;
  std::condition_variable backlog_;
  std::condition_variable thread_ended_;
  std::deque<Job> jobs_;
  /// How many jobs may run at once.
  std::size_t allowed_ = std::min(cores_, most_threads_);
  std::size_t busy_ = 0;
  std::size_t idle_ = 0;
  /// Idle threads that have been called to a job.
  std::size_t called_ = 0;
  /// Busy threads that wait on a Future.
  std::size_t waiting_ = 0;
  std::uint64_t ticks_ = 0;
  std::size_t begun_this_tick_ = 0;
  bool wake_promised_ = false;
  bool monitored_ = false;
  bool ticking_ = false;
  bool stopped_ = false;
};

ThreadPool::Cork::Cork(const ThreadPool& pool) : pool_{pool} { Shared::corked() = pool.shared_.get(); }

ThreadPool::Cork::~Cork() {
  Shared::corked() = nullptr;
  pool_.wake();
}

ThreadPool::ThreadPool(std::size_t most_threads) : shared_{std::make_shared<Shared>(most_threads)} {}

void ThreadPool::run(Job job) const { shared_->run(std::move(job)); }

void ThreadPool::raise(std::stop_source source) const {
  run([source = std::move(source)] mutable { source.request_stop(); });
}

bool ThreadPool::queue(Job job) const { return shared_->queue(std::move(job)); }

void ThreadPool::wake() const { shared_->wake(); }

std::shared_ptr<detail::Executor> ThreadPool::executor() const { return shared_; }

bool ThreadPool::try_run(Job job) const { return shared_->try_run(std::move(job)); }

bool ThreadPool::stop(Duration limit) const { return shared_->stop(limit); }

}  // namespace weir
