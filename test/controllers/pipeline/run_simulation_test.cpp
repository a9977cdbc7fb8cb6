// Random pipelines under random reports, requests and crashes. A failure names its seed.

#include <algorithm>
#include <map>
#include <set>

#include <boost/test/unit_test.hpp>

#include "core/overloaded.hpp"
#include "test/controllers/pipeline/scenario.hpp"
#include "testing/walks.hpp"

using namespace std::chrono_literals;
using namespace weir;
using weir::test::Scenario;
using weir::test::TaskSpec;

namespace {

/// Checks that each call that is admitted is reported once.
class Audited final : public CallPolicy {
 public:
  Admission before(Time /*now*/) override {
    BOOST_TEST_REQUIRE(!std::exchange(in_call_, true));
    return Admission::go(1);
  }
  Verdict after(const CallResult& result) override {
    BOOST_TEST_REQUIRE(std::exchange(in_call_, false) == (result.ticket == 1));
    return Verdict::done();
  }

 private:
  bool in_call_ = false;
};

class Simulation {
 public:
  explicit Simulation(unsigned seed) : walk_{run_, seed, true} {
    for (std::size_t regions = 1 + below(4); regions > 0; --regions) add_region(false);
    if (one_in(2)) add_region(true);
    run_.options = {.parallel = 1 + static_cast<int>(below(3)), .keep_going = one_in(2)};
    run_.on_event = [this](const PipelineView& view, const PipelineEvent& event) { check(view, event); };
    run_.on_effect = [this](const RunEffect& effect) { check(effect); };
  }

  State run() {
    try {
      walk_.to_the_end();
    } catch (const testing::Hang& hang) {
      require(false, hang.what());
    }
    const Outcome outcome = *run_.outcome();
    for (const Failure& failure : outcome.failures)
      require(failure.kind != FailureKind::controller, failure.message);
    require(run_.attempts().empty(), "the run ended before its tasks");
    require(outcome.failures.size() == run_.view().failures().size(), "a failure was lost");
    require(!outcome.completed() || (run_.view().all_completed() && !walk_.has_cancelled()),
            "it should not have completed");
    require(outcome.state != State::cancelled || walk_.has_cancelled(), "nobody cancelled it");
    return outcome.state;
  }

  /// Also has the controller take legal actions of its own, after which the policies' rules need not hold.
  void run_with_meddling() {
    run_.on_effect = [this](const RunEffect& effect) {
      const auto* start = std::get_if<StartAttempt>(&effect);
      require(start == nullptr || !run_.attempts().contains(run_.tasks[start->task].name),
              "two attempts at once");
    };
    step("begin");
    for (int steps = 0; steps < 80 && !run_.machine().outcome(); ++steps)
      one_in(3) ? meddle() : walk_.disturb();
    step("cancel");
    step("cancel");
    for (int steps = 0; !run_.machine().outcome(); ++steps)
      require(steps < 100 && walk_.report(false), "the run does not end");
  }

 private:
  void meddle() {
    const TaskId task = walk_.any_task().name;
    const PipelineView& view = run_.view();
    PipelineActions& reply = run_.replies["heartbeat"] = {};
    if (view.restart_due(task) ? one_in(2) : view.state(task) > State::completed) {
      reply = {RestartTask{task, Duration{below(3)}}};
    } else if (view.live(task)) {
      reply = {one_in(2) ? PipelineAction{CancelTask{task}} : FailTask{task}};
    } else if (view.state(task) == State::ready) {
      reply = {StartTask{task}};
    }
    step("heartbeat " + task);
  }

  std::size_t below(std::size_t bound) { return walk_.below(bound); }
  bool one_in(std::size_t count) { return walk_.one_in(count); }
  void step(const std::string& command) { walk_.step(command); }

