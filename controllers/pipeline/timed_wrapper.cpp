#include "controllers/pipeline/timed_wrapper.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir {
namespace {

std::string* tag_of(PipelineAction& action) {
  if (auto* set = std::get_if<SetTimer>(&action)) return &set->tag;
  auto* cancel = std::get_if<CancelTimer>(&action);
  return cancel != nullptr ? &cancel->tag : nullptr;
}

}  // namespace

TimedWrapper::TimedWrapper(std::unique_ptr<PipelineController> inner, std::string prefix)
    : WrappingController{std::move(inner)}, prefix_{std::move(prefix)} {}

PipelineActions TimedWrapper::on_timer(const PipelineView& view, const std::string& tag) {
  if (!tag.starts_with(prefix_)) return otherwise(view, TimerFired{tag});
  const std::string rest = tag.substr(prefix_.size() + 1);
  if (tag[prefix_.size()] == '+') return otherwise(view, TimerFired{prefix_ + rest});
  // A timer outlives its task if the run was resumed under a changed definition.
  if (!view.graph().indexes.contains(rest)) return {};
  return on_task_timer(view, rest);
}

PipelineActions TimedWrapper::otherwise(const PipelineView& view, const PipelineEvent& event) {
  PipelineActions actions = WrappingController::otherwise(view, event);
  for (PipelineAction& action : actions) {
    std::string* tag = tag_of(action);
    if (tag != nullptr && tag->starts_with(prefix_)) tag->insert(prefix_.size(), 1, '+');
  }
  return actions;
}

PipelineActions TimedWrapper::set_timer(const TaskId& task, Duration delay) const {
  const std::string tag = prefix_ + ':' + task;
  if (delay == forever) return {CancelTimer{tag}};
  return {CancelTimer{tag}, SetTimer{delay, tag}};
}

PipelineActions operator+(PipelineActions first, PipelineActions second) {
  if (first.empty()) return second;
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

}  // namespace weir
