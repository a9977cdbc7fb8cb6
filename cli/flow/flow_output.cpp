#include "cli/flow/flow_output.hpp"

#include <fmt/core.h>

#include "cli/json_parts.hpp"
#include "cli/tables.hpp"
#include "cli/text.hpp"
#include "messages/flow_output.pb.h"

namespace weir::cli {
namespace {

namespace output = messages::output;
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

std::optional<Json> payload(const HistoryEntry& entry, const FlowValues& values) {
  if (entry.event != "event") return std::nullopt;
  return values.show(Kind::event, entry.detail, entry.payload);
}

template <class Message>
Message about(const AnyFlow& flow) {
  Message out;
  out.set_type(valid_utf8(flow.type()));
  out.set_id(valid_utf8(flow.id()));
  return out;
}

template <class Message>
void fill_summary(Message& out, const FlowSummary& run) {
  out.set_type(valid_utf8(run.type));
  out.set_id(valid_utf8(run.id));
  out.set_run_id(valid_utf8(run.run_id));
  out.set_state(std::string{to_string(run.state)});
  *out.mutable_started() = timestamp(run.started);
  if (run.ended) *out.mutable_ended() = timestamp(*run.ended);
  out.set_reason(valid_utf8(run.reason));
}

template <class Message>
Message& fill_key(Message& out, const Key& key) {
  out.set_name(valid_utf8(key.name));
  if (key.instance) out.set_instance(valid_utf8(*key.instance));
  return out;
}

void fill_execution(output::FlowStatus::Execution& out, const ExecutionStatus& execution,
                    const FlowValues& values) {
  out.set_id(valid_utf8(execution.id));
  out.set_step(valid_utf8(execution.step));
  out.set_stage(execution.stage);
  out.set_attempt(execution.attempt);
  *out.mutable_input() = values.show(Kind::step, execution.step, execution.input);
  if (execution.not_before) *out.mutable_not_before() = timestamp(*execution.not_before);
  out.set_waiting_for(valid_utf8(execution.waiting_for));
  if (execution.last_failure) fill(*out.mutable_last_failure(), *execution.last_failure);
}

}  // namespace

std::string flow_list_table(const FlowPage& page) {
  std::vector<Row> rows{{"TYPE", "ID", "STATE", "STARTED", "TIME", "NOTE"}};
  for (const FlowSummary& run : page.runs) {
    rows.push_back({run.type, run.id, std::string{to_string(run.state)}, format_time(run.started),
                    run.ended ? format_duration(*run.ended - run.started) : "", run.reason});
  }
  const std::string more =
      page.next.empty() ? "" : fmt::format("for more, add --page {}\n", shell_word(page.next));
  return format_table(std::move(rows)) + more;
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
    const std::optional<Json> value = payload(entry, values);
    Row& row = rows.emplace_back(history_row(entry));
    if (value && !value->has_null_value()) row.back() += ' ' + to_text(*value);
  }
  return format_table(std::move(rows));
}

std::string flow_list_json(const FlowPage& page) {
  output::FlowList out;
  for (const FlowSummary& run : page.runs) fill_summary(*out.add_runs(), run);
  out.set_next(valid_utf8(page.next));
  return to_json(out);
}

std::string flow_status_json(const FlowStatus& status, const FlowValues& values) {
  output::FlowStatus out;
  fill_summary(out, status);
  for (const ExecutionStatus& execution : status.executions)
    fill_execution(*out.add_executions(), execution, values);
  for (const auto& [key, bytes] : status.attributes) {
    *fill_key(*out.add_attributes(), key).mutable_value() = values.show(Kind::attribute, key.name, bytes);
  }
  for (const auto& [key, size] : status.channels)
    fill_key(*out.add_channels(), key).set_size(static_cast<double>(size));
  for (const std::string& bytes : status.outputs) *out.add_outputs() = values.show(Kind::output, "", bytes);
  return to_json(out);
}

std::string flow_history_json(const AnyFlow& flow, const std::vector<HistoryEntry>& entries,
                              const FlowValues& values) {
  auto out = about<output::FlowHistory>(flow);
  for (const HistoryEntry& entry : entries) {
    output::FlowHistory::Entry& added = add_entry(out, entry);
    added.set_execution(valid_utf8(entry.task));
    if (std::optional<Json> value = payload(entry, values)) *added.mutable_payload() = std::move(*value);
  }
  return to_json(out);
}

std::string flow_start_json(const AnyFlow& flow, const Started& started,
                            const std::optional<FlowOutcome>& outcome, const FlowValues& values) {
  auto out = about<output::FlowStart>(flow);
  out.set_run_id(valid_utf8(started.run_id));
  out.set_is_new(started.is_new);
  if (outcome) {
    out.set_state(std::string{to_string(outcome->state)});
    if (outcome->completed()) *out.mutable_result() = values.show(Kind::output, "", outcome->result());
    if (outcome->failure) fill(*out.mutable_failure(), *outcome->failure);
  }
  return to_json(out);
}

std::string flow_value_json(const Json& value) {
  output::FlowValue out;
  *out.mutable_value() = value;
  return to_json(out);
}

std::string flow_receipt_json(const AnyFlow& flow, bool accepted) {
  auto out = about<output::FlowReceipt>(flow);
  out.set_accepted(accepted);
  return to_json(out);
}

}  // namespace weir::cli
