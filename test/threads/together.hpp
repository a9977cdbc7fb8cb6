#pragma once

// These tests make threads collide, so that ThreadSanitizer sees any access that nothing orders. What the
// threads share is therefore plain memory wherever Weir promises to order it.

#include <latch>
#include <thread>
#include <vector>

namespace weir::test {

/// Calls `work` with each number below `threads`, all at once, and waits for them.
template <class Work>
void together(int threads, Work work) {
  std::latch ready{threads};
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (int number = 0; number < threads; ++number) {
    running.emplace_back([&, number] {
      ready.arrive_and_wait();
      work(number);
    });
  }
}

}  // namespace weir::test
