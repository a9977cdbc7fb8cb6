#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "actors/pipeline/tenure.hpp"
#include "actors/pipeline/waiting.hpp"

namespace weir {

/// The policy of a task's options. Its breaker shows on the run's board.
std::unique_ptr<CallPolicy> make_shown_policy(const Tenure& tenure, std::size_t task);

/// A per-item task's policy, shared by its workers and attempts. What the policy saves is sent to be stored.
/// Its methods run users' code, so no actor calls them.
class CallGate {
 public:
  CallGate(std::shared_ptr<const Tenure> tenure, std::size_t task, std::string saved)
      : tenure_{std::move(tenure)}, task_{task}, saved_{std::move(saved)} {}

  Admission before();
  Verdict after(const CallResult& result);
  void command(BreakerCommand command);

  /// Rises with each result and command, after which a call that was told to wait should ask again.
  std::uint64_t changes() const { return changes_; }
  WaitList& waiters() { return waiters_; }

 private:
  CallPolicy& policy();
  void save();
  void changed();

  const std::shared_ptr<const Tenure> tenure_;
  const std::size_t task_;
  std::mutex mutex_;
  std::unique_ptr<CallPolicy> policy_;
  std::string saved_;
  std::atomic<std::uint64_t> changes_ = 0;
  WaitList waiters_;
};

}  // namespace weir
