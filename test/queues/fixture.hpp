#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "test/support/redis_server.hpp"
#include "test/support/runtimes.hpp"

namespace weir {

inline std::ostream& operator<<(std::ostream& out, MessageState state) { return out << to_string(state); }

}  // namespace weir

namespace weir::test {

using Ints = std::vector<int>;
using Texts = std::vector<std::string>;

inline const Queue<int> jobs{"jobs"};
inline const Queue<std::string> texts{"texts"};

template <class T>
T got(const Future<T>& future) {
  return future.get(30s);
}

/// The message of the `Exception` that the future fails with.
template <class Exception, class T>
std::string refusal(const Future<T>& future) {
  try {
    got(future);
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline const Retry after_a_day{.delay = 24h, .max_delay = 24h};
inline Retry at_once(int attempts) { return {.attempts = attempts, .delay = 0s}; }

/// A store, which is SQLite on a virtual clock or Redis on the real one, and what handlers saw. Tests wait
/// for short times, and assert of them only that nothing happens too early.
class Site {
 public:
  /// SQLite without a URL.
  explicit Site(const std::optional<std::string>& redis = {});
  /// A URL of its own, on a server that the tests of a process share.
  static std::string shared_redis();

  RuntimeOptions options();
  Runtime& runtime() { return *runtime_; }
  /// Another process, as far as the store can tell.
  Runtime& other();
  QueueHandle queue() { return runtime_->queue(jobs.name()); }

  /// On the store's clock.
  Time now() const;
  /// Moves a virtual clock. The real one gets there while the test waits for the effect.
  void advance(Duration by) const;
  /// Whether the condition comes to hold while time goes by.
  [[nodiscard]] bool in_time(const std::function<bool()>& condition) const;

  std::string put(int payload, const EnqueueOptions& options = {}) {
    return got(runtime_->enqueue(jobs, payload, options)).id;
  }
  void put_all(int count, const EnqueueOptions& options = {});
  QueueStats stats() { return got(queue().stats()); }
  MessageInfo peek(const std::string& id) { return got(queue().peek(id)); }
  /// Whether one of the statistics comes to have this value.
  [[nodiscard]] bool reaches(std::uint64_t QueueStats::* figure, std::uint64_t value);
  [[nodiscard]] bool sees(std::size_t count) const;

  /// Cuts the lease of a message from `hold` down to `left`, and says whether it then comes to be reclaimed.
  [[nodiscard]] bool comes_to_expire(const MessageContext& context, Duration left = 1ms);
  /// Takes the next message as a consumer would that then dies, and gives its id.
  std::string take_and_die(Duration visibility);
  /// Ends the lease of a message in flight behind its consumer's back, and deletes the message.
  void lose_lease(const std::string& id);

  /// A consumer that adds each payload to `seen`.
  Consumer collect(const ConsumerOptions& options = {});
  /// One that leaves each message unsettled, and keeps its context.
  Consumer hold(const ConsumerOptions& options = {});
  /// Waits for the context of that delivery, counted from 0.
  MessageContext held(std::size_t index) const;
  /// Whether a message that is enqueued now, last of all, is the next that `collect` sees. It leaves `seen`
  /// with -1 added.
  [[nodiscard]] bool nothing_else_comes();

  Collected<int> seen;
  Collected<Time> times;
  Collected<std::string> log;
  Gate gate;

 private:
  Collected<MessageContext> contexts_;
  TempDir dir_;
  std::string url_;
  std::shared_ptr<ManualClock> clock_;
  struct Stop {
    void operator()(Runtime* runtime) const;
  };
  std::unique_ptr<Runtime, Stop> runtime_;
  std::unique_ptr<Runtime, Stop> other_;
};

}  // namespace weir::test

/// Begins a test, which gets a `Site& site` and runs on each store.
#define ON_EACH_STORE(name)                                  \
  void name(weir::test::Site& site);                         \
  BOOST_AUTO_TEST_CASE(name##_on_sqlite) {                   \
    weir::test::Site site;                                   \
    name(site);                                              \
  }                                                          \
  BOOST_AUTO_TEST_CASE(name##_on_redis) {                    \
    weir::test::Site site{weir::test::Site::shared_redis()}; \
    name(site);                                              \
  }                                                          \
  void name(weir::test::Site& site)
