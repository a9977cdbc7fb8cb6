#include "test/controllers/pipeline/scenario.hpp"

#include <set>
#include <utility>

#include <fmt/format.h>

#include <weir/pipeline.hpp>

#include "core/overloaded.hpp"
#include "test/controllers/pipeline/transcript.hpp"

namespace weir::test {
namespace {

std::shared_ptr<const Plan> plan_of(const std::vector<TaskSpec>& tasks, const PipelineOptions& options,
                                    ControllerFactory controller) {
  std::set<TaskId> read;
  for (const TaskSpec& task : tasks) read.insert(task.from.begin(), task.from.end());
  Pipeline pipeline{"test", options};
  for (const TaskSpec& task : tasks) {
    const auto link = [&](const auto& stage) {
      for (const TaskId& needed : task.needs) stage.needs(needed);
    };
    const Stream<int> input = pipeline.from<int>(task.from);
    if (task.from.empty() && read.contains(task.name)) {
      link(pipeline.source<int>(task.name, [](Sink<int>&) {}, task.options));
    } else if (task.from.empty()) {
      link(pipeline.task(task.name, [] {}, task.options));
    } else if (read.contains(task.name)) {
      link(input.transform<int>(task.name, [](Source<int>&, Sink<int>&) {}, task.options));
    } else if (task.per_item) {
      link(input.sink(task.name, [](const int&) {}, task.options));
    } else {
      link(input.consume(task.name, [](Source<int>&) {}, task.options));
    }
  }
  pipeline.controller(std::move(controller));
  return make_plan(pipeline);
}

std::string describe_event(const PipelineEvent& event) {
  return std::visit(
      Overloaded{
          [](const PipelineStarted&) { return fmt::format("begun"); },
          [](const PipelineResumed& e) { return fmt::format("resumed [{}]", fmt::join(e.cut_off, " ")); },
          [](const TaskStarted& e) { return fmt::format("started {}#{}", e.task, e.attempt); },
          [](const TaskCompleted& e) { return fmt::format("completed {}#{}", e.task, e.attempt); },
          [](const TaskCancelled& e) {
            return fmt::format("cancelled {}#{}{}", e.task, e.attempt, testing::describe(e.reason));
          },
          [](const TaskFailed& e) { return fmt::format("failed {}#{}", e.task, e.attempt); },
          [](const CancelRequested&) { return fmt::format("cancel"); },
          [](const BreakerRequested& e) { return fmt::format("breaker {}", e.task); },
          [](const NodeLost& e) { return fmt::format("lost {} [{}]", e.node, fmt::join(e.cut_off, " ")); },
          [](const Heartbeat&) { return fmt::format("heartbeat"); },
          [](const TimerFired& e) { return fmt::format("timer {}", e.tag); },
          [](const Ended& e) { return fmt::format("run {}", to_string(e.outcome.state)); }},
      event);
}

}  // namespace

class Scenario::Spy final : public WrappingController {
 public:
  explicit Spy(Scenario& scenario) : WrappingController{scenario.controller()}, scenario_{scenario} {}

 private:
  PipelineActions otherwise(const PipelineView& view, const PipelineEvent& event) override {
    const auto reply = scenario_.replies.find(scenario_.heard_.emplace_back(describe_event(event)));
    return reply != scenario_.replies.end() ? reply->second : WrappingController::otherwise(view, event);
  }

  Scenario& scenario_;
};

Scenario::Scenario(std::vector<TaskSpec> specs, PipelineOptions pipeline_options)
    : RunRig{[this] { return plan_of(tasks, options, [this] { return std::make_unique<Spy>(*this); }); }},
      tasks{std::move(specs)},
      options{std::move(pipeline_options)} {}

void Scenario::play(std::string_view transcript) {
  check_transcript(transcript, [this](const std::string& command) { return step(command); });
}

}  // namespace weir::test
