#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controllers/pipeline/run_machine.hpp"
#include "testing/wording.hpp"

namespace weir::testing {

/// Drives a RunMachine and real controllers on one thread, and stands in for the store, the clock and the
/// tasks. It has ControllerTrial's commands, and also
///
///     started T                        for an attempt that is not `prompt`
///     fail T alone, fail T forbidden   it can restart without its region; its region cannot restart
///     suspend, place T NODE
class RunRig {
 public:
  /// `plan` is asked each time that the run is taken up.
  explicit RunRig(std::function<std::shared_ptr<const Plan>()> plan) : plan_{std::move(plan)} {}
  RunRig(const RunRig&) = delete;
  RunRig& operator=(const RunRig&) = delete;

  /// Carries out one command, and gives its results. An attempt that it fails has this failure.
  std::string step(const std::string& text, Failure failure = {.message = "boom"});

  /// It takes effect at the next `begin` or `crash`.
  RunRequest request{.id = "run"};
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
    bool paused = false;
  };
  const std::map<TaskId, Attempt>& attempts() const { return attempts_; }
  /// Throws WrongState until the run has begun.
  RunMachine& machine();
  const PipelineView& view() { return *machine().view(); }
  std::optional<Outcome> outcome() const { return machine_ ? machine_->outcome() : std::nullopt; }
  Time now() const { return now_; }
  Time next_due() { return machine().next_due(); }
  const StoredRun& stored() const { return stored_; }
  int commits() const { return commits_; }
  const std::vector<Notice>& notices() const { return notices_; }

 private:
  void take_up(bool crashed);
  void report_start(const TaskId& task);
  void report_end(const Command& command, State state, Failure failure);
  void send(messages::Request::Kind kind, const TaskId& task = {});
  void wait(Duration time);
  void deliver(const PipelineEvent& event);
  void settle();
  /// Whether there was anything to write or do.
  bool commit();
  void carry_out(const RunEffect& effect);

  const std::function<std::shared_ptr<const Plan>()> plan_;
  Time now_{std::chrono::hours{1000}};
  StoredRun stored_;
  int commits_ = 0;
  std::uint64_t requests_ = 0;
  std::optional<RunMachine> machine_;
  std::unique_ptr<PipelineController> controller_;
  bool ended_ = false;
  std::map<TaskId, Attempt> attempts_;
  std::vector<std::string> results_;
  std::vector<Notice> notices_;
};

}  // namespace weir::testing
