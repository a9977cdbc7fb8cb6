#include <fmt/core.h>
#include <fmt/ranges.h>

#include <weir/remote_controller.hpp>

#include "test/embedding/all_kinds.hpp"

namespace weir::test {
namespace {

/// All that a controller can know, but for the figures, which change while it looks.
std::string all_of_view(const PipelineView& view) {
  const Graph& graph = view.graph();
  std::string text = fmt::format("{} {} {} {} {} {} {} {}", view.now().time_since_epoch().count(),
                                 view.run_id(), view.params(), graph.name, graph.options.parallel,
                                 graph.options.keep_going, view.all_completed(), view.cancel_requests());
  for (const Failure& failure : view.failures()) text += to_string(failure);
  for (const TaskInfo& task : graph.tasks) {
    text += fmt::format("\n{} {} {} {} {} {} {} {} {} {} {} {}", task.name, task.per_item, task.sources,
                        task.subscribers, task.needs, task.region, task.options.finally,
                        to_string(view.state(task.name)), view.attempt(task.name), view.live(task.name),
                        view.restart_due(task.name).value_or(Time{}).time_since_epoch().count(),
                        view.desired_workers(task.name));
  }
  for (const RegionInfo& region : graph.regions)
    text += fmt::format("\n{} {} {}", region.tasks, region.needs, region.needed_by);
  for (const Phase phase : {Phase::main, Phase::finally}) {
    text +=
        fmt::format("\n{} {} {}", view.live_count(phase), view.winding_down(phase), view.cancellable(phase));
    for (const int parallel : {0, 1, 2, 3, 4, unlimited})
      text += fmt::format("{}", view.startable(phase, parallel));
  }
  return text;
}

/// Shows its function each event, and otherwise leaves it to another controller.
struct Onlooker : WrappingController {
  using Look = std::function<void(const PipelineView&, const PipelineEvent&, PipelineActions&)>;

  Onlooker(Look given, std::unique_ptr<PipelineController> inner)
      : WrappingController{std::move(inner)}, look{std::move(given)} {}

  PipelineActions on_event(const PipelineView& view, const PipelineEvent& event) override {
    PipelineActions actions = otherwise(view, event);
    look(view, event, actions);
    return actions;
  }

  Look look;
};

ControllerFactory far_onlooker(const Onlooker::Look& look) {
  return remote_controller(serve_controller(
      [look] { return std::make_unique<Onlooker>(look, std::make_unique<DefaultPipelineController>()); }));
}

/// Counts its events, and itself.
struct Counting : DefaultPipelineController {
  Counting(std::shared_ptr<int> token, Collected<std::string>& told)
      : alive{std::move(token)}, restored{told} {}
  PipelineActions on_event(const PipelineView& view, const PipelineEvent& event) override {
    events += '!';
    return otherwise(view, event);
  }
  std::string save() const override { return events; }
  void restore(std::string_view saved) override { restored.add(events = saved); }

  std::shared_ptr<int> alive;
  Collected<std::string>& restored;
  std::string events;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(far_controllers)

BOOST_AUTO_TEST_CASE(a_remote_controller_sees_what_a_local_one_would) {
  Pipeline pipeline{"wide", {.parallel = 2, .keep_going = true}};
  for (const std::string name : {"a", "b", "c", "d"}) {
    const auto source = pipeline.source<int>(name, [](Sink<int>& out) { out.put(1); });
    source.sink(name + "1", [](int /*item*/) {}, {.workers = 2});
    source.sink(name + "2", [](int /*item*/) {});
  }
  pipeline.task("bad", [] { throw Error{"no luck"}; }, {.retry = {.attempts = 2, .delay = 5ms}}).needs("a");
  pipeline.task("tidy", [] {}, {.finally = true});
  std::array<Collected<std::string>, 2> seen;
  const auto into = [](Collected<std::string>& views) {
    return [&views](const PipelineView& view, const PipelineEvent& event, PipelineActions& /*actions*/) {
      views.add(fmt::format("{} {}", event.index(), all_of_view(view)));
    };
  };
  pipeline.controller(
      [&] { return std::make_unique<Onlooker>(into(seen[0]), far_onlooker(into(seen[1]))()); });

  Runtime runtime{quiet_options()};
  BOOST_TEST(runtime.run(pipeline, "id", {{"day", "monday"}}).result().get().state == State::failed);
  BOOST_TEST(seen[0].size() > 28);
  BOOST_TEST(seen[0].all() == seen[1].all(), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(timers_scaling_and_failures_cross_in_both_directions) {
  Gate gate;
  Collected<std::string> ended_with;
  Pipeline pipeline{"pipeline"};
  pipeline.task("wait", [&](TaskContext& context) { gate.pass(context.stop_token()); });
  pipeline.controller(
      far_onlooker([&](const PipelineView& view, const PipelineEvent& event, PipelineActions& actions) {
        if (std::holds_alternative<TaskStarted>(event))
          actions = {ScaleTask{"wait", 3}, SetTimer{1ms, "soon"}, SetTimer{1h, "late"}};
        if (const auto* const timer = std::get_if<TimerFired>(&event))
          actions = {Fail{Failure{timer->tag}, {Failure{std::to_string(view.desired_workers("wait"))}}}};
        if (const auto* const ended = std::get_if<Ended>(&event)) {
          for (const Failure& failure : ended->outcome.failures) ended_with.add(failure.message);
        }
      }));
  Runtime runtime{quiet_options()};
  BOOST_TEST(runtime.run(pipeline).result().get().state == State::failed);
  BOOST_TEST(eventually([&] { return ended_with.all() == std::vector<std::string>{"soon", "3"}; }));
}

BOOST_AUTO_TEST_CASE(a_resumed_run_gets_a_restored_controller_and_the_old_one_is_dropped_in_time) {
  SharedStore store;
  Gate gate;
  Collected<std::string> restored;
  const auto alive = std::make_shared<int>();
  const auto clock = std::make_shared<ManualClock>();
  Pipeline pipeline{"pipeline"};
  pipeline.task("wait", [&](TaskContext& context) { gate.pass(context.stop_token()); });
  pipeline.controller(remote_controller(
      serve_controller([&] { return std::make_unique<Counting>(alive, restored); }, clock)));
  {
    Runtime first{store.options()};
    first.run(pipeline, "id");
    BOOST_REQUIRE(gate.reached());
  }
  BOOST_TEST(alive.use_count() == 2);
  clock->advance(2h);
  gate.open();
  BOOST_TEST(Runtime{store.options()}.run(pipeline, "id").result().get().completed());
  BOOST_TEST(restored.size() == 1);
  BOOST_TEST(alive.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_remote_end_that_has_lost_its_controller_fails_the_run) {
  AllKinds work{[] {}};
  work.pipeline.controller(remote_controller([](const std::string& question) {
    return serve_controller([] { return std::make_unique<DefaultPipelineController>(); })(question);
  }));
  Runtime runtime{quiet_options()};
  BOOST_TEST(contains(runtime.run(work.pipeline).result().get().failures.at(0).message, "restarted"));
}

BOOST_AUTO_TEST_CASE(what_a_remote_controller_throws_fails_the_run) {
  AllKinds work{[] {}};
  work.pipeline.controller(far_onlooker([](const auto&... /*all*/) { throw Error{"no idea"}; }));
  Runtime runtime{quiet_options()};
  const Failure failure = runtime.run(work.pipeline).result().get().failures.at(0);
  BOOST_TEST(failure.kind == FailureKind::controller);
  BOOST_TEST(contains(failure.message, "no idea"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