  void add_region(bool finally) {
    const std::size_t first = run_.tasks.size();
    for (std::size_t size = 1 + below(3); size > 0; --size) {
      TaskSpec task{.name = "t" + std::to_string(run_.tasks.size()), .options = {.finally = finally}};
      if (run_.tasks.size() > first) task.from = {run_.tasks[first + below(run_.tasks.size() - first)].name};
      if (first > 0 && one_in(3)) task.needs = {run_.tasks[below(first)].name};
      if (!one_in(4)) task.options.retry = {.attempts = 4, .delay = Duration{below(3)}, .jitter = 0};
      if (one_in(2)) task.options.breaker = {.failures = 1 + static_cast<int>(below(2)), .open_for = 7s};
      if (one_in(2)) task.options.policy = [] { return std::make_unique<Audited>(); };
      if (one_in(3)) task.options.timeout = 5s;
      run_.tasks.push_back(std::move(task));
    }
  }

  void require(bool holds, const std::string& complaint) const {
    if (!holds) BOOST_FAIL(complaint << ":\n" << walk_.transcript());
  }

  void check(const PipelineView& view, const PipelineEvent& event) {
    const auto end = [&](const TaskId& task) {
      require(running_.erase(task) == 1, task + " ended without starting");
    };
    std::visit(Overloaded{[&](const PipelineStarted&) { require(events_ == 0, "the run started twice"); },
                          [&](const PipelineResumed&) { running_.clear(); },
                          [&](const TaskStarted& started) {
                            require(running_.insert(started.task).second, started.task + " started twice");
                          },
                          [&](const TaskCompleted& completed) { end(completed.task); },
                          [&](const TaskFailed& failed) {
                            end(failed.task);
                            ++failures_[failed.task];
                          },
                          [&](const TaskCancelled& cancelled) { running_.erase(cancelled.task); },
                          [](const auto&) {}},
               event);
    ++events_;
    const auto live =
        std::ranges::count_if(run_.tasks, [&](const TaskSpec& task) { return view.live(task.name); });
    require(std::cmp_equal(live, view.live_count(Phase::main) + view.live_count(Phase::finally)),
            "the live count is off");
  }

  void check(const RunEffect& effect) {
    if (const auto* close = std::get_if<CloseRegion>(&effect)) completed_.insert(close->region);
    const auto* start = std::get_if<StartAttempt>(&effect);
    if (start == nullptr) return;
    const PipelineView& view = run_.view();
    const TaskInfo& task = view.graph().tasks[start->task];
    const RunState& state = run_.machine().journal().state();
    require(!run_.attempts().contains(task.name), task.name + " has two attempts at once");
    require(start->attempt <= 1 + failures_[task.name], task.name + " used an attempt without failing");
    require(start->attempt <= task.options.retry.attempts, task.name + " is past its attempts");
    require(!walk_.holds_breaker_open(task.name), task.name + " started through an open breaker");
    for (const std::size_t needed : view.graph().regions[task.region].needs) {
      require(state.region_completed(needed), task.name + " started before what it needs");
    }
    if (task.options.finally) {
      require(view.live_count(Phase::main) == 0, task.name + " did not wait for the other tasks");
    } else {
      require(!view.winding_down(), task.name + " started while winding down");
      require(!completed_.contains(task.region), task.name + " repeats a completed region");
    }
  }

  Scenario run_{{}};
  testing::RunWalk walk_;
  int events_ = 0;
  std::set<TaskId> running_;
  std::set<std::size_t> completed_;
  std::map<TaskId, int> failures_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(run_simulation)

BOOST_AUTO_TEST_CASE(every_run_ends_and_keeps_the_rules) {
  std::map<State, int> outcomes;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    ++outcomes[Simulation{seed}.run()];
  }
  for (const State state : {State::completed, State::failed, State::cancelled})
    BOOST_TEST(outcomes[state] > 50);
}

BOOST_AUTO_TEST_CASE(two_cancels_end_a_run_whatever_an_override_has_done) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    BOOST_CHECK_NO_THROW(Simulation{seed}.run_with_meddling());
  }
}

BOOST_AUTO_TEST_SUITE_END()
