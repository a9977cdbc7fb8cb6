#include "cli/flow/flow_output.hpp"

#include <fmt/core.h>

#include "cli/pipeline/run_output.hpp"
#include "cli/text.hpp"

namespace weir::cli {
namespace {

using Kind = FlowPart::Kind;

std::string key_text(const Key& key) {
  return key.instance ? fmt::format("{}[{}]", key.name, *key.instance) : key.name;
}

std::string execution_note(const ExecutionStatus& execution) {
  std::string note = execution.waiting_for;
  const auto add = [&](const std::string& part) { note += (note.empty() ? "" : "; ") + part; };
  if (execution.not_before) add("not before " + format_time(*execution.not_before));
  if (execution.last_failure) add(execution.last_failure->message);
  return note;
}

/// Nothing if there is only the heading.
std::string section(std::vector<Row> rows) {
  return rows.size() == 1 ? "" : '\n' + format_table(std::move(rows));
}

}  // namespace

std::string flow_list_table(const FlowPage& page) {
  std::vector<Row> rows{{"TYPE", "ID", "STATE", "STARTED", "TIME", "NOTE"}};
  for (const FlowSummary& run : page.runs) {
    rows.push_back({run.type, run.id, std::string{to_string(run.state)}, format_time(run.started),
                    run.ended ? format_duration(*run.ended - run.started) : "", run.reason});
  }
  return format_table(std::move(rows)) + next_page_hint(page.next);
}

std::string flow_status_table(const FlowStatus& status, const FlowValues& values) {
  std::vector<Row> run{{"type", status.type},
                       {"id", status.id},
                       {"run", status.run_id},
                       {"state", std::string{to_string(status.state)}},
                       {"started", format_time(status.started)}};
  if (status.ended) run.push_back({"ended", format_time(*status.ended)});
  if (!status.reason.empty()) run.push_back({"reason", status.reason});
  for (const std::string& bytes : status.outputs)
    run.push_back({"output", to_text(values.show(Kind::output, "", bytes))});

  std::vector<Row> executions{{"EXECUTION", "STAGE", "ATTEMPT", "NOTE"}};
  for (const ExecutionStatus& execution : status.executions) {
    executions.push_back(
        {execution.id, execution.stage, std::to_string(execution.attempt), execution_note(execution)});
  }
  std::vector<Row> attributes{{"ATTRIBUTE", "VALUE"}};
  for (const auto& [key, bytes] : status.attributes) {
    attributes.push_back({key_text(key), to_text(values.show(Kind::attribute, key.name, bytes))});
  }
  std::vector<Row> channels{{"CHANNEL", "PENDING"}};
  for (const auto& [key, size] : status.channels) channels.push_back({key_text(key), std::to_string(size)});
  return format_table(std::move(run)) + section(std::move(executions)) + section(std::move(attributes)) +
         section(std::move(channels));
}

std::string flow_history_table(const std::vector<HistoryEntry>& entries, const FlowValues& values) {
  std::vector<Row> rows{{"#", "TIME", "EVENT", "EXECUTION", "ATTEMPT", "DETAIL"}};
  for (const HistoryEntry& entry : entries) {
    const std::optional<Json> value = json::payload(entry, values);
    Row& row = rows.emplace_back(history_row(entry));
    if (value && !value->has_null_value()) row.back() += ' ' + to_text(*value);
  }
  return format_table(std::move(rows));
}

}  // namespace weir::cli
