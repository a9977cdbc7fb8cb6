#include <fmt/core.h>

#include <weir/task_context.hpp>

#include "actors/node.hpp"
#include "actors/pipeline/run.hpp"
#include "actors/pipeline/task_worker.hpp"
#include "core/pipeline/fingerprints.hpp"
#include "core/random_id.hpp"

namespace weir {
namespace {

TaskWorker& engine(const std::shared_ptr<detail::Worker>& worker) {
  return static_cast<TaskWorker&>(*worker);
}

/// Passes a parent's stop on to its nested run.
void stop_nested(Run& child, StopReason reason) {
  if (reason == StopReason::shutdown || reason == StopReason::lease_lost)
    return child.suspend(reason, forever);
  child.request_locally(reason == StopReason::terminated ? messages::Request::TERMINATE
                                                         : messages::Request::CANCEL);
}

}  // namespace

const std::string& TaskContext::run_id() const { return engine(worker_).attempt().tenure->id; }
const TaskId& TaskContext::task() const { return engine(worker_).attempt().info().name; }
int TaskContext::attempt() const { return engine(worker_).attempt_number(); }
int TaskContext::worker() const { return engine(worker_).id(); }
const Params& TaskContext::params() const { return engine(worker_).attempt().tenure->params; }
std::string TaskContext::idempotency_key() const {
  return fmt::format("{}:{}/{}", run_id().size(), run_id(), task());
}
State TaskContext::outcome() const { return engine(worker_).attempt().start.outcome; }
std::stop_token TaskContext::stop_token() const { return engine(worker_).control().handler_token(); }
StopReason TaskContext::stop_reason() const { return engine(worker_).control().handler_reason(); }
std::stop_token TaskContext::abandon_token() const { return engine(worker_).control().abandon_token(); }
void TaskContext::sleep_for(Duration duration) const { engine(worker_).control().sleep_for(duration); }

const std::string& TaskContext::param(std::string_view name) const {
  const auto found = params().find(name);
  if (found == params().end()) throw NotFound{fmt::format(R"(the run has no param "{}")", name)};
  return found->second;
}

void TaskContext::close_input() const {
  if (const auto region = engine(worker_).region()) worker_->close_input();
}

void TaskContext::count(std::string_view metric, std::uint64_t amount) const {
  const Attempt& attempt = engine(worker_).attempt();
  if (engine(worker_).region()) attempt.tenure->board->count(attempt.start.task, metric, amount);
}

void TaskContext::on_region_completed(std::function<void(std::stop_token)> action) const {
  if (const auto region = engine(worker_).region()) region->on_completed(std::move(action));
}

void TaskContext::forbid_restart(std::string reason) const {
  const auto region = engine(worker_).region();
  if (!region) return;
  region->forbid_restart(std::move(reason));
  const Attempt& attempt = engine(worker_).attempt();
  attempt.tenure->progress->ban(attempt.start.task, region->restart_forbidden());
}

void TaskContext::run_nested(const Pipeline& child, const Params& params) const {
  run_nested(make_plan(child), params, "");
}

void TaskContext::run_nested(std::shared_ptr<const Plan> child, const Params& params,
                             const std::string& version) const {
  TaskWorker& worker = engine(worker_);
  const Attempt& attempt = worker.attempt();
  const auto region = worker.region();
  if (!region || stop_requested()) throw Stopped{};
  const TaskInfo& info = attempt.info();
  if (info.options.workers > 1) throw InvalidArgument{"a task that runs a nested pipeline has one worker"};

  const bool afresh = !info.sources.empty() || !info.subscribers.empty() || info.options.finally;
  const RunRequest request{.id = RunLayout::nested_id(run_id(), task()),
                           .params = params,
                           .parent = run_id(),
                           .salt = afresh ? random_id() : region->inputs_fingerprint() + version};
  try {
    const std::shared_ptr<Run> run = attempt.tenure->node->run(std::move(child), request);
    const std::stop_callback on_stop{stop_token(), [&] { stop_nested(*run, stop_reason()); }};
    const std::stop_callback on_abandon{abandon_token(),
                                        [&] { run->request_locally(messages::Request::TERMINATE); }};
    const Outcome outcome = run->result().get();
    if (outcome.completed()) return;
    if (!outcome.failures.empty()) throw Error{to_string(outcome.failures.front())};
    if (!stop_requested()) throw Error{fmt::format(R"(the nested run "{}" was cancelled)", request.id)};
  } catch (const ShutDown&) {
    // The parent's own stop may still be on its way.
    sleep_for(forever);
  }
  throw Stopped{};
}

std::string TaskContext::run_flow(const std::string& type, std::string input) const {
  TaskWorker& worker = engine(worker_);
  const auto region = worker.region();
  if (!region || stop_requested()) throw Stopped{};
  const Tenure& tenure = *worker.attempt().tenure;
  const std::string id =
      fmt::format("{}/{}/{}.{}/{}", run_id(), task(), tenure.round, attempt(), id_from(input));
  const AnyFlow flow{tenure.services, type, id};
  flow.start(std::move(input)).get();

  const Promise<std::optional<FlowOutcome>> first;
  flow.outcome().on_ready(
      [first](const Future<FlowOutcome>& ended) { first.set_from([&] { return ended.get(); }); });
  const auto terminate = [&] {
    flow.terminate().on_ready([first](const Future<void>& /*sent*/) { first.set_value(std::nullopt); });
  };
  const auto pass_stop_on = [&] {
    const StopReason reason = stop_reason();
    if (reason == StopReason::terminated) return terminate();
    // The flow goes on, and the same attempt will find it again.
    if (reason == StopReason::shutdown || reason == StopReason::lease_lost ||
        reason == StopReason::region_restart) {
      return first.set_value(std::nullopt);
    }
    flow.cancel();
  };
  const std::stop_callback on_stop{stop_token(), pass_stop_on};
  // A compensation that outlasts the task's stop timeout is left to finish by itself.
  const std::stop_callback on_abandon{abandon_token(), [&] {
                                        if (stop_reason() != StopReason::terminated)
                                          first.set_value(std::nullopt);
                                      }};
  const std::optional<FlowOutcome> outcome = first.future().get();
  if (!outcome || (stop_requested() && !outcome->completed())) throw Stopped{};
  return outcome->result();
}

Stage<void, void> Pipeline::nest(TaskId name, const Pipeline& child, TaskOptions options) {
  std::shared_ptr<const Plan> plan = make_plan(child);
  const auto handler = [plan, version = options.version](TaskContext& context) {
    context.run_nested(plan, context.params(), version);
  };
  // A change to the child is a change to this task. The child bounds its own stops.
  options.version += fingerprint(plan->graph, plan->graph.options.params, "").whole;
  options.stop_timeout = forever;
  // No other node hosts the child, so it runs whole where this task does.
  for (const RegionInfo& region : plan->graph.regions) {
    options.on.insert(options.on.end(), region.on.begin(), region.on.end());
    options.with_owner = options.with_owner || region.with_owner;
  }
  return task(std::move(name), handler, std::move(options));
}

}  // namespace weir
