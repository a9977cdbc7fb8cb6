#pragma once

// The threads of a simulation are real, but only one runs at a time, and the seed says which. Time is
// virtual: it jumps when every thread waits. libc.cpp brings the C library's calls here.

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

namespace weir::sim {

using Nanos = std::chrono::nanoseconds;

struct Thread;

/// Threads that share clocks, and are frozen or killed together.
struct Process {
  enum class State { running, frozen, dead };

  std::string name;
  int id = 0;
  /// How far its time of day is ahead, and how fast its clocks go.
  Nanos skew = {};
  double rate = 1;
  /// The longest that one of its threads is now and then kept off the processor.
  Nanos longest_stall = {};

  /// Only a running process's threads are picked. A frozen one is woken by `thaw`.
  State state = State::running;
  std::vector<Thread*> held = {};

  Nanos uptime() const;
  /// Since 1970.
  Nanos time_of_day() const;
};

/// Makes the calling thread the first of a simulation, which lasts as long as the program.
void begin_simulation(std::uint64_t seed);
/// Whether the calling thread is part of it.
bool simulated();

/// True time, since the beginning.
Nanos now();
int cores();

std::mt19937_64& random_bits();
bool chance(double probability);
/// Both ends are included.
int pick(int least, int most);
/// Each order of magnitude is as likely as any other.
Nanos about(Nanos least, Nanos most);

Process& this_process();
/// Starts a process, whose first thread calls `main`.
Process& spawn(std::string name, std::function<void()> main);
void thaw(Process& process);

// What libc.cpp is made of.

/// Names something to wait for, such as a mutex by its address.
using Key = std::intptr_t;
inline Key key_of(const volatile void* object) { return reinterpret_cast<Key>(object); }

inline constexpr Nanos no_limit = Nanos::max();

/// Waits for either key to be woken. False if `limit`, on the process's clock, passed first.
bool wait(std::array<Key, 2> keys, Nanos limit = no_limit);
/// Gives how many it woke.
int wake(Key key, int most = std::numeric_limits<int>::max());

/// Perhaps lets another thread go first.
void offer_turn();
/// Counts the locks that the thread holds. It offers no turn meanwhile, so it is not killed holding one that
/// simulated processes share.
void count_locks(int change);

/// Makes a thread of the calling process, for a real one to become. Waiting for its key joins it.
Thread* admit_thread();
/// Waits for the thread's first turn.
void become(Thread* thread);
void end_thread();
bool has_ended(const Thread& thread);

}  // namespace weir::sim
