#include "testing/stillness.hpp"

#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <weir/error.hpp>

#include "actors/thread_pool.hpp"
#include "persistence/threading.hpp"

namespace weir::testing {
namespace {

/// Outlasts the brief first sleep in which a pipeline's worker may have missed its wake-up.
constexpr std::chrono::milliseconds still_for{2};

std::set<std::string> thread_ids() {
  std::set<std::string> ids;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/task"})
    ids.insert(entry.path().filename());
  return ids;
}

/// Empty if the thread has ended.
std::string read_about(const std::string& thread, std::string_view topic) {
  const std::string path = fmt::format("/proc/self/task/{}/{}", thread, topic);
  const store::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 4096> block{};
  ssize_t size = file.get();
  while (size >= 0 && (size = ::read(file.get(), block.data(), block.size())) > 0)
    text.append(block.data(), static_cast<std::size_t>(size));
  if (size < 0 && errno != ENOENT && errno != ESRCH)
    throw std::system_error{errno, std::generic_category(), path};
  return text;
}

std::string_view field_of(std::string_view status, std::string_view label) {
  const std::size_t found = status.find(label);
  if (found == std::string_view::npos) return {};
  status.remove_prefix(found + label.size());
  return status.substr(0, status.find('\n'));
}

/// A sleep that no other thread of the process can end is one for the world outside.
bool waits_for_another_thread(const std::string& thread) {
  const std::string call = read_about(thread, "syscall");
  return call.starts_with(fmt::format("{} ", SYS_futex)) ||
         call.starts_with(fmt::format("{} ", SYS_restart_syscall));
}

struct Glance {
  /// How often each thread has gone to sleep.
  std::map<std::string, std::string> sleeps;
  /// Describes one that is at work, if any is.
  std::string at_work;
};

Glance glance_at_all_but(const std::set<std::string>& ignored) {
  const std::string own = std::to_string(::gettid());
  Glance glance;
  for (const std::string& thread : thread_ids()) {
    if (thread == own || ignored.contains(thread)) continue;
    const std::string status = read_about(thread, "status");
    const std::string_view name = field_of(status, "Name:\t");
    if (!field_of(status, "\nState:\t").starts_with('S'))
      return {{}, fmt::format(R"(the thread "{}" runs)", name)};
    if (name == fmt::format("{}-{}", ThreadPool::thread_name, thread) && !waits_for_another_thread(thread))
      return {{}, "a handler sleeps in real time, or waits for I/O"};
    glance.sleeps[thread] = field_of(status, "\nvoluntary_ctxt_switches:");
  }
  return glance;
}

}  // namespace

Stillness::Stillness() : older_threads_{thread_ids()} {
  if (read_about(std::to_string(::gettid()), "syscall").empty())
    throw Error{"virtual time needs /proc/self/task/ID/syscall, which this system does not have"};
}

// Threads that are asleep at two glances, and have not gone to sleep between them, were all asleep at once.
void Stillness::await(std::chrono::steady_clock::time_point deadline) const {
  // Two that looked at once would keep each other from ever being still.
  static std::mutex one_at_a_time;
  for (;;) {
    const std::lock_guard lock{one_at_a_time};
    const Glance first = glance_at_all_but(older_threads_);
    std::this_thread::sleep_for(first.at_work.empty() ? still_for : std::chrono::microseconds{200});
    const Glance second = first.at_work.empty() ? glance_at_all_but(older_threads_) : first;
    if (second.at_work.empty() && second.sleeps == first.sleeps) return;
    if (std::chrono::steady_clock::now() < deadline) continue;
    throw TimedOut{fmt::format("the runtime did not come to rest by its deadline: {}",
                               second.at_work.empty() ? "a thread keeps waking" : second.at_work)};
  }
}

}  // namespace weir::testing
