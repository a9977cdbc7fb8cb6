// The calls through which a thread starts, waits, reads the time or learns where it is. A program's own
// definitions come before those of its shared libraries, so these serve libstdc++ and CAF as well as Weir.
// Outside a simulation the program has one thread, and needs only the locks and clocks.

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <span>
#include <vector>

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "sim/kernel/native.hpp"
#include "sim/kernel/scheduler.hpp"

namespace sim = weir::sim;

namespace {

using sim::key_of;
using sim::Nanos;

Nanos length_of(const timespec& time) {
  constexpr std::chrono::seconds longest = std::chrono::years{250};
  return std::min(std::chrono::seconds{time.tv_sec}, longest) + Nanos{time.tv_nsec};
}

Nanos time_on(clockid_t clock) {
  return clock == CLOCK_REALTIME ? sim::this_process().time_of_day() : sim::this_process().uptime();
}

/// It is negative, as no address is.
sim::Key key_of_descriptor(int descriptor) { return descriptor < 0 ? 0 : -1 - sim::Key{descriptor}; }

struct Launch {
  sim::Thread* thread;
  void* (*routine)(void*);
  void* argument;
};

/// Not a map, whose growth would depend on when the system happens to use a handle again.
std::vector<std::pair<pthread_t, const sim::Thread*>> threads_by_handle;

void* run_thread(void* given) {
  sim::become(static_cast<Launch*>(given)->thread);
  const std::unique_ptr<Launch> launch{static_cast<Launch*>(given)};
  // A key's destructor runs after those of thread_local objects, which may still need their turn.
  static const pthread_key_t last_act = [] {
    pthread_key_t key = 0;
    ::pthread_key_create(&key, [](void* /*thread*/) { sim::end_thread(); });
    return key;
  }();
  ::pthread_setspecific(last_act, launch->thread);
  return launch->routine(launch->argument);
}

int wait_on_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, Nanos limit) {
  ::pthread_mutex_unlock(mutex);
  const bool woken = sim::wait({key_of(condition)}, limit);
  ::pthread_mutex_lock(mutex);
  return woken ? 0 : ETIMEDOUT;
}

int failure(int error) {
  errno = error;
  return -1;
}

long futex(const int* word, int operation, int value, const timespec* timeout) {
  const int command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE) return sim::wake(key_of(word), value);
  if (*word != value) return failure(EAGAIN);
  Nanos limit = timeout == nullptr ? sim::no_limit : length_of(*timeout);
  if (timeout != nullptr && command == FUTEX_WAIT_BITSET)
    limit -= time_on((operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC);
  return sim::wait({key_of(word)}, limit) ? 0 : failure(ETIMEDOUT);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

// Threads.

int pthread_create(pthread_t* handle, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  sim::Thread* const thread = sim::admit_thread();
  auto launch = std::make_unique<Launch>(Launch{thread, routine, argument});
  // A failure would depend on the machine, and not on the seed.
  if (WEIR_NATIVE(pthread_create)(handle, attributes, run_thread, launch.release()) != 0) std::abort();
  threads_by_handle.emplace_back(*handle, thread);
  return 0;
}

int pthread_join(pthread_t handle, void** result) {
  const auto is_it = [&](const auto& entry) { return entry.first == handle; };
  const sim::Thread* const thread =
      std::find_if(threads_by_handle.rbegin(), threads_by_handle.rend(), is_it)->second;
  if (!has_ended(*thread)) sim::wait({key_of(thread)});
  return WEIR_NATIVE(pthread_join)(handle, result);
}

int pthread_once(pthread_once_t* done, void (*routine)()) {
  if (!sim::simulated()) return WEIR_NATIVE(pthread_once)(done, routine);
  sim::count_locks(1);
  const int result = WEIR_NATIVE(pthread_once)(done, routine);
  sim::count_locks(-1);
  return result;
}

int sched_yield() noexcept {
  sim::wait({}, std::chrono::microseconds{30});
  return 0;
}

// Waiting.

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (!sim::simulated()) return WEIR_NATIVE(pthread_mutex_lock)(mutex);
  sim::offer_turn();
  while (::pthread_mutex_trylock(mutex) != 0) sim::wait({key_of(mutex)});
  return 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  const int error = WEIR_NATIVE(pthread_mutex_trylock)(mutex);
  if (error == 0 && sim::simulated()) sim::count_locks(1);
  return error;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (sim::simulated()) {
    sim::count_locks(-1);
    sim::wake(key_of(mutex));
  }
  return WEIR_NATIVE(pthread_mutex_unlock)(mutex);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_on_condition(condition, mutex, sim::no_limit);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* due) {
  return wait_on_condition(condition, mutex, length_of(*due) - time_on(clock));
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* due) {
  return ::pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, due);
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (sim::simulated()) sim::wake(key_of(condition), 1);
  return 0;
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (sim::simulated()) sim::wake(key_of(condition));
  return 0;
}

