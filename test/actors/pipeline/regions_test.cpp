#include <list>

#include <fmt/core.h>

#include <weir/remote_controller.hpp>

#include "persistence/pipeline/line_layout.hpp"
#include "test/actors/pipeline/fixture.hpp"
#include "test/support/nodes.hpp"

using namespace weir;
using namespace weir::test;

namespace {

using Lines = std::vector<std::string>;

struct Busy : std::runtime_error {
  Busy() : runtime_error{"busy"} {}
};
struct VeryBusy : Busy {};

/// Several Runtimes on one store, each with its own copy of a pipeline whose handlers know where they are.
struct Nodes : Fixture, StartsNodes {
  using Definition = std::function<void(Pipeline&, const std::string& node)>;

  Pipeline work_of(const std::string& node) {
    Pipeline own{"test"};
    define(own, node);
    own.controller(Scripted::with([this](const PipelineView& /*view*/, const PipelineEvent& event) {
      if (const auto* const lost = std::get_if<NodeLost>(&event)) cut_off.add(lost->cut_off);
      return std::nullopt;
    }));
    return own;
  }

  RunHandle run_on_owner(const Params& params = {}) {
    return start_node().run(work_of("owner"), "run", params);
  }

  /// A task that waits at the gate, and records where it began and why it ended.
  auto held(const std::string& node) {
    return [this, node](TaskContext& context) {
      begun.add(node);
      if (!gate.hold(context.stop_token())) reasons.add(context.stop_reason());
    };
  }
  void define_held_on_gpu() {
    define = [this](Pipeline& own, const std::string& node) { own.task("work", held(node), {.on = "gpu"}); };
  }

  /// Moves the clock in steps. A call after each lets the owner's renewal through first.
  void pass_time_until(Duration step, const std::function<bool()>& condition,
                       const Runtime* owner = nullptr) {
    BOOST_REQUIRE(eventually([&] {
      if (condition()) return true;
      clock->advance(step);
      if (owner != nullptr) owner->status("run").get();
      return false;
    }));
  }

  State end_of(const std::string& id) {
    BOOST_REQUIRE(eventually([&] { return has_ended(client.status(id).get().state); }));
    return client.status(id).get().state;
  }

  bool has_lines() {
    const auto store = store::open_store(dir / "weir.db", {.clock = clock});
    return !store->range(RunLayout{"run"}.scope(), "lines:run", {}).get().empty();
  }

