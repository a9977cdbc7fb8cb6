#pragma once

#include <atomic>
#include <thread>

#include "test/persistence/fixtures.hpp"

namespace weir::test {

/// Appends rising numbers to a log in each of some scopes, without a pause and several at a time. In every
/// other scope it does so under a lease.
class Load {
 public:
  Load(const std::string& url, std::vector<Scope> scopes);

  /// Whether each scope gets commits acknowledged that were made after this call.
  [[nodiscard]] bool goes_on() const;
  /// Stops, and checks that each log holds every acknowledged number once and in order, and no other.
  void finish_and_check();

 private:
  void run(const std::stop_token& stop);

  const Opened opened_;
  const std::vector<Scope> scopes_;
  std::vector<std::optional<Fence>> fences_;
  std::atomic<std::uint64_t> rounds_ = 0;
  std::string failure_;
  std::jthread thread_;
};

}  // namespace weir::test
