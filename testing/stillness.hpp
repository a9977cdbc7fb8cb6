#pragma once

#include <chrono>
#include <set>
#include <string>

namespace weir::testing {

/// Tells when the threads that were started after it have nothing left to do.
///
/// It asks the kernel. A thread that has been woken counts as running from that instant, however long it then
/// waits for a processor, so load cannot be mistaken for rest. And no lock or queue has to report to it, not
/// even a handler's own.
class Stillness {
 public:
  Stillness();

  /// Throws TimedOut, naming a thread that is at work, if no rest comes by the deadline.
  void await(std::chrono::steady_clock::time_point deadline) const;

 private:
  std::set<std::string> older_threads_;
};

}  // namespace weir::testing
