#include "actors/pipeline/call_gate.hpp"

#include "controllers/policy/watched.hpp"

namespace weir {

std::unique_ptr<CallPolicy> make_shown_policy(const Tenure& tenure, std::size_t task) {
  return make_policy(
      tenure.plan->graph.tasks[task].options,
      [board = tenure.board, task](BreakerStatus breaker) { board->show_breaker(task, breaker); });
}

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
    auto made = make_shown_policy(*tenure_, task_);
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