  const Duration lease = options().lease;
  Definition define;
  Gate gate;
  Gate other_gate;
  Collected<std::string> begun;
  Collected<StopReason> reasons;
  Collected<int> values;
  Collected<std::vector<TaskId>> cut_off;
  Client client{{.store = dir / "weir.db", .clock = clock}};
  /// Last, so that no handler outlives the rest.
  std::list<Runtime> runtimes;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(regions, Nodes)

BOOST_AUTO_TEST_CASE(a_region_runs_whole_on_a_node_with_all_its_labels_and_the_rest_stays) {
  define = [this](Pipeline& own, const std::string& node) {
    const auto sink =
        own.source<int>("count",
                        [this, node](TaskContext& context, Sink<int>& out) {
                          begun.add(fmt::format("count on {} to {}", node, context.param("end")));
                          for (int value = 0; value < 100; ++value) out.put(value);
                          context.count("batches");
                        },
                        {.on = "gpu"})
            .sink("collect", values.adder(), {.on = "eu"});
    own.task("after", [this, node] { begun.add("after on " + node); }).needs(sink);
  };
  host("half", "gpu");
  host("both", {"eu", "gpu"});
  const RunHandle run = run_on_owner({{"end", "100"}});
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(begun.all() == (Lines{"count on both to 100", "after on owner"}));
  BOOST_TEST(values.all() == numbers(0, 100));
  BOOST_TEST(metrics(run, "collect").consumed == 100);
  BOOST_TEST(metrics(run, "count").custom.at("batches") == 1);
  const RunStatus status = client.status("run").get();
  BOOST_TEST(status.task("collect").metrics.consumed == 100);
  BOOST_TEST(status.task("collect").node == client.nodes().get().back().name);
  BOOST_TEST(!has_lines());
}

BOOST_AUTO_TEST_CASE(an_owner_that_has_the_label_keeps_the_region) {
  define_held_on_gpu();
  gate.open();
  host("far", "gpu");
  BOOST_TEST(wait(start_node("gpu").run(work_of("owner"), "run")).completed());
  BOOST_TEST(begun.all() == Lines{"owner"});
  BOOST_TEST(!client.status("run").get().task("work").node.empty());
}

BOOST_AUTO_TEST_CASE(a_region_waits_for_a_node_with_its_label_and_definition_and_the_status_says_so) {
  define_held_on_gpu();
  const RunHandle run = run_on_owner();
  const auto waits_for = [&](std::string_view reason) {
    return [&, reason] { return run.snapshot().task("work").waiting == reason; };
  };
  BOOST_REQUIRE(eventually(waits_for(R"(no live node that hosts the pipeline has the label "gpu")")));
  BOOST_TEST(client.status("run").get().task("work").state == State::ready);

  define = [this](Pipeline& own, const std::string& node) {
    own.task("work", held(node), {.version = "2", .on = "gpu"});
  };
  host("newer", "gpu");
  pass_time_until(1s, waits_for(R"(the nodes with the label "gpu" host another definition of the pipeline)"));

  define_held_on_gpu();
  host("far", "gpu");
  pass_time_until(1s, [&] { return begun.size() == 1; });
  BOOST_TEST(begun.all() == Lines{"far"});
  BOOST_TEST(eventually(waits_for("")));
  gate.open();
  BOOST_TEST(wait(run).completed());
}

BOOST_AUTO_TEST_CASE(a_run_that_waits_for_a_node_can_be_cancelled) {
  define_held_on_gpu();
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(eventually([&] { return !run.snapshot().task("work").waiting.empty(); }));
  run.cancel().get();
  BOOST_TEST(wait(run).state == State::cancelled);
  BOOST_TEST(client.status("run").get().task("work").waiting == "");
}

BOOST_AUTO_TEST_CASE(only_a_hosted_run_spreads_by_load_and_never_a_region_that_stays_with_the_owner) {
  define = [this](Pipeline& own, const std::string& node) {
    for (const char* const name : {"a", "b", "c", "d", "e", "f"})
      own.task(name, held(node), {.with_owner = *name > 'd'});
  };
  Runtime& first = host("first");
  host("second");
  const RunHandle plain = first.run(work_of("first"), "plain");
  BOOST_REQUIRE(gate.reached(6));
  BOOST_TEST(begun.all() == Lines(6, "first"));
  plain.cancel().get();
  wait(plain);
  BOOST_REQUIRE(eventually([&] {
    return std::ranges::all_of(client.nodes().get(),
                               [](const NodeStatus& node) { return node.regions == 0; });
  }));

  client.start("test", "run").get();
  BOOST_REQUIRE(gate.reached(12));
  BOOST_TEST(std::ranges::count(begun.all(), "second") == 3);
  gate.open();
  BOOST_TEST(end_of("run") == State::completed);
}

BOOST_AUTO_TEST_CASE(a_run_goes_to_a_host_that_has_fewer) {
  define = [this](Pipeline& own, const std::string& node) { own.task("work", held(node)); };
  host("old");
  for (int run = 0; run < 4; ++run) client.start("test", fmt::format("early-{}", run)).get();
  BOOST_REQUIRE(gate.reached(4));
  host("new");
  for (int run = 1; run <= 4; ++run) {
    BOOST_REQUIRE(eventually([&] {
      const std::vector<NodeStatus> nodes = client.nodes().get();
      return nodes[0].hosts[0].held + nodes[1].hosts[0].held == begun.size();
    }));
    client.start("test", fmt::format("late-{}", run)).get();
    BOOST_REQUIRE(gate.reached(4 + run));
  }
  BOOST_TEST(std::ranges::count(begun.all(), "new") == 4);
}

BOOST_AUTO_TEST_CASE(a_cancel_reaches_every_node) {
  define = [this](Pipeline& own, const std::string& node) {
    own.task("here", held(node));
    own.task("train", held(node), {.on = "gpu"});
    own.task("copy", held(node), {.on = "disk"});
  };
  host("gpu", "gpu");
  host("disk", "disk");
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(gate.reached(3));
  client.cancel("run").get();
  BOOST_TEST(wait(run).state == State::cancelled);
  BOOST_TEST((reasons.all() == std::vector(3, StopReason::cancelled)));
}

BOOST_AUTO_TEST_CASE(a_retry_policy_knows_the_type_of_what_another_node_threw) {
  define = [this](Pipeline& own, const std::string& /*node*/) {
    const auto work = [this](TaskContext& context) {
      values.add(context.attempt());
      if (context.attempt() == 1) throw VeryBusy{};
      throw std::logic_error{"a bug"};
    };
    Retry retry{.attempts = 5, .delay = 0s};
    retry.retry_if = [](const Failure& failure) { return failure.is<Busy>(); };
    own.task("work", work, {.retry = retry, .on = "gpu"});
  };
  host("far", "gpu");
  const Outcome outcome = wait(run_on_owner());
  BOOST_TEST(values.all() == (std::vector{1, 2}));
  BOOST_TEST(to_string(outcome.failures.at(0)) == R"(task "work" failed after 2 attempts: a bug)");
}

BOOST_AUTO_TEST_CASE(a_remote_controller_knows_the_type_of_what_a_third_node_threw) {
  define = [](Pipeline& own, const std::string& /*node*/) {
    own.task("work", [] { throw VeryBusy{}; }, {.on = "gpu"});
  };
  host("far", "gpu");
  Pipeline own = work_of("owner");
  own.controller(remote_controller(
      serve_controller(Scripted::with([this](const PipelineView& /*view*/, const PipelineEvent& event) {
        if (const auto* const failed = std::get_if<TaskFailed>(&event))
          values.add(failed->failure.is<Busy>() ? 1 : 0);
        return std::nullopt;
      }))));
  BOOST_TEST(wait(start_node().run(own, "run")).state == State::failed);
  BOOST_TEST(values.all() == std::vector{1});
}

BOOST_AUTO_TEST_CASE(a_node_that_shuts_down_hands_its_region_over_at_once_from_the_last_checkpoint) {
  define = [this](Pipeline& own, const std::string& node) {
    const auto count = [this, node](ResumableSink<int, int>& out) {
      begun.add(fmt::format("{} from {}", node, out.resume_from().value_or(0)));
      for (int value = out.resume_from().value_or(0); value < 100; ++value) {
        out.put(value);
        if (value % 10 == 9) out.checkpoint(value + 1);
      }
    };
    const auto collect = [this, node](TaskContext& context, int value) {
      if (node == "first" && value == 55) gate.pass(context.stop_token());
    };
    own.resumable_source<int, int>("count", count, {.on = "gpu"})
        .sink("collect", collect, {.stateless = true});
  };
  Runtime& first = host("first", "gpu");
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(gate.reached());
  BOOST_REQUIRE(eventually([&] {
    clock->advance(1s);
    return metrics(run, "count").produced == 100;
  }));
  host("second", "gpu");
  BOOST_TEST(first.shutdown().abandoned.empty());
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(begun.all() == (Lines{"first from 0", "second from 50"}));
  BOOST_TEST(cut_off.size() == 1);
  BOOST_TEST(run.snapshot().task("collect").attempts == 1);
}

BOOST_AUTO_TEST_CASE(a_silent_node_is_given_up_and_what_it_does_afterwards_changes_nothing) {
  define = [this](Pipeline& own, const std::string& node) {
    const auto work = [this, node] {
      (node == "silent" ? other_gate : gate).pass();
      begun.add(node);
      if (node == "silent") throw Error{"too late"};
    };
    own.task("work", work, {.on = "gpu"});
  };
  Runtime& silent = host("silent", "gpu", std::make_shared<ManualClock>());
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(reaches(run, "work", State::running) && other_gate.reached());
  pass_time_until(
      lease / 40, [&] { return !run.snapshot().task("work").waiting.empty() || cut_off.size() > 0; },
      &runtimes.back());
  BOOST_TEST((cut_off.all() == std::vector<Lines>{{"work"}}));

  host("next", "gpu");
  pass_time_until(1s, [&] {
    return run.snapshot().task("work").waiting.empty() && metrics(run, "work").live_workers > 0;
  });
  other_gate.open();
  BOOST_TEST(silent.drain(30s));
  gate.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(begun.all() == (Lines{"silent", "next"}));
  BOOST_TEST(!has_lines());
}

BOOST_AUTO_TEST_CASE(a_region_that_has_forbidden_its_restart_fails_when_its_node_goes) {
  define = [this](Pipeline& own, const std::string& /*node*/) {
    const auto work = [this](TaskContext& context) {
      context.forbid_restart("the tape is used up");
      gate.pass(context.stop_token());
    };
    own.task("work", work, {.on = "gpu"});
  };
  Runtime& far = host("far", "gpu");
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(gate.reached());
  far.shutdown();
  BOOST_TEST(contains(wait(run).failures.at(0).message, "the tape is used up"));
}

BOOST_AUTO_TEST_CASE(a_shutdown_announces_no_start_of_a_task_that_waited_for_a_node) {
  define_held_on_gpu();
  const RunHandle run = run_on_owner();
  run.add_listener([this](const Notice& notice) {
    if (notice.kind == NoticeKind::task_started) begun.add(notice.task);
  });
  BOOST_REQUIRE(eventually([&] { return !run.snapshot().task("work").waiting.empty(); }));
  runtimes.back().shutdown();
  BOOST_TEST(begun.size() == 0);
}

BOOST_AUTO_TEST_CASE(a_node_that_does_not_answer_costs_no_crash) {
  define_held_on_gpu();
  Runtime& gone = host("gone", "gpu");
  const auto store = store::open_store(dir / "weir.db", {.clock = clock});
  const std::string id = client.nodes().get().at(0).id;
  const std::string entry = store->get("nodes", {id}).get().at(0).value();
  gone.shutdown();
  // As after a kill: it is still on the list.
  const store::Score alive_for = std::chrono::milliseconds{std::chrono::years{5}}.count();
  store
      ->commit({.scope = "nodes",
                .writes = {store::Put{id, entry}, store::SetScore{"alive", id, alive_for, true}}})
      .get();

  const RunHandle run = run_on_owner();
  skip(lease / 5);
  BOOST_REQUIRE(eventually([&] { return !run.snapshot().task("work").waiting.empty(); }));
  BOOST_TEST(cut_off.size() == 0);
}

BOOST_AUTO_TEST_CASE(a_region_stops_when_its_owner_is_gone_and_a_host_resumes_the_run) {
  define_held_on_gpu();
  Runtime& far = host("far", "gpu");
  const RunHandle run = start_node({}, std::make_shared<ManualClock>()).run(work_of("owner"), "run");
  BOOST_REQUIRE(gate.reached());
  pass_time_until(lease / 40, [&] { return reasons.size() == 1 && begun.size() == 2; }, &far);
  BOOST_TEST(reasons.all().at(0) == StopReason::lease_lost);
  gate.open();
  BOOST_TEST(end_of("run") == State::completed);
  BOOST_TEST(!has_lines());
}

BOOST_AUTO_TEST_CASE(an_owner_that_shuts_down_stops_its_regions_before_it_hands_the_run_over) {
  define = [this](Pipeline& own, const std::string& /*node*/) {
    const auto work = [this](TaskContext& context) {
      begun.add("begins");
      if (!gate.hold(context.stop_token())) reasons.add(context.stop_reason());
      begun.add("ends");
      if (context.stop_requested()) throw Stopped{};
    };
    own.task("work", work, {.on = "gpu"});
  };
  host("far", "gpu");
  run_on_owner();
  BOOST_REQUIRE(gate.reached());
  runtimes.back().shutdown();
  BOOST_REQUIRE(gate.reached(2));
  BOOST_TEST(begun.all() == (Lines{"begins", "ends", "begins"}));
  BOOST_TEST(reasons.all().at(0) == StopReason::shutdown);
}

BOOST_AUTO_TEST_CASE(a_draining_node_finishes_its_regions) {
  define_held_on_gpu();
  Runtime& far = host("far", "gpu");
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(gate.reached());
  BOOST_TEST(!far.drain(0s));
  BOOST_TEST(eventually([&] { return client.nodes().get().at(0).draining; }));
  gate.open();
  BOOST_TEST(far.drain(30s));
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(begun.size() == 1);
}

BOOST_AUTO_TEST_CASE(a_breaker_on_another_node_hears_its_operator_and_stays_open_when_its_region_moves) {
  define = [this](Pipeline& own, const std::string& node) {
    const auto count = [this](TaskContext& context, Sink<int>& out) {
      gate.pass(context.stop_token());
      out.put(1);
    };
    own.source<int>("count", count, {.on = "gpu"})
        .sink("call", [this, node](int /*value*/) { begun.add(node); }, {.breaker = {}});
  };
  Runtime& first = host("first", "gpu");
  const RunHandle run = run_on_owner();
  BOOST_REQUIRE(gate.reached());
  client.command_breaker("run", "call", BreakerCommand::force_open).get();
  const auto store = store::open_store(dir / "weir.db", {.clock = clock});
  BOOST_REQUIRE(eventually(
      [&] { return !read_run(store, RunLayout{"run"}, false).get().run.tasks["call"].policy().empty(); }));

  host("second", "gpu");
  first.shutdown();
  BOOST_REQUIRE(gate.reached(2));
  gate.open();
  pass_time_until(1s, [&] { return metrics(run, "call").held_by_policy; });
  BOOST_TEST(begun.size() == 0);
  client.command_breaker("run", "call", BreakerCommand::reset).get();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(begun.all() == Lines{"second"});
}

BOOST_AUTO_TEST_CASE(listeners_hear_of_workers_on_other_nodes) {
  define = [this](Pipeline& own, const std::string& /*node*/) {
    own.task("work", [] {}, {.workers = 2, .on = "gpu"});
    own.listen([this](const Notice& notice) {
      if (notice.kind == NoticeKind::worker_ended) values.add(notice.worker);
    });
  };
  host("far", "gpu");
  BOOST_TEST(wait(run_on_owner()).completed());
  BOOST_TEST(values.sorted() == (std::vector{0, 1}));
}

BOOST_AUTO_TEST_CASE(a_nested_pipeline_takes_its_task_to_a_node_with_its_labels) {
  define = [this](Pipeline& own, const std::string& node) {
    Pipeline child{"child"};
    child.task("plain", [this, node] { begun.add(node); });
    child.task("train", [this, node] { begun.add(node); }, {.on = "gpu"});
    own.nest("child", child);
  };
  host("far", "gpu");
  BOOST_TEST(wait(run_on_owner()).completed());
  BOOST_TEST(begun.all() == Lines(2, "far"));
}

BOOST_AUTO_TEST_CASE(empty_labels_and_a_label_on_a_region_that_must_stay_are_refused) {
  BOOST_CHECK_THROW(start_node(""), InvalidArgument);
  count_to(pipeline, 1).sink("a", [](int /*value*/) {}, {.on = "gpu", .with_owner = true});
  BOOST_CHECK_THROW(pipeline.graph(), InvalidPipeline);
}

BOOST_AUTO_TEST_SUITE_END()
