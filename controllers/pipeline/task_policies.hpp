#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include <weir/graph.hpp>
#include <weir/policy.hpp>

namespace weir {

/// One policy for each task that has one, made at first use, with the call that it has admitted.
class TaskPolicies {
 public:
  using Factory = std::function<std::unique_ptr<CallPolicy>(const TaskInfo&)>;
  /// What the policies have saved, by task. Those with nothing to remember are left out.
  using Saved = std::map<TaskId, std::string>;

  explicit TaskPolicies(Factory factory) : factory_{std::move(factory)} {}

  /// The calls below are for tasks of which this has been true.
  bool governs(const TaskInfo& task);

  /// Admits the task's next attempt, unless it is admitted already, or gives the time to ask again.
  std::optional<Time> admit(const TaskId& task, Time now);
  /// Notes the start of an attempt, and seeks its admission if nobody has.
  void begin(const TaskId& task, Time now);
  /// Reports the end of the attempt that was admitted or begun, if any. Fills in the ticket and the start.
  Verdict end(const TaskId& task, CallResult result);
  void command(const TaskId& task, BreakerCommand command, Time now);

  const Saved& saved() const { return saved_; }
  void restore(Saved saved) { saved_ = std::move(saved); }
  /// Notes that the task is not expected to run again. Only the latest such tasks stay in `saved`, which
  /// would otherwise grow with the run.
  void retire(const TaskId& task);
  /// Undoes `retire`.
  void keep(const TaskId& task) { std::erase(retired_, task); }

 private:
  struct Call {
    std::uint64_t ticket = 0;
    Time started = {};
  };

  struct Governed {
    std::unique_ptr<CallPolicy> policy = nullptr;
    std::optional<Call> call = {};
  };

  void save(const TaskId& task, const CallPolicy& policy);

  Factory factory_;
  std::unordered_map<TaskId, Governed> tasks_;
  Saved saved_;
  std::deque<TaskId> retired_;
};

}  // namespace weir
