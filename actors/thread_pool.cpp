#include "actors/thread_pool.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include <pthread.h>

#include "core/wait.hpp"

namespace weir {
namespace {

constexpr std::chrono::seconds idle_lifetime{10};

/// The pool that the current thread belongs to.
thread_local const void* own_pool = nullptr;

}  // namespace

struct ThreadPool::Shared : std::enable_shared_from_this<Shared> {
  explicit Shared(std::size_t most) : most_threads{most} {}

  /// Sees to it that one more job would find a free thread, unless the limit forbids.
  bool make_room() {
    if (threads - busy > jobs.size()) return true;
    if (threads == most_threads) return false;
    std::thread{[self = shared_from_this()] { self->work(); }}.detach();
    ++threads;
    return true;
  }

  void add(Job job, std::unique_lock<std::mutex>& lock) {
    jobs.push_back(std::move(job));
    lock.unlock();
    job_added.notify_one();
  }

  void work() {
    own_pool = this;
    ::pthread_setname_np(::pthread_self(), "weir");
    std::unique_lock lock{mutex};
    for (;;) {
      job_added.wait_for(lock, idle_lifetime, [this] { return stopped || !jobs.empty(); });
      if (jobs.empty()) break;
      Job job = std::move(jobs.front());
      jobs.pop_front();
      ++busy;
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
      --busy;
    }
    --threads;
    thread_ended.notify_all();
  }

  const std::size_t most_threads;
  std::mutex mutex;
  std::condition_variable job_added;
  std::condition_variable thread_ended;
  std::deque<Job> jobs;
  std::size_t threads = 0;
  std::size_t busy = 0;
  bool stopped = false;
};

ThreadPool::ThreadPool(std::size_t most_threads) : shared_{std::make_shared<Shared>(most_threads)} {}

void ThreadPool::run(Job job) const {
  // The job may end, and take this pool's owner with it, before this call returns.
  const auto shared = shared_;
  std::unique_lock lock{shared->mutex};
  try {
    shared->make_room();
  } catch (const std::system_error&) {
    if (shared->threads == 0) throw;
  }
  shared->add(std::move(job), lock);
}

bool ThreadPool::try_run(Job job) const {
  std::unique_lock lock{shared_->mutex};
  if (!shared_->make_room()) return false;
  shared_->add(std::move(job), lock);
  return true;
}

void ThreadPool::stop(Duration limit) const {
  std::unique_lock lock{shared_->mutex};
  shared_->stopped = true;
  shared_->job_added.notify_all();
  const std::size_t own = own_pool == shared_.get() ? 1 : 0;
  shared_->thread_ended.wait_until(lock, steady_deadline(limit), [&] { return shared_->threads <= own; });
}

}  // namespace weir
