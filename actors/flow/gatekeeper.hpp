#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include <weir/detail/flow_definition.hpp>

namespace weir::flow {

/// Decides when this process may start an attempt of a flow type: by the type's limits, and by the breaker of
/// the step's method. Safe on any thread.
class Gatekeeper {
 public:
  /// Called when it is worth asking again. One that has been destroyed is passed over.
  using Waiter = std::shared_ptr<std::function<void()>>;

  struct Answer {
    Admission admission;
    /// Of an attempt that is admitted, to keep to the rate.
    Time start_at = {};
  };

  explicit Gatekeeper(const FlowOptions& options) : options_{options} {}

  bool concerns(const detail::Method& method) const;
  Answer ask(const std::string& run, const detail::Method& method, Time now, const Waiter& waiter);
  /// Follows each admission. It may run users' predicates.
  void done(const std::string& run, const detail::Method& method, const CallResult& result);
  /// A waiter that was called may have left without asking.
  void pass_on();

 private:
  struct StepBreaker {
    std::unique_ptr<CallPolicy> policy;
    std::vector<Waiter::weak_type> waiters;
  };

  bool has_room() const { return std::ssize(executing_) < options_.max_executing; }
  void call_next_waiter();

  const FlowOptions options_;
  std::mutex mutex_;
  /// The admitted attempts of each run.
  std::unordered_map<std::string, int> executing_;
  std::deque<Waiter::weak_type> waiting_for_room_;
  std::unordered_map<const detail::Method*, StepBreaker> breakers_;
  Time next_start_ = {};
};

}  // namespace weir::flow
