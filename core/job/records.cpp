#include "core/job/records.hpp"

#include <weir/error.hpp>

namespace weir {

std::string_view to_string(BatchStatus status) {
  constexpr std::string_view names[] = {"STARTING", "STARTED", "STOPPING", "COMPLETED",
                                        "FAILED",   "STOPPED", "ABANDONED"};
  return names[static_cast<int>(status)];
}

namespace job {
namespace {

std::optional<Time> time_if_set(std::int64_t stored) {
  return stored == 0 ? std::nullopt : std::optional{time_of(stored)};
}

std::optional<Failure> failure_in(const auto& record) {
  return record.has_failure() ? std::optional{from_stored(record.failure())} : std::nullopt;
}

}  // namespace

BatchStatus batch_status(messages::BatchStatus stored) {
  if (!messages::BatchStatus_IsValid(stored)) throw DecodeError{"a stored job or step has an unknown status"};
  return static_cast<BatchStatus>(stored);
}

State run_state(BatchStatus end) {
  if (end == BatchStatus::completed) return State::completed;
  return end == BatchStatus::failed ? State::failed : State::cancelled;
}

std::string final_exit_status(const std::string& exit_status, BatchStatus end) {
  return exit_status.empty() ? std::string{to_string(end)} : exit_status;
}

StepMetrics metrics_of(const messages::StepProgress& progress) {
  StepMetrics metrics;
  for (int at = 0; at < progress.metrics_size() && at < std::ssize(counters); ++at)
    metrics.*counters[at] = progress.metrics(at);
  return metrics;
}

StepExecution step_execution(const messages::StepRecord& record) {
  const messages::StepProgress& progress = record.progress();
  return {.id = record.id(),
          .name = record.name(),
          .batch_status = batch_status(record.status()),
          .exit_status = progress.exit_status(),
          .started = time_of(record.started()),
          .ended = time_if_set(record.ended()),
          .metrics = metrics_of(progress),
          .persistent_data =
              progress.has_persistent_data() ? std::optional{progress.persistent_data()} : std::nullopt,
          .failure = failure_in(record)};
}

JobExecution job_execution(const std::string& job, const messages::JobExecution& record) {
  return {.id = record.id(),
          .instance_id = record.instance(),
          .job = job,
          .batch_status = batch_status(record.status()),
          .exit_status = record.exit_status(),
          .params = params_of(record.parameters()),
          .created = time_of(record.created()),
          .started = time_if_set(record.started()),
          .ended = time_if_set(record.ended()),
          .failure = failure_in(record)};
}

}  // namespace job
}  // namespace weir
