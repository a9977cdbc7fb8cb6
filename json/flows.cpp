#include "json/flows.hpp"

namespace weir::json {
namespace {

using Kind = FlowPart::Kind;

template <class Message>
Message about(const AnyFlow& flow) {
  Message out;
  out.set_type(valid_utf8(flow.type()));
  out.set_id(valid_utf8(flow.id()));
  return out;
}

template <class Message>
void fill_flow(Message& out, const FlowSummary& run) {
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
  if (execution.last_failure) *out.mutable_last_failure() = of(*execution.last_failure);
}

}  // namespace

std::optional<Json> payload(const HistoryEntry& entry, const FlowValues& values) {
  if (entry.event != "event") return std::nullopt;
  return values.show(Kind::event, entry.detail, entry.payload);
}

output::FlowSummary of(const FlowSummary& run) {
  output::FlowSummary out;
  fill_flow(out, run);
  return out;
}

output::FlowList of(const FlowPage& page) {
  output::FlowList out;
  for (const FlowSummary& run : page.runs) *out.add_runs() = of(run);
  out.set_next(valid_utf8(page.next));
  return out;
}

output::FlowStatus of(const FlowStatus& status, const FlowValues& values) {
  output::FlowStatus out;
  fill_flow(out, status);
  for (const ExecutionStatus& execution : status.executions)
    fill_execution(*out.add_executions(), execution, values);
  for (const auto& [key, bytes] : status.attributes) {
    *fill_key(*out.add_attributes(), key).mutable_value() = values.show(Kind::attribute, key.name, bytes);
  }
  for (const auto& [key, size] : status.channels) fill_key(*out.add_channels(), key).set_size(number(size));
  for (const std::string& bytes : status.outputs) *out.add_outputs() = values.show(Kind::output, "", bytes);
  return out;
}

output::FlowHistory history(const AnyFlow& flow, const std::vector<HistoryEntry>& entries,
                            const FlowValues& values) {
  auto out = about<output::FlowHistory>(flow);
  for (const HistoryEntry& entry : entries) {
    output::FlowHistory::Entry& added = add_entry(out, entry);
    added.set_execution(valid_utf8(entry.task));
    if (std::optional<Json> value = payload(entry, values)) *added.mutable_payload() = std::move(*value);
  }
  return out;
}

output::FlowStart flow_start(const AnyFlow& flow, const Started& started,
                             const std::optional<FlowOutcome>& outcome, const FlowValues& values) {
  auto out = about<output::FlowStart>(flow);
  out.set_run_id(valid_utf8(started.run_id));
  out.set_is_new(started.is_new);
  if (outcome) {
    out.set_state(std::string{to_string(outcome->state)});
    if (outcome->completed()) *out.mutable_result() = values.show(Kind::output, "", outcome->result());
    if (outcome->failure) *out.mutable_failure() = of(*outcome->failure);
  }
  return out;
}

output::FlowValue flow_value(const Json& value) {
  output::FlowValue out;
  *out.mutable_value() = value;
  return out;
}

output::FlowReceipt receipt(const AnyFlow& flow, bool accepted) {
  auto out = about<output::FlowReceipt>(flow);
  out.set_accepted(accepted);
  return out;
}

}  // namespace weir::json
