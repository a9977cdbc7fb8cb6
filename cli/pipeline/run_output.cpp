#include "cli/pipeline/run_output.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/text.hpp"

namespace weir::cli {

std::string time_taken(const TaskStatus& task, Time now) {
  const std::optional<Time> until = task.state == State::running ? now : task.ended;
  return task.started && until ? format_duration(*until - *task.started) : "";
}

std::string remark(const TaskStatus& task, Time now) {
  std::string cause = task.failure ? task.failure->message : "";
  if (task.restart_due) {
    return fmt::format("again in {}{}{}", format_duration(*task.restart_due - now), cause.empty() ? "" : ": ",
                       cause);
  }
  if (!task.waiting.empty()) return "waiting: " + task.waiting;
  if (task.paused) return "paused";
  if (task.metrics.held_by_policy) return "held by its breaker";
  return cause;
}

std::string status_table(const RunStatus& status, Time now) {
  std::vector<Row> run{
      {"id", status.id}, {"pipeline", status.pipeline}, {"state", std::string{to_string(status.state)}}};
  if (status.state == State::running) {
    run.push_back({"owner", status.owner.empty() ? "none; it waits to be resumed" : status.owner});
  }
  if (!status.parent.empty()) run.push_back({"parent", status.parent});
  run.push_back({"created", format_time(status.created)});
  if (status.ended) run.push_back({"ended", format_time(*status.ended)});
  for (const auto& [name, value] : status.params) run.push_back({"param", fmt::format("{}={}", name, value)});
  for (const Failure& failure : status.failures) run.push_back({"failure", to_string(failure)});
  if (status.tasks.empty()) return format_table(std::move(run));

  std::vector<Row> tasks{{"TASK", "STATE", "ATTEMPTS", "TIME", "NODE", "NOTE"}};
  for (const TaskStatus& task : status.tasks) {
    tasks.push_back({task.name, std::string{to_string(task.state)}, std::to_string(task.attempts),
                     time_taken(task, now), task.node, remark(task, now)});
  }
  return format_table(std::move(run)) + '\n' + format_table(std::move(tasks));
}

std::string list_table(const RunPage& page) {
  const bool has_job = std::ranges::any_of(page.runs, &RunSummary::is_job);
  std::vector<Row> rows{{"ID", has_job ? "NAME" : "PIPELINE", "STATE", "CREATED", "TIME"}};
  for (const RunSummary& run : page.runs) {
    rows.push_back({run.id, run.pipeline, std::string{to_string(run.state)}, format_time(run.created),
                    run.ended ? format_duration(*run.ended - run.created) : ""});
  }
  return format_table(std::move(rows));
}

Row history_row(const HistoryEntry& entry) {
  return {std::to_string(entry.number),
          format_time(entry.time),
          entry.event,
          entry.task,
          entry.attempt > 0 ? std::to_string(entry.attempt) : "",
          entry.detail};
}

std::string history_table(const std::vector<HistoryEntry>& entries) {
  std::vector<Row> rows{{"#", "TIME", "EVENT", "TASK", "ATTEMPT", "DETAIL"}};
  for (const HistoryEntry& entry : entries) rows.push_back(history_row(entry));
  return format_table(std::move(rows));
}

}  // namespace weir::cli
