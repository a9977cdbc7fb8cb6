#pragma once

// How workers' threads wait for one another.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace weir {

/// Guards a few instructions, where a mutex would cost more than they do.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

/// Whether this system has the barrier below.
bool has_process_barrier();
/// Makes every thread of the process pass a memory barrier, so that they need none of their own.
void process_barrier();

/// Tells a worker's threads to look again at whatever they wait for.
class Signal {
 public:
  void raise();
  /// Read this before checking a condition, and give it to `wait`, so that no raise is missed between.
  std::uint64_t raised() const { return raised_; }
  /// False if `limit` passed first.
  bool wait(std::uint64_t seen, std::chrono::milliseconds limit);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> raised_ = 0;
};

/// The workers that wait for one thing. Waking one takes it off the list.
class WaitList {
 public:
  WaitList() : occupied_{own_flag_} {}
  /// Keeps `occupied` true while the list is not empty.
  explicit WaitList(std::atomic<bool>& occupied) : occupied_{occupied} {}

  void wake_one();
  void wake_all();

  /// Blocks until `done()`, which is looked at whenever this list or anything else raises `signal`.
  ///
  /// Those who wake a list read its flag without a fence, which would cost more than the rest of an item's
  /// journey, so one can miss a waiter that joins in the same instant. A short first sleep covers that.
  template <class Done>
  void wait(Signal& signal, Done done) {
    using namespace std::chrono_literals;
    const auto leave = [this](Signal* waiter) { remove(*waiter); };
    const std::unique_ptr<Signal, decltype(leave)> on_the_list{&signal, leave};
    for (bool settled = false;;) {
      const std::uint64_t seen = signal.raised();
      const bool joined = add(signal);
      if (done()) return;
      settled = !signal.wait(seen, settled && !joined ? 60s : 1ms);
    }
  }

 private:
  /// False if it was on the list already.
  bool add(Signal& signal);
  void remove(Signal& signal);

  std::mutex mutex_;
  std::vector<Signal*> waiting_;
  std::atomic<bool> own_flag_ = false;
  std::atomic<bool>& occupied_;
};

/// Gives up the processor a few times before a sleep. While items flow that is far cheaper than being
/// woken, but it wastes time when they trickle, and loses a whole time slice when the machine is busy.
/// So each time that it does not pay, it is left out for twice as many waits.
class Yielder {
 public:
  template <class Done>
  bool yield_until(Done done) {
    if (skip_ > 0) {
      --skip_;
      return false;
    }
    const auto deadline = std::chrono::steady_clock::now() + budget;
    bool in_time = true;
    bool finished = false;
    while (in_time && !finished) {
      std::this_thread::yield();
      finished = done();
      in_time = std::chrono::steady_clock::now() < deadline;
    }
    penalty_ = in_time ? penalty_ - (penalty_ + 15) / 16 : std::min(2 * penalty_ + 1, most_skipped);
    if (!in_time) skip_ = penalty_;
    return finished;
  }

 private:
  static constexpr std::chrono::microseconds budget{100};
  static constexpr int most_skipped = 1023;

  int skip_ = 0;
  int penalty_ = 0;
};

}  // namespace weir
