#include "core/pipeline/task_checks.hpp"

#include <fmt/core.h>

#include <weir/limits.hpp>

#include "core/names.hpp"
#include "core/require.hpp"

namespace weir {
namespace {

using detail::TaskKind;

void check_options(const TaskOptions& options, const detail::TaskBody& body) {
  check_workers(options.workers, body, "workers");
  require(options.capacity >= 1, "capacity must be at least 1");
  limits::queue_capacity.check(static_cast<std::size_t>(options.capacity), "capacity");
  require(options.timeout > Duration::zero(), "timeout must be positive");
  require(options.stop_timeout >= Duration::zero(), "stop_timeout must not be negative");
  options.retry.validate();
  options.breaker.validate();
  for (const std::string& label : options.on) check_name(label, "a label");

  if (options.autoscale.max_workers != 0) {
    require(body.input != nullptr, "autoscale follows the input queue, and the task has none");
    require(options.autoscale.max_workers >= options.workers, "autoscale.max_workers is below workers");
    require(options.autoscale.interval > Duration::zero(), "autoscale.interval must be positive");
    check_workers(options.autoscale.max_workers, body, "autoscale.max_workers");
  }
  require(!options.ordered || body.kind == TaskKind::per_item, "only a per-item task can be ordered");
  require(!options.hook.save == !options.hook.restore, "a checkpoint hook needs both save and restore");
  require(body.can_keep_item || (options.retry.attempts == 1 && !options.policy),
          "a retry needs the item again, so the handler must take a move-only item by const reference");
}

}  // namespace

void check_workers(int workers, const detail::TaskBody& body, std::string_view what) {
  if (workers < 1) throw InvalidArgument{fmt::format("{} must be at least 1", what)};
  limits::workers.check(static_cast<std::size_t>(workers), what);
  if (workers == 1) return;
  require(body.kind != TaskKind::resumable_source, "a resumable source has one worker");
  require(body.concurrent,
          "several workers cannot share a mutable handler; give it through weir::per_worker");
}

void check_task(const detail::TaskDefinition& task) {
  try {
    check_name(task.name, "a task's name");
  } catch (const InvalidArgument& error) {
    throw InvalidPipeline{error.what(), {task.name}};
  }
  try {
    check_options(task.options, task.body);
  } catch (const InvalidArgument& error) {
    throw InvalidPipeline{fmt::format("task \"{}\": {}", task.name, error.what()), {task.name}};
  }
}

}  // namespace weir
