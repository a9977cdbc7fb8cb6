#pragma once

// What the tests that run a Runtime in their own process share.

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <numeric>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <weir/weir.hpp>

#include "test/support/eventually.hpp"
#include "test/support/temp_dir.hpp"

namespace weir {

inline std::ostream& operator<<(std::ostream& out, State state) { return out << to_string(state); }

}  // namespace weir

BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::FailureKind)
BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::StopReason)

namespace weir::test {

using namespace std::chrono_literals;

/// Values that handlers add from their threads.
template <class T>
class Collected {
 public:
  void add(T value) {
    const std::lock_guard lock{mutex_};
    values_.push_back(std::move(value));
  }
  std::vector<T> all() const {
    const std::lock_guard lock{mutex_};
    return values_;
  }
  std::vector<T> sorted() const {
    std::vector<T> values = all();
    std::ranges::sort(values);
    return values;
  }
  std::size_t size() const { return all().size(); }
  auto adder() {
    return [this](const T& value) { add(value); };
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> values_;
};

/// Holds handlers up until the test opens it.
class Gate {
 public:
  void open() {
    const std::lock_guard lock{mutex_};
    open_ = true;
    changed_.notify_all();
  }
  /// False if the token is raised first.
  bool hold(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    ++arrived_;
    return changed_.wait_for(lock, stop, 60s, [this] { return open_; });
  }
  void pass(const std::stop_token& stop = {}) {
    if (!hold(stop)) throw Stopped{};
  }
  [[nodiscard]] bool reached(int times = 1) const {
    return eventually([&] { return arrived_ >= times; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool open_ = false;
  std::atomic<int> arrived_ = 0;
};

/// [first, end)
inline std::vector<int> numbers(int first, int end) {
  std::vector<int> values(static_cast<std::size_t>(end - first));
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline bool contains(std::string_view text, std::string_view part) { return text.contains(part); }

/// Runtimes on a virtual clock that share one store.
struct SharedStore {
  /// The lease is long, so that moving the clock does not end it.
  RuntimeOptions options() {
    return {.store = dir / "weir.db",
            .lease = std::chrono::years{5},
            .log = [this](LogLevel /*level*/, std::string_view line) { log.add(std::string{line}); },
            .clock = clock};
  }

  /// Waits for something to begin a wait of exactly `delay`, and then lets that pass.
  void skip(Duration delay) const {
    BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(delay); }));
    clock->advance(delay);
  }

  /// Until `beats` rises by one. One skip may not do, as an event that is on its way puts the heartbeat off.
  void skip_to_heartbeat(Duration interval) const {
    const int before = beats;
    BOOST_REQUIRE(eventually([&] {
      if (clock->has_timer_in(interval) && beats == before) clock->advance(interval);
      return beats > before;
    }));
  }

  /// The heartbeats that the test's controller has had.
  std::atomic<int> beats = 0;
  TempDir dir;
  Collected<std::string> log;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
};

}  // namespace weir::test
