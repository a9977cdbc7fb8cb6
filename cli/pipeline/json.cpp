#include "cli/pipeline/json.hpp"

#include "cli/json_parts.hpp"

namespace weir::cli {
namespace {

namespace output = messages::output;
using cli::fill;

void fill(output::Task& out, const TaskStatus& task) {
  out.set_state(std::string{to_string(task.state)});
  out.set_attempts(task.attempts);
  out.set_paused(task.paused);
  if (task.started) *out.mutable_started() = timestamp(*task.started);
  if (task.ended) *out.mutable_ended() = timestamp(*task.ended);
  if (task.restart_due) *out.mutable_restart_due() = timestamp(*task.restart_due);
  if (task.failure) fill(*out.mutable_failure(), *task.failure);
  out.set_node(valid_utf8(task.node));
  out.set_waiting(valid_utf8(task.waiting));
  out.set_consumed(static_cast<double>(task.metrics.consumed));
  out.set_produced(static_cast<double>(task.metrics.produced));
}

void fill(google::protobuf::Map<std::string, std::string>& out, const Params& params) {
  for (const auto& [name, value] : params) out[valid_utf8(name)] = valid_utf8(value);
}

template <class Message>
void fill_summary(Message& out, const RunSummary& run) {
  out.set_id(valid_utf8(run.id));
  out.set_pipeline(valid_utf8(run.pipeline));
  out.set_state(std::string{to_string(run.state)});
  *out.mutable_created() = timestamp(run.created);
  if (run.ended) *out.mutable_ended() = timestamp(*run.ended);
  out.set_parent(valid_utf8(run.parent));
  for (const Failure& failure : run.failures) fill(*out.add_failures(), failure);
}

}  // namespace

std::string status_json(const RunStatus& status) {
  output::Status out;
  fill_summary(out, status);
  out.set_owner(valid_utf8(status.owner));
  fill(*out.mutable_params(), status.params);
  for (const TaskStatus& task : status.tasks) fill((*out.mutable_tasks())[valid_utf8(task.name)], task);
  return to_json(out);
}

std::string list_json(const RunPage& page) {
  output::List out;
  for (const RunSummary& run : page.runs) fill_summary(*out.add_runs(), run);
  out.set_next(valid_utf8(page.next));
  return to_json(out);
}

std::string history_json(const std::string& id, const std::vector<HistoryEntry>& entries) {
  output::History out;
  out.set_id(valid_utf8(id));
  for (const HistoryEntry& entry : entries) {
    add_entry(out, entry).set_task(valid_utf8(entry.task));
  }
  return to_json(out);
}

std::string graph_json(const Graph& graph) {
  output::Graph out;
  out.set_name(valid_utf8(graph.name));
  fill(*out.mutable_params(), graph.options.params);
  for (const TaskInfo& task : graph.tasks) {
    output::Graph::Task& added = (*out.mutable_tasks())[valid_utf8(task.name)];
    for (const std::size_t source : task.sources) added.add_from(valid_utf8(graph.tasks[source].name));
    for (const std::size_t needed : task.needs) added.add_needs(valid_utf8(graph.tasks[needed].name));
    for (const std::string& label : task.options.on) added.add_on(valid_utf8(label));
    added.set_workers(task.options.workers);
    added.set_finally(task.options.finally);
    added.set_region(static_cast<std::uint32_t>(task.region));
  }
  return to_json(out);
}

std::string receipt_json(const std::string& id, bool accepted) {
  output::Receipt out;
  out.set_id(valid_utf8(id));
  out.set_accepted(accepted);
  return to_json(out);
}

}  // namespace weir::cli
