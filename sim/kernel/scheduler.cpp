#include "sim/kernel/scheduler.hpp"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>
#include <thread>
#include <utility>

#include <semaphore.h>

#include "sim/kernel/native.hpp"

namespace weir::sim {

using namespace std::chrono_literals;

struct Thread {
  Process* process = nullptr;
  sem_t turn = {};
  int locks = 0;
  bool timed_out = false;
  bool ended = false;
  /// Its entries in the scheduler's lists, while it waits.
  std::vector<std::multimap<Key, Thread*>::iterator> waits = {};
  std::optional<std::multimap<Nanos, Thread*>::iterator> alarm = {};
};

namespace {

constexpr std::chrono::sys_days first_day = std::chrono::year{2030} / 1 / 1;
/// Each turn takes this long, so that time passes even if the threads never all wait.
constexpr Nanos turn_length = 2us;

const auto await_turn = WEIR_NATIVE(sem_wait);
const auto give_turn = WEIR_NATIVE(sem_post);

thread_local Thread* self = nullptr;

struct Scheduler {
  std::mt19937_64 random;
  int cores = 0;
  /// How often a thread that could go on lets another go first.
  double courtesy = 0;
  Nanos now = {};
  std::deque<Process> processes = {};
  std::deque<Thread> threads = {};
  std::vector<Thread*> ready = {};
  std::multimap<Key, Thread*> waiting = {};
  std::multimap<Nanos, Thread*> alarms = {};

  Thread* add_thread(Process& process) {
    Thread& thread = threads.emplace_back(&process);
    ::sem_init(&thread.turn, 0, 0);
    return &thread;
  }

  void make_ready(Thread& thread, bool timed_out) {
    for (const auto entry : thread.waits) waiting.erase(entry);
    thread.waits.clear();
    if (const auto alarm = std::exchange(thread.alarm, std::nullopt)) alarms.erase(*alarm);
    thread.timed_out = timed_out;
    ready.push_back(&thread);
  }

  Thread& choose() {
    for (now += turn_length;;) {
      if (ready.empty() && alarms.empty()) {
        std::fputs("every thread waits for ever\n", stderr);
        std::abort();
      }
      if (ready.empty()) now = std::max(now, alarms.begin()->first);
      while (!alarms.empty() && alarms.begin()->first <= now) make_ready(*alarms.begin()->second, true);
      std::swap(ready[random() % ready.size()], ready.back());
      Thread& next = *ready.back();
      ready.pop_back();
      if (next.process->state == Process::State::running) return next;
      next.process->held.push_back(&next);
    }
  }

  void pass_turn() {
    Thread& next = choose();
    if (&next == self) return;
    const int error = errno;
    give_turn(&next.turn);
    while (await_turn(&self->turn) != 0) continue;
    errno = error;
  }
};

Scheduler* scheduler = nullptr;

/// From 0 up to 1. It is drawn at every lock, where the standard distributions cost too much.
double fraction() { return static_cast<double>(scheduler->random() >> 11) * 0x1p-53; }

Nanos scaled(Nanos time, double factor) { return std::chrono::ceil<Nanos>(time * factor); }

}  // namespace

Nanos Process::uptime() const { return std::chrono::hours{id} + scaled(now(), rate); }
Nanos Process::time_of_day() const { return first_day.time_since_epoch() + skew + scaled(now(), rate); }

void begin_simulation(std::uint64_t seed) {
  scheduler = new Scheduler{std::mt19937_64{seed}};
  scheduler->cores = 2 << pick(0, 2);
  scheduler->courtesy = 0.1 / (1 << pick(0, 6));
  self = scheduler->add_thread(scheduler->processes.emplace_back("world", 1));
}

bool simulated() { return self != nullptr; }
Nanos now() { return scheduler->now; }
int cores() { return scheduler->cores; }

std::mt19937_64& random_bits() { return scheduler->random; }
bool chance(double probability) { return fraction() < probability; }
int pick(int least, int most) { return std::uniform_int_distribution{least, most}(random_bits()); }

Nanos about(Nanos least, Nanos most) {
  const double span = std::chrono::duration<double>{most} / least;
  return scaled(least, std::pow(span, fraction()));
}

Process& this_process() { return *self->process; }

Process& spawn(std::string name, std::function<void()> main) {
  const int id = static_cast<int>(scheduler->processes.size()) + 1;
  Process& process = scheduler->processes.emplace_back(std::move(name), id);
  Process* const parent = std::exchange(self->process, &process);
  std::thread{std::move(main)}.detach();
  self->process = parent;
  return process;
}

void thaw(Process& process) {
  if (process.state != Process::State::frozen) return;
  process.state = Process::State::running;
  for (Thread* thread : std::exchange(process.held, {})) scheduler->ready.push_back(thread);
}

bool wait(std::array<Key, 2> keys, Nanos limit) {
  for (const Key key : keys) {
    if (key != 0) self->waits.push_back(scheduler->waiting.emplace(key, self));
  }
  if (limit < std::chrono::years{100})
    self->alarm = scheduler->alarms.emplace(now() + scaled(limit, 1 / this_process().rate), self);
  scheduler->pass_turn();
  return !self->timed_out;
}

int wake(Key key, int most) {
  int woken = 0;
  for (; woken < most; ++woken) {
    const auto first = scheduler->waiting.lower_bound(key);
    if (first == scheduler->waiting.end() || first->first != key) break;
    scheduler->make_ready(*first->second, false);
  }
  return woken;
}

void offer_turn() {
  if (self->locks > 0 || !chance(scheduler->courtesy)) return;
  const Nanos longest = this_process().longest_stall;
  wait({}, longest > 0ns && chance(0.05) ? about(10us, longest) : 0ns);
}

void count_locks(int change) { self->locks += change; }

Thread* admit_thread() { return scheduler->ready.emplace_back(scheduler->add_thread(this_process())); }

void become(Thread* thread) {
  while (await_turn(&thread->turn) != 0) continue;
  self = thread;
}

void end_thread() {
  self->ended = true;
  wake(key_of(std::exchange(self, nullptr)));
  give_turn(&scheduler->choose().turn);
}

bool has_ended(const Thread& thread) { return thread.ended; }

}  // namespace weir::sim
