#include "cli/job/job_output.hpp"

#include <fmt/core.h>

#include "cli/json_parts.hpp"
#include "cli/tables.hpp"
#include "messages/job_output.pb.h"

namespace weir::cli {
namespace {

namespace output = messages::output;

State state_of(const RunStatus& run, BatchStatus status) {
  constexpr State states[] = {State::ready,     State::running, State::running,
                              State::completed, State::failed,  State::cancelled};
  return status == BatchStatus::abandoned ? run.state : states[static_cast<int>(status)];
}

void fill_step(output::JobStep& out, const StepExecution& step) {
  out.set_name(valid_utf8(step.name));
  out.set_batch_status(std::string{to_string(step.batch_status)});
  out.set_exit_status(valid_utf8(step.exit_status));
  out.set_step_execution_id(step.id);
  *out.mutable_started() = timestamp(step.started);
  if (step.ended) *out.mutable_ended() = timestamp(*step.ended);
  if (step.persistent_data) out.set_persistent_data(*step.persistent_data);
  if (step.failure) fill(*out.mutable_failure(), *step.failure);
  output::JobStep::Metrics& metrics = *out.mutable_metrics();
  metrics.set_read(static_cast<double>(step.metrics.read));
  metrics.set_written(static_cast<double>(step.metrics.written));
  metrics.set_filtered(static_cast<double>(step.metrics.filtered));
  metrics.set_commits(static_cast<double>(step.metrics.commits));
  metrics.set_rollbacks(static_cast<double>(step.metrics.rollbacks));
  metrics.set_read_skips(static_cast<double>(step.metrics.read_skips));
  metrics.set_process_skips(static_cast<double>(step.metrics.process_skips));
  metrics.set_write_skips(static_cast<double>(step.metrics.write_skips));
}

void fill_execution(output::JobExecution& out, const RunStatus& run, const JobExecution& execution) {
  out.set_id(valid_utf8(run.id));
  out.set_job(valid_utf8(execution.job));
  out.set_state(std::string{to_string(state_of(run, execution.batch_status))});
  out.set_batch_status(std::string{to_string(execution.batch_status)});
  out.set_exit_status(valid_utf8(execution.exit_status));
  for (const StepExecution& step : execution.steps) fill_step(*out.add_steps(), step);
  out.set_instance_id(execution.instance_id);
  out.set_execution_id(execution.id);
  for (const auto& [name, value] : execution.parameters)
    (*out.mutable_params())[valid_utf8(name)] = valid_utf8(value);
  *out.mutable_created() = timestamp(execution.created);
  if (execution.started) *out.mutable_started() = timestamp(*execution.started);
  if (execution.ended) *out.mutable_ended() = timestamp(*execution.ended);
  if (execution.failure) fill(*out.add_failures(), *execution.failure);
  out.set_parent(valid_utf8(run.parent));
  if (!execution.ended) out.set_owner(valid_utf8(run.owner));
}

/// Why it failed, or what its chunks did.
std::string note_on(const StepExecution& step) {
  if (step.failure) return step.failure->message;
  const StepMetrics& did = step.metrics;
  if (did.commits == 0) return "";
  return fmt::format("read {}, wrote {}, filtered {}, {}", did.read, did.written, did.filtered,
                     counted(did.read_skips + did.process_skips + did.write_skips, "skip"));
}

/// `rows` come first.
std::string execution_table(std::vector<Row> rows, const RunStatus& run, const JobExecution& execution) {
  rows.push_back({"execution", std::to_string(execution.id)});
  rows.push_back({"batch status", std::string{to_string(execution.batch_status)}});
  if (execution.ended) rows.push_back({"exit status", execution.exit_status});
  if (execution.started && !execution.ended)
    rows.push_back({"owner", run.owner.empty() ? "none; it waits to be resumed" : run.owner});
  rows.push_back({"created", format_time(execution.created)});
  if (execution.ended) rows.push_back({"ended", format_time(*execution.ended)});
  for (const auto& [name, value] : execution.parameters)
    rows.push_back({"param", fmt::format("{}={}", name, value)});
  if (execution.failure) rows.push_back({"failure", to_string(*execution.failure)});
  if (execution.steps.empty()) return format_table(std::move(rows));

  std::vector<Row> steps{{"STEP", "BATCH STATUS", "EXIT STATUS", "TIME", "NOTE"}};
  for (const StepExecution& step : execution.steps) {
    steps.push_back({step.name, std::string{to_string(step.batch_status)}, step.exit_status,
                     format_duration(step.ended.value_or(current_time()) - step.started), note_on(step)});
  }
  return format_table(std::move(rows)) + '\n' + format_table(std::move(steps));
}

}  // namespace

std::string executions_table(const RunStatus& run, const std::vector<JobExecution>& executions) {
  std::string text;
  for (const JobExecution& execution : executions)
    text += (text.empty() ? "" : "\n") + execution_table({}, run, execution);
  return text;
}

std::string executions_json(const RunStatus& run, const std::vector<JobExecution>& executions) {
  output::JobExecutions out;
  for (const JobExecution& execution : executions) fill_execution(*out.add_executions(), run, execution);
  return to_json(out);
}

std::string job_status_table(const RunStatus& run, const JobExecution& latest) {
  std::vector<Row> rows{{"id", run.id},
                        {"job", latest.job},
                        {"state", std::string{to_string(state_of(run, latest.batch_status))}}};
  if (!run.parent.empty()) rows.push_back({"parent", run.parent});
  return execution_table(std::move(rows), run, latest);
}

std::string job_status_json(const RunStatus& run, const JobExecution& latest) {
  output::JobExecution out;
  fill_execution(out, run, latest);
  return to_json(out);
}

std::string job_graph_json(const Job& job) {
  output::JobGraph out;
  out.set_name(job.name());
  for (const jsl::Element& element : job.document().elements) {
    output::JobGraph::Element& added = *out.add_elements();
    added.set_id(element.id.value);
    added.set_kind(std::string{to_string(element.kind)});
    if (element.parent) added.set_parent(job.document().elements[*element.parent].id.value);
    added.set_next(element.next.value);
    for (const jsl::Transition& transition : element.transitions) {
      output::JobGraph::Transition& way = *added.add_transitions();
      way.set_kind(std::string{to_string(transition.kind)});
      way.set_on(transition.on.value);
      way.set_to(transition.target.value);
      way.set_exit_status(transition.exit_status.value);
    }
  }
  for (const std::string& warning : job.check()) out.add_warnings(valid_utf8(warning));
  return to_json(out);
}

}  // namespace weir::cli
