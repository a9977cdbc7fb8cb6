#include <exception>

#include <fmt/core.h>

#include <weir/testing/runtime.hpp>

#include "actors/wiring.hpp"
#include "core/wait.hpp"
#include "testing/clocks.hpp"
#include "testing/lasting_store.hpp"
#include "testing/stillness.hpp"

namespace weir::testing {

std::string to_string(const CrashPoint& point) {
  return fmt::format("{} commit {}", point.stored ? "after" : "before", point.commit);
}

struct World::State {
  /// First, so that it watches the clock's thread.
  const Stillness stillness;
  const std::shared_ptr<VirtualClock> clock = std::make_shared<VirtualClock>();
  const std::shared_ptr<LastingStore> store = std::make_shared<LastingStore>(clock);
};

World::World() : state_{std::make_shared<State>()} {}

Time World::now() const { return state_->clock->now(); }
int World::commits() const { return state_->store->commits(); }
void World::crash_at(CrashPoint point) const { state_->store->crash_at(point); }
bool World::awaits_crash() const { return state_->store->awaits_crash(); }

void World::run(const std::function<void(Runtime&)>& program, const RuntimeOptions& options) const {
  for (bool crashed = true; crashed;) {
    Runtime runtime{*this, options};
    try {
      program(runtime);
      runtime.settle();
      runtime.shutdown();
    } catch (const Error&) {
      if (!runtime.crashed()) throw;
    }
    crashed = runtime.crashed();
  }
}

/// What one Runtime has to itself.
struct Runtime::Life {
  Life(const World::State& world, RuntimeOptions given)
      : connection{world.store->connect()}, options{std::move(given)} {
    options.store = ":memory:";
    options.clock = world.clock;
    options.lease = endless_lease;
    // A process that has died has no more to say.
    options.log = [log = options.log ? options.log : standard_error_log(), connection = connection](
                      LogLevel level, std::string_view line) {
      if (!connection->is_cut()) log(level, line);
    };
  }

  weir::detail::Wiring wiring() const {
    return {.wrap_backend = [connection = connection](const auto& /*fresh*/) { return connection; },
            .real_clock = real_clock};
  }

  const std::shared_ptr<LastingStore::Connection> connection;
  const std::shared_ptr<HurriedClock> real_clock = std::make_shared<HurriedClock>();
  RuntimeOptions options;
};

Runtime::Runtime(const RuntimeOptions& options) : Runtime{World{}, options} {}

Runtime::Runtime(const World& world, const RuntimeOptions& options)
    : Runtime{world, std::make_shared<Life>(*world.state_, options)} {}

Runtime::Runtime(const World& world, const std::shared_ptr<Life>& life)
    : weir::Runtime{life->options, life->wiring()}, world_{world}, life_{life} {
  life_->connection->on_crash([this] { request_shutdown(); });
}

Runtime::~Runtime() {
  shutdown();
  life_->connection->cut();
  life_->connection->on_crash(nullptr);
}

void Runtime::settle() {
  const auto deadline = steady_deadline(life_->options.deadline);
  const Stillness& stillness = world_.state_->stillness;
  stillness.await(deadline);
  // What polls in real time has one look at each change.
  for (int seen = -1;
       std::exchange(seen, world_.commits()) != world_.commits() && life_->real_clock->hurry();)
    stillness.await(deadline);
  if (!crashed()) return;
  // The handlers end before the caller's variables do.
  shutdown();
  throw ShutDown{"the runtime has crashed"};
}

void Runtime::advance(Duration by) {
  if (!(by >= Duration::zero()) || later(now(), by) == never)
    throw InvalidArgument{"the time to advance by must be finite, and not negative"};
  advance_until([] { return false; }, by);
}

bool Runtime::advance_until(const std::function<bool()>& done, Duration limit) {
  VirtualClock& clock = *world_.state_->clock;
  const Time end = later(now(), limit);
  for (int commits = -1;; clock.jump_towards(end)) {
    settle();
    if (done()) return true;
    if (now() >= end) return false;
    if (std::exchange(commits, world_.commits()) != world_.commits()) clock.note_that_something_happened();
  }
}

void Runtime::give_up(Duration limit) {
  throw TimedOut{fmt::format("the result had not come after {:g} s of virtual time", limit.count())};
}

void Runtime::crash() {
  life_->connection->cut();
  shutdown();
}

bool Runtime::crashed() const { return life_->connection->is_cut(); }

int crash_at_each_commit(const std::function<void(const World&, CrashPoint)>& scenario) {
  // How many commits there are varies with how they merge, so one run that falls short proves little.
  constexpr int tries = 3;
  int crashes = 0;
  for (int misses = 0; misses < tries;) {
    const CrashPoint point{.commit = 1 + crashes / 2, .stored = crashes % 2 == 1};
    const World world;
    world.crash_at(point);
    try {
      scenario(world, point);
    } catch (const std::exception& error) {
      const std::string crash = world.awaits_crash() ? "no crash" : "a crash " + to_string(point);
      std::throw_with_nested(Error{fmt::format("with {}: {}", crash, error.what())});
    }
    misses = world.awaits_crash() ? misses + 1 : 0;
    if (misses == 0) ++crashes;
  }
  if (crashes == 0) throw WrongState{"the scenario made no commit in the World that it was given"};
  return crashes;
}

}  // namespace weir::testing
