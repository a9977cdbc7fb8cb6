#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weir/pipeline_controller.hpp>

#include "testing/run_rig.hpp"

namespace weir::test {

struct TaskSpec {
  TaskId name = {};
  std::vector<TaskId> from = {};
  std::vector<TaskId> needs = {};
  TaskOptions options = {};
  /// For a task with an input and no subscriber.
  bool per_item = false;
};

/// A RunRig on a pipeline that is given as a list of tasks, whose controller is listened to.
class Scenario : public testing::RunRig {
 public:
  explicit Scenario(std::vector<TaskSpec> specs, PipelineOptions pipeline_options = {});

  /// Checks the results of each line, which is `command => results`.
  void play(std::string_view transcript);
  /// The events that the user's controller has had since this was last called.
  std::string heard() { return testing::take_joined(heard_); }

  // These take effect at the next `begin` or `crash`.
  std::vector<TaskSpec> tasks;
  PipelineOptions options;
  ControllerFactory controller = [] { return std::make_unique<DefaultPipelineController>(); };

  /// Answers that replace the controller's, by the event as `heard` gives it.
  std::map<std::string, PipelineActions> replies;

 private:
  class Spy;

  std::vector<std::string> heard_;
};

/// Retries with no jitter, after 1 s, 2 s, 4 s and so on.
inline Retry steady_retry(int attempts) { return {.attempts = attempts, .jitter = 0}; }

}  // namespace weir::test