int sem_wait(sem_t* semaphore) {
  while (::sem_trywait(semaphore) != 0) sim::wait({key_of(semaphore)});
  return 0;
}

int sem_post(sem_t* semaphore) noexcept {
  sim::wake(key_of(semaphore));
  return WEIR_NATIVE(sem_post)(semaphore);
}

/// Only for one or two event descriptors, as a simulation has no sockets.
int poll(pollfd* descriptors, nfds_t count, int milliseconds) {
  const timespec at_once = {};
  const Nanos limit = milliseconds < 0 ? sim::no_limit : std::chrono::milliseconds{milliseconds};
  for (bool last_look = milliseconds == 0;;) {
    const int ready = ::ppoll(descriptors, count, &at_once, nullptr);
    if (ready != 0 || last_look) return ready;
    last_look = !sim::wait(
        {key_of_descriptor(descriptors[0].fd), key_of_descriptor(descriptors[count - 1].fd)}, limit);
  }
}

int eventfd_write(int descriptor, eventfd_t value) {
  sim::wake(key_of_descriptor(descriptor));
  return WEIR_NATIVE(eventfd_write)(descriptor, value);
}

long syscall(long number, ...) noexcept {
  std::va_list list;
  va_start(list, number);
  std::array<void*, 6> words = {};
  for (void*& word : words) word = va_arg(list, void*);
  va_end(list);
  const auto integer = [&](std::size_t place) { return static_cast<int>(key_of(words[place])); };
  if (sim::simulated() && number == SYS_futex)
    return futex(static_cast<int*>(words[0]), integer(1), integer(2), static_cast<timespec*>(words[3]));
  // Every kind of barrier is offered, and handing over the turn has done its work.
  if (sim::simulated() && number == SYS_membarrier) return integer(0) == 0 ? 0xff : 0;
  return WEIR_NATIVE(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// Time.

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  if (!sim::simulated()) return WEIR_NATIVE(clock_gettime)(clock, time);
  const auto nanos = time_on(clock).count();
  *time = {nanos / std::nano::den, nanos % std::nano::den};
  return 0;
}

int nanosleep(const timespec* length, timespec* /*left*/) {
  sim::wait({}, length_of(*length));
  return 0;
}

// The machine.

ssize_t getrandom(void* buffer, size_t size, unsigned flags) {
  if (!sim::simulated()) return WEIR_NATIVE(getrandom)(buffer, size, flags);
  for (char& byte : std::span{static_cast<char*>(buffer), size})
    byte = static_cast<char>(sim::random_bits()());
  return static_cast<ssize_t>(size);
}

int get_nprocs() noexcept { return sim::simulated() ? sim::cores() : WEIR_NATIVE(get_nprocs)(); }

pid_t getpid() noexcept { return sim::simulated() ? sim::this_process().id : WEIR_NATIVE(getpid)(); }

int gethostname(char* name, size_t size) noexcept {
  std::snprintf(name, size, "%s", sim::this_process().name.c_str());
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// These would ask the processor, and not the C library.
void std::random_device::_M_init(const std::string& /*token*/) {}
void std::random_device::_M_fini() {}
std::random_device::result_type std::random_device::_M_getval() {
  result_type value = 0;
  ::getrandom(&value, sizeof value, 0);
  return value;
}
