#pragma once

#include <atomic>
#include <stdexcept>
#include <string>
#include <vector>

#include "test/support/runtimes.hpp"

BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::TakeStatus)

namespace weir::test {

inline Stage<void, int> count_to(Pipeline& pipeline, int end, int first = 0, TaskId name = "count") {
  return pipeline.source<int>(std::move(name), [first, end](Sink<int>& out) {
    for (int value = first; value < end; ++value) out.put(value);
  });
}

/// A pipeline, and runtimes on a virtual clock that share one store.
struct Fixture : SharedStore {
  static Outcome wait(const RunHandle& run) { return run.result().get(60s); }
  static TaskMetrics metrics(const RunHandle& run, const TaskId& task) {
    return run.snapshot().task(task).metrics;
  }
  [[nodiscard]] static bool reaches(const RunHandle& run, const TaskId& task, State state) {
    return eventually([&] { return run.snapshot().task(task).state == state; });
  }

  /// In a runtime that ends with the run, so that no handler outlives what the test gave it.
  Outcome run(const std::string& id = "run", const Params& params = {}) {
    Runtime runtime{options()};
    return wait(runtime.run(pipeline, id, params));
  }

  Pipeline pipeline{"test"};
};

/// The default controller, with a function that gets each event first and may answer it.
class Scripted : public DefaultPipelineController {
 public:
  using Script = std::function<std::optional<PipelineActions>(const PipelineView&, const PipelineEvent&)>;

  static ControllerFactory with(Script script, Duration heartbeat = default_heartbeat_interval) {
    return [script = std::move(script), heartbeat] {
      auto controller = std::make_unique<Scripted>();
      controller->script_ = script;
      controller->heartbeat_ = heartbeat;
      return controller;
    };
  }

  /// Restarts a task at once after its first failure.
  static ControllerFactory retrying_once() {
    return with(
        [](const PipelineView& /*view*/, const PipelineEvent& event) -> std::optional<PipelineActions> {
          const auto* const failed = std::get_if<TaskFailed>(&event);
          if (failed == nullptr || failed->attempt > 1) return std::nullopt;
          return PipelineActions{RestartTask{failed->task}};
        });
  }

  /// Takes each list of actions in turn at a heartbeat, which comes every 7 seconds.
  static ControllerFactory at_heartbeats(std::atomic<int>& beats, std::vector<PipelineActions> replies) {
    return with(
        [&beats, replies = std::move(replies), next = std::size_t{0}](
            const PipelineView& /*view*/,
            const PipelineEvent& event) mutable -> std::optional<PipelineActions> {
          if (!std::holds_alternative<Heartbeat>(event)) return std::nullopt;
          ++beats;
          if (next == replies.size()) return std::nullopt;
          return replies[next++];
        },
        7s);
  }

  PipelineActions on_event(const PipelineView& view, const PipelineEvent& event) override {
    std::optional<PipelineActions> actions = script_(view, event);
    return actions ? std::move(*actions) : DefaultPipelineController::on_event(view, event);
  }
  Duration heartbeat_interval() const override { return heartbeat_; }

 private:
  Script script_;
  Duration heartbeat_{};
};

}  // namespace weir::test
