#include "json/jobs.hpp"

namespace weir::json {
namespace {

void fill_step(output::JobStep& out, const StepExecution& step) {
  out.set_name(valid_utf8(step.name));
  out.set_batch_status(std::string{to_string(step.batch_status)});
  out.set_exit_status(valid_utf8(step.exit_status));
  out.set_step_execution_id(step.id);
  *out.mutable_started() = timestamp(step.started);
  if (step.ended) *out.mutable_ended() = timestamp(*step.ended);
  if (step.persistent_data) out.set_persistent_data(*step.persistent_data);
  if (step.failure) *out.mutable_failure() = of(*step.failure);
  output::JobStep::Metrics& metrics = *out.mutable_metrics();
  metrics.set_read(number(step.metrics.read));
  metrics.set_written(number(step.metrics.written));
  metrics.set_filtered(number(step.metrics.filtered));
  metrics.set_commits(number(step.metrics.commits));
  metrics.set_rollbacks(number(step.metrics.rollbacks));
  metrics.set_read_skips(number(step.metrics.read_skips));
  metrics.set_process_skips(number(step.metrics.process_skips));
  metrics.set_write_skips(number(step.metrics.write_skips));
}

}  // namespace

State state_of(const RunStatus& run, BatchStatus status) {
  constexpr State states[] = {State::ready,     State::running, State::running,
                              State::completed, State::failed,  State::cancelled};
  return status == BatchStatus::abandoned ? run.state : states[static_cast<int>(status)];
}

output::JobExecution of(const RunStatus& run, const JobExecution& execution) {
  output::JobExecution out;
  out.set_id(valid_utf8(run.id));
  out.set_job(valid_utf8(execution.job));
  out.set_state(std::string{to_string(state_of(run, execution.batch_status))});
  out.set_batch_status(std::string{to_string(execution.batch_status)});
  out.set_exit_status(valid_utf8(execution.exit_status));
  for (const StepExecution& step : execution.steps) fill_step(*out.add_steps(), step);
  out.set_instance_id(execution.instance_id);
  out.set_execution_id(execution.id);
  fill(*out.mutable_params(), execution.params);
  *out.mutable_created() = timestamp(execution.created);
  if (execution.started) *out.mutable_started() = timestamp(*execution.started);
  if (execution.ended) *out.mutable_ended() = timestamp(*execution.ended);
  if (execution.failure) *out.add_failures() = of(*execution.failure);
  out.set_parent(valid_utf8(run.parent));
  if (!execution.ended) out.set_owner(valid_utf8(run.owner));
  return out;
}

output::JobExecutions of(const RunStatus& run, const std::vector<JobExecution>& executions) {
  output::JobExecutions out;
  for (const JobExecution& execution : executions) *out.add_executions() = of(run, execution);
  return out;
}

output::JobGraph of(const jsl::Document& document) {
  output::JobGraph out;
  out.set_name(valid_utf8(document.id.value));
  for (const jsl::Element& element : document.elements) {
    output::JobGraph::Element& added = *out.add_elements();
    added.set_id(valid_utf8(element.id.value));
    added.set_kind(std::string{to_string(element.kind)});
    if (element.parent) added.set_parent(valid_utf8(document.elements[*element.parent].id.value));
    added.set_next(valid_utf8(element.next.value));
    for (const jsl::Transition& transition : element.transitions) {
      output::JobGraph::Transition& way = *added.add_transitions();
      way.set_kind(std::string{to_string(transition.kind)});
      way.set_on(valid_utf8(transition.on.value));
      way.set_to(valid_utf8(transition.target.value));
      way.set_exit_status(valid_utf8(transition.exit_status.value));
    }
  }
  return out;
}

output::JobGraph of(const Job& job) {
  output::JobGraph out = of(job.document());
  for (const std::string& warning : job.check()) out.add_warnings(valid_utf8(warning));
  return out;
}

output::JobNames::Job job_name(const std::string& name, std::size_t instances) {
  output::JobNames::Job out;
  out.set_name(valid_utf8(name));
  out.set_instances(number(instances));
  return out;
}

output::JobReceipt job_receipt(const std::string& id, std::optional<std::uint64_t> execution) {
  output::JobReceipt out;
  out.set_id(valid_utf8(id));
  if (execution) out.set_execution_id(*execution);
  return out;
}

}  // namespace weir::json
