#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <weir/weir.hpp>

#include "test/support/eventually.hpp"
#include "test/support/temp_dir.hpp"

namespace weir {

inline std::ostream& operator<<(std::ostream& out, State state) { return out << to_string(state); }

}  // namespace weir

BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::FailureKind)
BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::StopReason)
BOOST_TEST_DONT_PRINT_LOG_VALUE(weir::TakeStatus)

namespace weir::test {

using namespace std::chrono_literals;

/// Values that handlers add from their threads.
template <class T>
class Collected {
 public:
  void add(T value) {
    const std::lock_guard lock{mutex_};
    values_.push_back(std::move(value));
  }
  std::vector<T> all() const {
    const std::lock_guard lock{mutex_};
    return values_;
  }
  std::vector<T> sorted() const {
    std::vector<T> values = all();
    std::ranges::sort(values);
    return values;
  }
  std::size_t size() const { return all().size(); }
  auto adder() {
    return [this](const T& value) { add(value); };
  }

 private:
  mutable std::mutex mutex_;
  std::vector<T> values_;
};

/// Holds handlers up until the test opens it.
class Gate {
 public:
  void open() {
    const std::lock_guard lock{mutex_};
    open_ = true;
    changed_.notify_all();
  }
  /// False if the token is raised first.
  bool hold(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    ++arrived_;
    return changed_.wait_for(lock, stop, 60s, [this] { return open_; });
  }
  void pass(const std::stop_token& stop = {}) {
    if (!hold(stop)) throw Stopped{};
  }
  [[nodiscard]] bool reached(int times = 1) const {
    return eventually([&] { return arrived_ >= times; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool open_ = false;
  std::atomic<int> arrived_ = 0;
};

/// [first, end)
inline std::vector<int> numbers(int first, int end) {
  std::vector<int> values(static_cast<std::size_t>(end - first));
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline Stage<void, int> count_to(Pipeline& pipeline, int end, int first = 0, TaskId name = "count") {
  return pipeline.source<int>(std::move(name), [first, end](Sink<int>& out) {
    for (int value = first; value < end; ++value) out.put(value);
  });
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// A pipeline, and runtimes on a virtual clock that share one store.
struct Fixture {
  /// The lease is long, so that moving the clock does not end it.
  RuntimeOptions options() {
    return {.store = dir / "weir.db",
            .lease = std::chrono::years{5},
            .log = [this](LogLevel /*level*/, std::string_view line) { log.add(std::string{line}); },
            .clock = clock};
  }

  static Outcome wait(const RunHandle& run) { return run.result().get(60s); }
  static TaskMetrics metrics(const RunHandle& run, const TaskId& task) {
    return run.snapshot().task(task).metrics;
  }
  [[nodiscard]] static bool reaches(const RunHandle& run, const TaskId& task, State state) {
    return eventually([&] { return run.snapshot().task(task).state == state; });
  }

  /// Waits for something to begin a wait of exactly `delay`, and then lets that pass.
  void skip(Duration delay) const {
    BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(delay); }));
    clock->advance(delay);
  }

  /// In a runtime that ends with the run, so that no handler outlives what the test gave it.
  Outcome run(const std::string& id = "run", const Params& params = {}) {
    Runtime runtime{options()};
    return wait(runtime.run(pipeline, id, params));
  }

  TempDir dir;
  Collected<std::string> log;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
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
  static ControllerFactory at_heartbeats(std::vector<PipelineActions> replies) {
    return with(
        [replies = std::move(replies), next = std::size_t{0}](
            const PipelineView& /*view*/,
            const PipelineEvent& event) mutable -> std::optional<PipelineActions> {
          if (!std::holds_alternative<Heartbeat>(event) || next == replies.size()) return std::nullopt;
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
