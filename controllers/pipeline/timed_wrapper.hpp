#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <weir/pipeline_controller.hpp>

namespace weir {

/// A wrapper that keeps one timer for each task, unseen by the inner controller.
///
/// Its tags are "PREFIX:TASK". An inner tag that begins with the prefix gains a "+" after it on the way out
/// and loses it on the way in, so wrappers of one kind can be nested.
class TimedWrapper : public WrappingController {
 public:
  TimedWrapper(std::unique_ptr<PipelineController> inner, std::string prefix);

  PipelineActions on_timer(const PipelineView& view, const std::string& tag) final;

 protected:
  virtual PipelineActions on_task_timer(const PipelineView& view, const TaskId& task) = 0;

  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override;

  /// Replaces the task's timer. One that is set for `forever` is only dropped.
  PipelineActions set_timer(const TaskId& task, Duration delay) const;
  PipelineActions cancel_timer(const TaskId& task) const { return set_timer(task, forever); }

 private:
  std::string prefix_;
};

/// Nothing may follow an action that ends the run, so a wrapper puts its own before the inner controller's.
PipelineActions operator+(PipelineActions first, PipelineActions second);

}  // namespace weir
