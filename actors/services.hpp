#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include <weir/client.hpp>
#include <weir/limits.hpp>

#include "actors/thread_pool.hpp"
#include "actors/wiring.hpp"
#include "persistence/store.hpp"

namespace weir {

namespace flow {
class FrontDesks;
class Newsroom;
}  // namespace flow
namespace queue {
class Enqueuers;
}

namespace processor {
class Appender;
}

/// What a Client, and all the work of a Runtime, stand on.
struct Services {
  Services(ClientOptions options, const detail::Wiring& wiring);

  /// Fails what is pending, and waits up to `limit` for users' callbacks. It is idempotent.
  void close(Duration limit);

  /// The same result, for a user: its continuations run on `callbacks`.
  template <class T>
  Future<T> hand_over(const Future<T>& inner) const {
    const Promise<T> outer{callbacks.executor()};
    outer.follow(inner);
    return outer.future();
  }

  /// Calls' deadlines are in real time, whatever `clock` is.
  const std::shared_ptr<Clock> real_clock;
  const std::shared_ptr<Clock> clock;
  const LogSink log;
  const Duration deadline;
  const std::shared_ptr<store::Store> store;
  const std::shared_ptr<flow::Newsroom> news;
  const std::shared_ptr<flow::FrontDesks> desks;
  const std::shared_ptr<queue::Enqueuers> enqueuers;
  const std::shared_ptr<processor::Appender> appender;
  /// Runs users' code other than workers: controllers, listeners, continuations and stop callbacks.
  const ThreadPool callbacks{limits::callback_threads};
  std::stop_source closing;
  /// Set from the start of a Runtime's drain or shutdown.
  std::atomic<bool> retiring = false;
};

}  // namespace weir
