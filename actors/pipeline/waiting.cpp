#include "actors/pipeline/waiting.hpp"

#include <cerrno>
#include <system_error>

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weir {

bool has_process_barrier() {
  static const long offered = ::syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  return offered > 0 && (offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

void process_barrier() {
  for (const int command : {MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, MEMBARRIER_CMD_PRIVATE_EXPEDITED}) {
    if (::syscall(SYS_membarrier, command, 0, 0) != 0)
      throw std::system_error{errno, std::generic_category(), "membarrier"};
  }
}

void Signal::raise() {
  {
    const std::lock_guard lock{mutex_};
    ++raised_;
  }
  changed_.notify_all();
}

bool Signal::wait(std::uint64_t seen, std::chrono::milliseconds limit) {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, limit, [&] { return raised_ != seen; });
}

bool WaitList::add(Signal& signal) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::contains(waiting_, &signal)) return false;
  waiting_.push_back(&signal);
  occupied_ = true;
  return true;
}

void WaitList::remove(Signal& signal) {
  const std::lock_guard lock{mutex_};
  if (std::erase(waiting_, &signal) > 0) occupied_ = !waiting_.empty();
}

void WaitList::wake_one() {
  if (!occupied_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock{mutex_};
  if (waiting_.empty()) return;
  waiting_.back()->raise();
  waiting_.pop_back();
  occupied_ = !waiting_.empty();
}

void WaitList::wake_all() {
  if (!occupied_) return;
  const std::lock_guard lock{mutex_};
  for (Signal* const signal : waiting_) signal->raise();
  waiting_.clear();
  occupied_ = false;
}

}  // namespace weir
