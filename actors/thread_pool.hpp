#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>

#include <weir/detail/future_state.hpp>
#include <weir/time.hpp>

namespace weir {

/// Threads for code that may block. It runs about one job per core while jobs are quick, and more, up to a
/// limit, while they are not. Threads that stay idle end. Jobs must not throw. Copies share the threads, and
/// one that is stuck holds nothing up.
///
/// A job that waits on a Future makes room for another at once. If that would leave no thread to run others,
/// which may be what it waits for, the wait throws LimitExceeded.
class ThreadPool {
 public:
  using Job = std::move_only_function<void()>;

  /// A thread of a pool is called this, a dash and its id, which tells it from one that inherits its name.
  static constexpr const char* thread_name = "weir";

  /// While it lives, the jobs that its thread gives the pool wake no threads. They do so together at its end.
  class Cork {
   public:
    explicit Cork(const ThreadPool& pool);
    Cork(const Cork&) = delete;
    Cork& operator=(const Cork&) = delete;
    ~Cork();

   private:
    const ThreadPool& pool_;
  };

  explicit ThreadPool(std::size_t most_threads);

  /// The job waits its turn. It never runs on the caller's thread.
  void run(Job job) const;
  /// Raises the token in a job, as that runs users' stop callbacks.
  void raise(std::stop_source source) const;
  /// Like `run`, but leaves idle threads asleep. If it answers true, `wake` must be called soon; one call
  /// does for all the jobs before it.
  [[nodiscard]] bool queue(Job job) const;
  void wake() const;
  /// For a Promise whose continuations are to be such jobs.
  std::shared_ptr<detail::Executor> executor() const;
  /// Starts the job at once, or answers false. Throws if the system has no thread to give.
  [[nodiscard]] bool try_run(Job job) const;
  /// From now on a thread ends as soon as it is idle. Waits up to `limit` for all but the caller's to, and
  /// answers whether they have.
  bool stop(Duration limit) const;

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace weir
