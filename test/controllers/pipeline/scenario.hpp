#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/pipeline_controller.hpp>

#include "controllers/pipeline/run_machine.hpp"

namespace weir::test {

struct TaskSpec {
  TaskId name = {};
  std::vector<TaskId> from = {};
  std::vector<TaskId> needs = {};
  TaskOptions options = {};
  /// For a task with an input and no subscriber.
  bool per_item = false;
};

/// Drives a RunMachine and real controllers on one thread, and stands in for the store, the clock and the
/// tasks.
///
/// A transcript has one `command => results` on each line. The commands are
///
///     begin, crash                 take the run up from what is stored
///     started T, complete T        the task reports
///     fail T, stopped T            the same; they take "permanent", "alone" or "forbidden" after the name
///     cancel, terminate, suspend, heartbeat, open-breaker T, reset-breaker T
///     place T NODE, lose T         the task's region gets a node; that node dies
///     wait SECONDS
///
/// The results are the attempts that were started, stopped and adjusted, and the run's end.
class Scenario {
 public:
  explicit Scenario(std::vector<TaskSpec> specs, PipelineOptions pipeline_options = {});

  /// Checks each line's results.
  void play(std::string_view transcript);
  /// Carries out one command, and gives its results.
  std::string step(const std::string& command);
  /// The events that the user's controller has had since this was last called.
  std::string heard();

  // These take effect at the next `begin` or `crash`.
  std::vector<TaskSpec> tasks;
  PipelineOptions options;
  RunRequest request{.id = "run"};
  ControllerFactory controller = [] { return std::make_unique<DefaultPipelineController>(); };

  /// Answers that replace the controller's, by the event as `heard` gives it.
  std::map<std::string, PipelineActions> replies;
  /// Whether tasks report their start without being told to.
  bool prompt = true;
  /// The process dies after this commit, before its effects, and another takes over.
  int crash_at_commit = 0;
  TaskMetrics metrics;
  /// Sees every event, outside the built-in wrappers, and every effect.
  std::function<void(const PipelineView&, const PipelineEvent&)> on_event = [](auto&, auto&) {};
  std::function<void(const RunEffect&)> on_effect = [](auto&) {};

  struct Attempt {
    StartAttempt start = {};
    bool reported = false;
    bool stopping = false;
  };
  const std::map<TaskId, Attempt>& attempts() const { return attempts_; }
  RunMachine& machine() { return *machine_; }
  const PipelineView& view() const { return *machine_->view(); }
  const StoredRun& stored() const { return stored_; }
  int commits() const { return commits_; }
  const std::vector<Notice>& notices() const { return notices_; }

 private:
  class Spy;

  void take_up(bool crashed);
  void report_start(const TaskId& task);
  void report_end(const TaskId& task, State state, const std::string& manner);
  void send(messages::Request::Kind kind, const TaskId& task = {});
  void wait(Duration time);
  void deliver(const PipelineEvent& event);
  void settle();
  /// Whether there was anything to write or do.
  bool commit();
  void carry_out(const RunEffect& effect);

  Time now_{std::chrono::hours{1000}};
  StoredRun stored_;
  int commits_ = 0;
  std::uint64_t requests_ = 0;
  std::optional<RunMachine> machine_;
  std::unique_ptr<PipelineController> controller_;
  bool ended_ = false;
  std::map<TaskId, Attempt> attempts_;
  std::vector<std::string> results_;
  std::vector<std::string> heard_;
  std::vector<Notice> notices_;
};

/// Retries with no jitter, after 1 s, 2 s, 4 s and so on.
inline Retry steady_retry(int attempts) { return {.attempts = attempts, .jitter = 0}; }

}  // namespace weir::test
