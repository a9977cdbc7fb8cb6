#pragma once

// What the workloads on Weir share.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <string>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

namespace weir::bench {

using TextFlow = Flow<std::string, std::string>;

/// Each step leaves its mark on the text.
TextFlow three_steps();
/// Runs `count` of them, `width` at a time, with inputs of `size` bytes. Gives the flows a second.
double three_step_rate(const Client& client, const TextFlow& flow, Count count, std::size_t size = 100,
                       Count width = 1000);

/// Does `job` for each index below `count`, with up to `width` in flight and no thread for any.
inline void in_flight(Count count, const std::function<Future<void>(Count)>& job, Count width = 1000) {
  const auto lane = [](Count index, Count end, Count step, const auto* work) -> Future<void> {
    for (; index < end; index += step) co_await (*work)(index);
  };
  std::vector<Future<void>> lanes;
  lanes.reserve(static_cast<std::size_t>(width));
  for (Count index = 0; index < std::min(count, width); ++index)
    lanes.push_back(lane(index, count, width, &job));
  // The lanes refer to `job`, so all must end before one's error is thrown.
  for (const Future<void>& each : lanes) each.wait_for(forever);
  for (const Future<void>& each : lanes) each.get();
}

/// Lets one thread wait until handlers have been called so many times.
class Tally {
 public:
  explicit Tally(Count goal) : goal_{goal} {}

  void add() {
    if (++count_ == goal_) reached_.set_value();
  }
  Count count() const { return count_; }
  void wait() const { reached_.future().get(std::chrono::minutes{10}); }

 private:
  const Count goal_;
  std::atomic<Count> count_ = 0;
  const Promise<void> reached_;
};

/// A process that hosts a flow type until this kills it. The one that forks it must have no other thread.
class NodeProcess {
 public:
  template <class In, class Out>
  NodeProcess(const RuntimeOptions& options, const Flow<In, Out>& flow) : pid_{::fork()} {
    check(pid_ >= 0, "a node could not be started");
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      Runtime runtime{options};
      runtime.host(flow);
      for (;;) ::pause();
    } catch (const Error&) {
      ::_exit(1);
    }
  }
  ~NodeProcess() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  NodeProcess(const NodeProcess&) = delete;
  NodeProcess& operator=(const NodeProcess&) = delete;

 private:
  pid_t pid_;
};

}  // namespace weir::bench
