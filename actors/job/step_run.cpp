#include "actors/job/step_run.hpp"

#include "actors/job/partitions.hpp"
#include "actors/job/step_body.hpp"

namespace weir::job {
namespace {

void run_batchlet(const StepBody& body) {
  detail::StepScope& scope = body.workshop.scope();
  Bound<Batchlet> batchlet = body.workshop.make<Batchlet>(body.step.artifact);
  Trial stop_hook{*scope.job};
  {
    const std::stop_callback on_stop{scope.job->stop, [&] { stop_hook.attempt([&] { batchlet->stop(); }); }};
    std::string returned = batchlet(&Batchlet::process);
    limits::exit_status_size.check(returned.size(), "the step's exit status");
    if (scope.exit_status.empty()) scope.exit_status = std::move(returned);
  }
  if (stop_hook.failure()) std::rethrow_exception(stop_hook.failure()->error);
}

}  // namespace

void run_body(const StepBody& body) { body.step.chunk ? run_chunks(body) : run_batchlet(body); }

messages::StepRecord run_step(const StepSite& site, messages::StepRecord record,
                              std::shared_ptr<detail::JobScope> job) {
  const jsl::Element& step = site.step();
  const auto scope = std::make_shared<detail::StepScope>(
      detail::StepScope{std::move(job), record.id(), values_of(step.properties)});
  load(record.progress(), *scope);
  if (!record.job_exit_status().empty()) scope->job->exit_status = record.job_exit_status();
  const Workshop workshop{site.plan.catalogue(), scope};
  Trial trial{*scope->job, &scope->error};
  StepListeners listeners;

  const auto commit = [&](messages::StepProgress& progress) {
    save(*scope, progress);
    messages::StepRecord checkpoint = record;
    *checkpoint.mutable_progress() = progress;
    checkpoint.set_job_exit_status(scope->job->exit_status);
    site.checkpoint(checkpoint);
  };
  const auto prepare = [&] {
    listeners =
        workshop.make_listeners(step, step.partition ? detail::roles_of<StepListener> : step_listener_roles);
    for (Bound<StepListener>& listener : listeners.of_step) {
      site.check_wanted();
      listener(&StepListener::before_step);
    }
  };
  const auto run = [&] {
    if (step.partition) return run_partitions(site, workshop, record, trial);
    if (!trial.is_going_well()) return;
    run_body({site, step, workshop, listeners.of_chunks, *record.mutable_progress(), commit, nullptr});
  };
  // A step that was cut off has begun, so its hooks must hear of its end even if that is all that is left.
  if (trial.is_going_well() || scope->job->resumed) {
    trial.attempt(prepare);
    site.check_wanted();
    if (!trial.failure()) trial.attempt(run);
  }
  site.check_wanted();

  for (Bound<StepListener>& listener : listeners.of_step) {
    scope->status = trial.status();
    trial.attempt([&] { listener(&StepListener::after_step); });
    site.check_wanted();
  }
  conclude(*scope, trial);
  save(*scope, *record.mutable_progress());
  record.set_status(stored_status(scope->status));
  if (trial.failure()) *record.mutable_failure() = to_stored(*trial.failure());
  return record;
}

}  // namespace weir::job
