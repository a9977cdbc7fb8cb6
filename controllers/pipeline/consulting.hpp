#pragma once

// What all that call users' controllers must do alike.

#include <memory>
#include <string>

#include "controllers/pipeline/task_option_wrappers.hpp"

namespace weir {

/// A run's controller, inside those that its tasks' options ask for, with its saved state restored.
inline std::unique_ptr<PipelineController> make_controller(
    const ControllerFactory& factory, const std::string& saved,
    std::function<std::unique_ptr<CallPolicy>(const TaskInfo&)> policy_for) {
  auto own = factory ? factory() : std::make_unique<DefaultPipelineController>();
  if (!own) throw Error{"the controller's factory returned null"};
  auto whole = with_task_options(std::move(own), std::move(policy_for));
  if (!saved.empty()) whole->restore(saved);
  return whole;
}

inline void check_heartbeat_interval(Duration interval) {
  if (!(interval > Duration::zero())) throw Error{"the heartbeat interval must be positive"};
}

}  // namespace weir
