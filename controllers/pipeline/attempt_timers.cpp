// The wrappers whose timer runs while an attempt does: timeouts and autoscaling. The timers are durable and
// the rest is in the view, so they save nothing.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/controllers.hpp>

#include "controllers/pipeline/timed_wrapper.hpp"
#include "core/overloaded.hpp"

namespace weir {
namespace {

class AttemptTimer : public TimedWrapper {
 public:
  using TimedWrapper::TimedWrapper;

 protected:
  /// The time from the start of an attempt to its timer, or `forever` for none.
  virtual Duration delay_for(const TaskInfo& task) const = 0;
  virtual PipelineActions on_due(const PipelineView& view, const TaskInfo& task) = 0;

 private:
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) final {
    PipelineActions own;
    const auto update = [&](const TaskId& task, bool running) {
      const Duration delay = delay_for(view.graph().task(task));
      if (delay != forever) own = std::move(own) + (running ? set_timer(task, delay) : cancel_timer(task));
    };
    std::visit(Overloaded{[&](const TaskStarted& started) { update(started.task, true); },
                          [&](const TaskCompleted& completed) { update(completed.task, false); },
                          [&](const TaskCancelled& cancelled) { update(cancelled.task, false); },
                          [&](const TaskFailed& failed) { update(failed.task, false); },
                          [&](const PipelineResumed& resumed) {
                            for (const TaskId& task : resumed.cut_off) update(task, false);
                          },
                          [](const auto&) {}},
               event);
    return std::move(own) + TimedWrapper::otherwise(view, event);
  }

  PipelineActions on_task_timer(const PipelineView& view, const TaskId& task) final {
    // A wrapper further out may have kept the attempt's end to itself.
    if (view.state(task) != State::running) return {};
    return on_due(view, view.graph().task(task));
  }
};

class TimeoutController final : public AttemptTimer {
 public:
  TimeoutController(std::unique_ptr<PipelineController> inner,
                    std::function<Duration(const TaskInfo&)> timeout_for)
      : AttemptTimer{std::move(inner), "weir.timeout"}, timeout_for_{std::move(timeout_for)} {}

 private:
  Duration delay_for(const TaskInfo& task) const override { return timeout_for_(task); }

  PipelineActions on_due(const PipelineView& /*view*/, const TaskInfo& task) override {
    const std::string message = fmt::format("timed out after {}s", timeout_for_(task).count());
    return {FailTask{task.name, {.message = message, .kind = FailureKind::timeout, .task = task.name}}};
  }

  std::function<Duration(const TaskInfo&)> timeout_for_;
};

class AutoscaleController final : public AttemptTimer {
 public:
  AutoscaleController(std::unique_ptr<PipelineController> inner,
                      std::function<Autoscale(const TaskInfo&)> autoscale_for)
      : AttemptTimer{std::move(inner), "weir.autoscale"}, autoscale_for_{std::move(autoscale_for)} {}

 private:
  Duration delay_for(const TaskInfo& task) const override {
    const Autoscale autoscale = autoscale_for_(task);
    return autoscale.max_workers > task.options.workers && !task.sources.empty() ? autoscale.interval
                                                                                 : forever;
  }

  PipelineActions on_due(const PipelineView& view, const TaskInfo& task) override {
    PipelineActions actions = set_timer(task.name, delay_for(task));
    const int workers = view.desired_workers(task.name);
    const int wanted = workers_wanted(task, workers, view.metrics(task.name));
    if (wanted != workers) actions.emplace_back(ScaleTask{task.name, wanted});
    return actions;
  }

  int workers_wanted(const TaskInfo& task, int workers, const TaskMetrics& metrics) const {
    if (metrics.queue_depth == 0) return workers > task.options.workers ? workers - 1 : workers;
    // More workers would not drain a queue that waits for a breaker.
    const bool piling_up =
        !metrics.held_by_policy &&
        std::cmp_greater_equal(metrics.queue_depth, std::min(workers, task.options.capacity));
    const int most = autoscale_for_(task).max_workers;
    return piling_up && workers < most ? std::min(2 * workers, most) : workers;
  }

  std::function<Autoscale(const TaskInfo&)> autoscale_for_;
};

}  // namespace

std::unique_ptr<PipelineController> with_timeouts(std::unique_ptr<PipelineController> inner,
                                                  std::function<Duration(const TaskInfo&)> timeout_for) {
  return std::make_unique<TimeoutController>(std::move(inner), std::move(timeout_for));
}

std::unique_ptr<PipelineController> with_autoscaling(
    std::unique_ptr<PipelineController> inner, std::function<Autoscale(const TaskInfo&)> autoscale_for) {
  return std::make_unique<AutoscaleController>(std::move(inner), std::move(autoscale_for));
}

}  // namespace weir
