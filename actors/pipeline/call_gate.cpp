#include "actors/pipeline/call_gate.hpp"

namespace weir {

Admission CallGate::before() {
  const std::lock_guard lock{mutex_};
  const Admission admission = policy().before(tenure_->clock.now());
  save();
  return admission;
}

Verdict CallGate::after(const CallResult& result) {
  const std::lock_guard lock{mutex_};
  const Verdict verdict = policy().after(result);
  changed();
  return verdict;
}

void CallGate::command(BreakerCommand command) {
  const std::lock_guard lock{mutex_};
  policy().on_command(command, tenure_->clock.now());
  changed();
}

CallPolicy& CallGate::policy() {
  if (!policy_) {
    auto made = make_policy(tenure_->plan->graph.tasks[task_].options);
    if (!made) throw InvalidArgument{"the task's policy factory returned null"};
    if (!saved_.empty()) made->restore(saved_);
    policy_ = std::move(made);
  }
  return *policy_;
}

void CallGate::save() {
  std::string saved = policy_->save();
  if (saved == saved_) return;
  limits::policy_state_size.check(saved.size(), "the policy's saved state");
  saved_ = saved;
  tenure_->progress->policy(task_, std::move(saved));
}

void CallGate::changed() {
  ++changes_;
  waiters_.wake_all();
  save();
}

}  // namespace weir
