#include "json/runs.hpp"

#include <array>

namespace weir::json {
namespace {

void fill_shape(output::Task& out, const TaskShape& shape) {
  for (const TaskId& source : shape.sources) out.add_from(valid_utf8(source));
  for (const TaskId& needed : shape.needs) out.add_needs(valid_utf8(needed));
  out.set_workers(shape.workers);
  out.set_finally(shape.finally);
  out.set_region(static_cast<std::uint32_t>(shape.region));
  out.set_queue_capacity(shape.capacity);
}

void fill_breaker(output::Task& out, const BreakerStatus& breaker) {
  constexpr std::array positions{"closed", "open", "half_open"};
  out.set_breaker(positions.at(static_cast<std::size_t>(breaker.position)));
  if (breaker.position == BreakerStatus::Position::open && breaker.until != never)
    *out.mutable_breaker_until() = timestamp(breaker.until);
}

void fill_task(output::Task& out, const TaskStatus& task) {
  out.set_state(std::string{to_string(task.state)});
  out.set_attempts(task.attempts);
  out.set_paused(task.paused);
  if (task.started) *out.mutable_started() = timestamp(*task.started);
  if (task.ended) *out.mutable_ended() = timestamp(*task.ended);
  if (task.restart_due) *out.mutable_restart_due() = timestamp(*task.restart_due);
  if (task.failure) *out.mutable_failure() = of(*task.failure);
  out.set_node(valid_utf8(task.node));
  out.set_waiting(valid_utf8(task.waiting));
  out.set_consumed(number(task.metrics.consumed));
  out.set_produced(number(task.metrics.produced));
  out.set_queue_depth(number(task.metrics.queue_depth));
  out.set_live_workers(number(task.metrics.live_workers));
  out.set_waits(number(task.metrics.waits));
  out.set_stalls(number(task.metrics.stalls));
  fill_shape(out, task.shape);
  if (task.shape.has_breaker) fill_breaker(out, task.metrics.breaker);
}

template <class Message>
void fill_run(Message& out, const RunSummary& run) {
  out.set_id(valid_utf8(run.id));
  out.set_pipeline(valid_utf8(run.pipeline));
  out.set_state(std::string{to_string(run.state)});
  *out.mutable_created() = timestamp(run.created);
  if (run.ended) *out.mutable_ended() = timestamp(*run.ended);
  out.set_parent(valid_utf8(run.parent));
  for (const Failure& failure : run.failures) *out.add_failures() = of(failure);
  out.set_is_job(run.is_job);
}

}  // namespace

output::Summary of(const RunSummary& run) {
  output::Summary out;
  fill_run(out, run);
  return out;
}

output::Status of(const RunStatus& status) {
  output::Status out;
  fill_run(out, status);
  out.set_owner(valid_utf8(status.owner));
  fill(*out.mutable_params(), status.params);
  if (status.measured) *out.mutable_measured() = timestamp(*status.measured);
  auto& tasks = *out.mutable_tasks();
  for (std::uint32_t order = 0; const TaskStatus& task : status.tasks) {
    output::Task& added = tasks[valid_utf8(task.name)];
    fill_task(added, task);
    added.set_order(order++);
  }
  for (const TaskId& task : status.bottlenecks()) tasks[valid_utf8(task)].set_bottleneck(true);
  return out;
}

output::List of(const RunPage& page) {
  output::List out;
  for (const RunSummary& run : page.runs) *out.add_runs() = of(run);
  out.set_next(valid_utf8(page.next));
  return out;
}

output::Graph of(const Graph& graph) {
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
  return out;
}

output::History history(const std::string& id, const std::vector<HistoryEntry>& entries) {
  output::History out;
  out.set_id(valid_utf8(id));
  for (const HistoryEntry& entry : entries) add_entry(out, entry).set_task(valid_utf8(entry.task));
  return out;
}

output::Receipt receipt(const std::string& id, bool accepted) {
  output::Receipt out;
  out.set_id(valid_utf8(id));
  out.set_accepted(accepted);
  return out;
}

std::string state_of(const NodeStatus& node) {
  return node.overdue ? "overdue" : node.draining ? "draining" : "up";
}

output::Nodes of(const std::vector<NodeStatus>& nodes) {
  output::Nodes out;
  for (const NodeStatus& node : nodes) {
    auto& added = *out.add_nodes();
    added.set_name(valid_utf8(node.name));
    *added.mutable_started() = timestamp(node.started);
    added.set_id(valid_utf8(node.id));
    for (const std::string& label : node.labels) added.add_labels(valid_utf8(label));
    added.set_regions(number(node.regions));
    added.set_state(state_of(node));
    for (const HostedWork& work : node.hosts) {
      auto& hosted = *added.add_hosts();
      hosted.set_kind(work.kind);
      hosted.set_name(valid_utf8(work.name));
      hosted.set_held(number(work.held));
    }
  }
  return out;
}

}  // namespace weir::json
