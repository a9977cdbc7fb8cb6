#include "actors/job/artifacts.hpp"

namespace weir::job {

StepContext Workshop::context(const jsl::Artifact& artifact) const {
  return {scope_, std::make_shared<const Params>(values_of(artifact.properties))};
}

StepListeners Workshop::make_listeners(const jsl::Element& step, detail::Roles roles) const {
  StepListeners listeners;
  for (const jsl::Artifact& listener : step.listeners) {
    const detail::ArtifactMaker& maker = catalogue_.find(listener, step_listener_roles);
    if ((maker.roles & roles) == 0) continue;
    const std::shared_ptr<JobArtifact> object = maker.make();
    if (auto of_step = std::dynamic_pointer_cast<StepListener>(object))
      listeners.of_step.emplace_back(std::move(of_step), context(listener));
    if (auto of_chunks = std::dynamic_pointer_cast<ChunkListener>(object))
      listeners.of_chunks.emplace_back(std::move(of_chunks), context(listener));
  }
  return listeners;
}

void Trial::fail(Failure failure) {
  if (job_.stop.stop_requested() && failure.is<Stopped>()) return;
  failure.task = job_.element;
  if (latest_ != nullptr) *latest_ = failure;
  if (!failure_) failure_ = std::move(failure);
}

BatchStatus Trial::status() const {
  if (failure_) return BatchStatus::failed;
  return job_.stop.stop_requested() ? BatchStatus::stopped : BatchStatus::completed;
}

void load(const messages::StepProgress& progress, detail::StepScope& scope) {
  scope.exit_status = progress.exit_status();
  scope.metrics = metrics_of(progress);
  if (progress.has_persistent_data()) scope.persistent = progress.persistent_data();
}

void save(const detail::StepScope& scope, messages::StepProgress& progress) {
  progress.set_exit_status(scope.exit_status);
  progress.clear_metrics();
  for (const auto counter : counters) progress.add_metrics(scope.metrics.*counter);
  progress.clear_persistent_data();
  if (scope.persistent) progress.set_persistent_data(*scope.persistent);
}

void conclude(detail::StepScope& scope, const Trial& trial) {
  scope.status = trial.status();
  scope.exit_status = final_exit_status(scope.exit_status, scope.status);
}

}  // namespace weir::job
