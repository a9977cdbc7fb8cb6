#pragma once

#include <algorithm>
#include <cstddef>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>

#include <boost/test/unit_test.hpp>
#include <pthread.h>
#include <sys/resource.h>

#include <weir/limits.hpp>

namespace weir::test {

using limits::mebibyte;

/// What a thread takes of the cap on memory, which counts all of its stack.
inline constexpr std::size_t capped_stack = mebibyte / 2;

/// While it lives, the process may take only so much more memory, and so much more of the processor's time.
/// Past the first, allocations fail. Past the second, it dies of SIGXCPU.
class Caps {
 public:
  explicit Caps([[maybe_unused]] std::size_t memory) {
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, capped_stack);
    ::pthread_setattr_default_np(&attributes);
    ::pthread_attr_destroy(&attributes);
    // AddressSanitizer maps terabytes, keeps what is freed, and is many times slower.
#if !__has_feature(address_sanitizer)
    // Pools have a thread for each core.
    set(RLIMIT_DATA, memory_in_use() + memory + 4 * capped_stack * std::thread::hardware_concurrency());
    set(RLIMIT_CPU, static_cast<rlim_t>(std::clock() / CLOCKS_PER_SEC) + processor_seconds);
#endif
  }
  ~Caps() {
    set(RLIMIT_DATA, RLIM_INFINITY);
    set(RLIMIT_CPU, RLIM_INFINITY);
  }
  Caps(const Caps&) = delete;
  Caps& operator=(const Caps&) = delete;

 private:
  static constexpr rlim_t processor_seconds = 20;

  static void set(int resource, rlim_t most) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(most, limit.rlim_max);
    BOOST_CHECK(::setrlimit(resource, &limit) == 0);
  }

  static std::size_t memory_in_use() {
    std::ifstream status{"/proc/self/status"};
    for (std::string word; status >> word && word != "VmData:";) continue;
    std::size_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024;
  }
};

}  // namespace weir::test
