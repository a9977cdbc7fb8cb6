#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "actors/pipeline/task_actor.hpp"
#include "controllers/pipeline/run_protocol.hpp"

namespace weir {

/// The regions and task actors of one run: the hands that carry out committed effects.
class Crew {
 public:
  /// `report` gets what the task actors have to say, on any thread. `saved_policy` gives a task's stored
  /// state.
  Crew(std::shared_ptr<const Tenure> tenure, std::function<void(RunInput)> report,
       std::function<std::string(std::size_t)> saved_policy);
  Crew(const Crew&) = delete;
  ~Crew();

  void carry_out(std::vector<RunEffect> effects);
  /// Stops every attempt, and starts no more.
  void suspend(SuspendAttempt suspend);
  void attempt_ended(std::size_t task);
  bool idle() const { return attempts_.empty(); }

  /// Null unless the task is per-item and has a policy.
  std::shared_ptr<CallGate> gate(std::size_t task);
  /// The task's next gate starts from the saved state, which another node changes.
  void forget_policy(std::size_t task) { gates_.erase(task); }

 private:
  void start(const StartAttempt& start, std::optional<StopReason> stop);
  void tell(std::size_t task, TaskMessage message) const;
  /// Keeps the node's count of regions that have a live attempt.
  void count_attempt(std::size_t task, int change);

  std::shared_ptr<const Tenure> tenure_;
  std::function<void(RunInput)> report_;
  std::function<std::string(std::size_t)> saved_policy_;
  std::unordered_map<std::size_t, std::shared_ptr<Region>> regions_;
  std::unordered_map<std::size_t, Address<TaskMessage>> attempts_;
  std::unordered_map<std::size_t, int> attempts_by_region_;
  std::unordered_map<std::size_t, std::shared_ptr<CallGate>> gates_;
  bool suspended_ = false;
};

}  // namespace weir
