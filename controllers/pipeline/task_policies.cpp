#include "controllers/pipeline/task_policies.hpp"

#include <utility>

#include <weir/limits.hpp>

namespace weir {

bool TaskPolicies::governs(const TaskInfo& task) {
  const auto [entry, is_new] = tasks_.try_emplace(task.name);
  std::unique_ptr<CallPolicy>& policy = entry->second.policy;
  if (is_new) {
    policy = factory_(task);
    if (const auto saved = saved_.find(task.name); policy && saved != saved_.end())
      policy->restore(saved->second);
  }
  return policy != nullptr;
}

std::optional<Time> TaskPolicies::admit(const TaskId& task, Time now) {
  auto& [policy, call] = tasks_.at(task);
  if (call) return std::nullopt;
  const Admission admission = policy->before(now);
  if (!admission.wait) call = Call{.ticket = admission.ticket, .started = now};
  save(task, *policy);
  return admission.wait;
}

void TaskPolicies::begin(const TaskId& task, Time now) {
  admit(task, now);
  std::optional<Call>& call = tasks_.at(task).call;
  call = Call{.ticket = call ? call->ticket : 0, .started = now};
}

Verdict TaskPolicies::end(const TaskId& task, CallResult result) {
  auto& [policy, call] = tasks_.at(task);
  if (!call) return Verdict::done();
  result.ticket = call->ticket;
  result.started = call->started;
  call.reset();
  const Verdict verdict = policy->after(result);
  save(task, *policy);
  return verdict;
}

void TaskPolicies::command(const TaskId& task, BreakerCommand command, Time now) {
  CallPolicy& policy = *tasks_.at(task).policy;
  policy.on_command(command, now);
  save(task, policy);
}

void TaskPolicies::retire(const TaskId& task) {
  if (!saved_.contains(task)) return;
  keep(task);
  retired_.push_back(task);
  if (retired_.size() <= limits::ended_task_policies) return;
  saved_.erase(retired_.front());
  retired_.pop_front();
}

void TaskPolicies::save(const TaskId& task, const CallPolicy& policy) {
  keep(task);
  if (std::string bytes = policy.save(); bytes.empty()) {
    saved_.erase(task);
  } else {
    saved_[task] = std::move(bytes);
  }
}

}  // namespace weir
