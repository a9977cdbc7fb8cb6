#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <weir/runtime.hpp>

namespace weir::testing {

class Runtime;

/// The moment at which a process dies.
struct CrashPoint {
  /// Counts a World's commits from 1.
  int commit = 1;
  /// Whether the store has that commit. The process never hears that it does.
  bool stored = true;
};

/// Such as "after commit 7".
std::string to_string(const CrashPoint& point);

/// What outlives a crash: a store in memory, and a virtual clock. It has one Runtime at a time. Copies share
/// it.
class World {
 public:
  World();

  Time now() const;
  /// How many commits the store has taken.
  int commits() const;

  /// Has whichever Runtime comes to that commit crash there, once.
  void crash_at(CrashPoint point) const;
  /// Whether that point has yet to be reached.
  bool awaits_crash() const;

  /// Calls `program` with a new Runtime, and again with another whenever that crashes, as a supervisor
  /// restarts a process. An Error that it throws after a crash is dropped. Handlers may outlast the call, so
  /// declare what they refer to outside it.
  void run(const std::function<void(Runtime&)>& program, const RuntimeOptions& options = {}) const;

 private:
  friend class Runtime;
  struct State;
  std::shared_ptr<State> state_;
};

/// A Runtime whose time stands still until `advance` or `wait` moves it. Those two and `settle` are for one
/// thread, which is not a handler's.
///
/// Time moves only while the Runtime is at rest: nothing is left to do, and each handler that has not
/// returned waits for the clock, a Future, a lock or a condition. One that computes, sleeps in real time or
/// waits for I/O holds the clock, however long that takes. If that is longer than the options' `deadline`,
/// the call throws TimedOut. After a crash, it throws ShutDown.
class Runtime : public weir::Runtime {
 public:
  /// The options' store, clock and lease are replaced.
  explicit Runtime(const RuntimeOptions& options = {});
  /// Goes on from where the world's last Runtime crashed or shut down, with no lease to wait out. Throws
  /// WrongState if that one is still going.
  explicit Runtime(const World& world, const RuntimeOptions& options = {});
  ~Runtime() override;

  const World& world() const { return world_; }
  Time now() const { return world_.now(); }

  /// Returns once all that can happen at this moment has happened.
  void settle();
  /// Lets time pass. Each timer fires at its own moment, and what it sets off happens before the next.
  void advance(Duration by);
  /// Lets time pass until the future is ready, and gives its result. Throws TimedOut after `limit`.
  template <class T>
  T wait(const Future<T>& future, Duration limit = std::chrono::years{1}) {
    if (!advance_until([&] { return future.ready(); }, limit)) give_up(limit);
    return future.get();
  }

  /// Nothing more reaches the store, the handlers are told to stop, and futures fail with ShutDown.
  void crash();
  bool crashed() const;

 private:
  struct Life;

  Runtime(const World& world, const std::shared_ptr<Life>& life);
  bool advance_until(const std::function<bool()>& done, Duration limit);
  [[noreturn]] static void give_up(Duration limit);

  World world_;
  std::shared_ptr<Life> life_;
};

/// Calls `scenario` with a new World for each point at which it could crash: before and after the first
/// commit, then the second, until it ends without coming to the point. The answer is the number of crashes,
/// and it throws WrongState if there was none.
///
/// A std::exception from it is thrown on, nested in an Error that names the point.
int crash_at_each_commit(const std::function<void(const World&, CrashPoint)>& scenario);

}  // namespace weir::testing
