#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <weir/time.hpp>

namespace weir {

/// Threads for code that may block. A job gets an idle thread or, up to a limit, a new one; threads that
/// stay idle end. Jobs must not throw. Copies share the threads, and one that is stuck holds nothing up.
class ThreadPool {
 public:
  using Job = std::function<void()>;

  explicit ThreadPool(std::size_t most_threads);

  /// At the limit, the job waits its turn. It never runs on the caller's thread.
  void run(Job job) const;
  /// Starts the job at once, or answers false. Throws if the system has no thread to give.
  [[nodiscard]] bool try_run(Job job) const;
  /// From now on a thread ends as soon as it is idle. Waits up to `limit` for all but the caller's to.
  void stop(Duration limit) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace weir
