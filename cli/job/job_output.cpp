#include "cli/job/job_output.hpp"

#include <fmt/core.h>

#include "cli/pipeline/run_output.hpp"
#include "json/jobs.hpp"

namespace weir::cli {
namespace {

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
  for (const auto& [name, value] : execution.params)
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

std::string job_status_table(const RunStatus& run, const JobExecution& latest) {
  std::vector<Row> rows{{"id", run.id},
                        {"job", latest.job},
                        {"state", std::string{to_string(json::state_of(run, latest.batch_status))}}};
  if (!run.parent.empty()) rows.push_back({"parent", run.parent});
  return execution_table(std::move(rows), run, latest);
}

}  // namespace weir::cli
