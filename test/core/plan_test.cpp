#include <boost/test/unit_test.hpp>

#include <weir/limits.hpp>
#include <weir/pipeline.hpp>

#include "core/pipeline/fingerprints.hpp"

using namespace weir;
using namespace std::chrono_literals;

namespace {

struct Building {
  template <class T = int>
  Stage<void, T> source(const TaskId& name) {
    return pipeline.source<T>(name, [](Sink<T>&) {});
  }
  Stage<void, int> resumable(const TaskId& name, const TaskOptions& options = {}) {
    return pipeline.resumable_source<int, int>(name, [](ResumableSink<int, int>&) {}, options);
  }
  Stage<void, void> task(const TaskId& name, const TaskOptions& options = {}) {
    return pipeline.task(name, [] {}, options);
  }
  Stage<int, int> map(const TaskId& name, const std::vector<TaskId>& from, const TaskOptions& options = {}) {
    return pipeline.from<int>(from).map(name, [](int value) { return value; }, options);
  }
  Stage<int, void> sink(const TaskId& name, const std::vector<TaskId>& from,
                        const TaskOptions& options = {}) {
    return pipeline.from<int>(from).sink(name, [](int) {}, options);
  }

  /// Why the pipeline is refused, after which it is empty again.
  std::string refusal() {
    const Pipeline built = std::exchange(pipeline, Pipeline{"test"});
    try {
      built.graph();
    } catch (const InvalidPipeline& error) {
      at_fault = error.tasks;
      return error.what();
    }
    return "accepted";
  }

  Pipeline pipeline{"test"};
  std::vector<TaskId> at_fault;
  const CheckpointHook hook = checkpoint_hook([] { return 0; }, [](std::optional<int>) {});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plan, Building)

BOOST_AUTO_TEST_CASE(edges_form_regions_needs_only_order_and_an_edge_declared_twice_is_one) {
  source("a");
  sink("b", {"a", "a"});
  task("c").needs("b").needs("a");
  task("alone");
  const Graph graph = pipeline.graph();
  BOOST_TEST(graph.task("a").subscribers == std::vector<std::size_t>{1});
  BOOST_TEST(graph.regions.size() == 3U);
  BOOST_TEST(graph.regions[0].tasks == (std::vector<std::size_t>{0, 1}));
  BOOST_TEST(graph.regions[1].needs == std::vector<std::size_t>{0});
  BOOST_TEST(graph.regions[2].needs.empty());
}

BOOST_AUTO_TEST_CASE(an_empty_graph_and_empty_repeated_or_unknown_names_are_refused) {
  BOOST_TEST(refusal() == "the pipeline has no tasks");
  task("");
  BOOST_TEST(refusal() == "a task's name is empty");
  task("a");
  task("a");
  BOOST_TEST(refusal() == R"(two tasks are named "a")");
  task("a").needs("b");
  BOOST_TEST(refusal() == R"(task "a" names the unknown task "b")");
}

BOOST_AUTO_TEST_CASE(loose_ends_and_mismatched_types_are_refused) {
  source("a");
  BOOST_TEST(refusal() == R"(task "a" has an output with no subscriber)");
  sink("a", {});
  BOOST_TEST(refusal() == R"(task "a" has an input with no source)");
  source<double>("a");
  sink("b", {"a"});
  BOOST_TEST(refusal() == R"(task "b" reads from "a", which emits double and not int)");
  task("a");
  sink("b", {"a"});
  BOOST_TEST(refusal() == R"(task "b" reads from "a", which has no output)");
}

BOOST_AUTO_TEST_CASE(a_cycle_error_lists_exactly_the_cycle_in_order) {
  source("before");
  sink("after", {"c"});
  map("a", {"before"}).needs("c");
  map("b", {"a"});
  map("c", {"b"});
  BOOST_TEST(refusal() == "the tasks form a cycle: a -> b -> c -> a");
  BOOST_TEST(at_fault == (std::vector<TaskId>{"a", "b", "c"}));
  task("a").needs("a");
  BOOST_TEST(refusal() == "the tasks form a cycle: a -> a");
}

BOOST_AUTO_TEST_CASE(a_region_that_would_wait_for_itself_is_refused) {
  source("a");
  sink("b", {"a"}).needs("a");
  BOOST_TEST(refusal().starts_with(R"("b" needs "a", but tasks joined by edges)"));
  source("a");
  task("between").needs("a");
  sink("b", {"a"}).needs("between");
  BOOST_TEST(refusal().starts_with(R"("between" needs "a" and "b" needs "between", but)"));
}

BOOST_AUTO_TEST_CASE(finally_tasks_share_no_edge_with_others_and_are_needed_by_none) {
  source("a");
  sink("b", {"a"}, {.finally = true});
  BOOST_TEST(refusal() == R"(task "b" reads from "a", but only one of them is a finally task)");
  task("a", {.finally = true});
  task("b").needs("a");
  BOOST_TEST(refusal() == R"(task "b" needs "a", a finally task, which runs after it)");
  task("a");
  task("b", {.finally = true}).needs("a");
  BOOST_TEST(pipeline.graph().regions[1].needs.empty());
}

BOOST_AUTO_TEST_CASE(options_out_of_range_are_refused_by_name) {
  const auto refusal_of = [this](const TaskOptions& options) {
    source("a");
    sink("b", {"a"}, options);
    return refusal();
  };
  BOOST_TEST(refusal_of({.workers = 0}) == R"(task "b": workers must be at least 1)");
  BOOST_TEST(refusal_of({.capacity = 0}) == R"(task "b": capacity must be at least 1)");
  BOOST_TEST(refusal_of({.timeout = 0s}) == R"(task "b": timeout must be positive)");
  BOOST_TEST(refusal_of({.workers = 3, .autoscale = {2}}) ==
             R"(task "b": autoscale.max_workers is below workers)");
  BOOST_TEST(refusal_of({.retry = {.attempts = 0}}).contains("attempts"));
  BOOST_TEST(refusal_of({.workers = 4096, .capacity = 1 << 24}) == "accepted");
  BOOST_TEST(refusal_of({.workers = 4097}).ends_with("past the workers limit of 4096"));
  BOOST_TEST(refusal_of({.capacity = (1 << 24) + 1}).ends_with("past the queue capacity limit of 16777216"));
  task("a", {.ordered = true});
  BOOST_TEST(refusal() == R"(task "a": only a per-item task can be ordered)");
}

BOOST_AUTO_TEST_CASE(handlers_that_could_race_or_lose_an_item_are_refused) {
  using Box = std::unique_ptr<int>;
  source("a").sink("b", [sum = 0](int value) mutable { return sum += value; }, {.workers = 2});
  BOOST_TEST(refusal().ends_with("give it through weir::per_worker"));
  source<Box>("a").sink("b", [](Box) {}, {.retry = {}});
  BOOST_TEST(refusal().ends_with("must take a move-only item by const reference"));
  const auto boxes = source<Box>("a");
  boxes.sink("b", [](const Box&) {}, {.retry = {}});
  boxes.sink("c", [](const Box&) {});
  BOOST_TEST(refusal() == R"(task "a" has several subscribers, but its items cannot be copied)");
}

BOOST_AUTO_TEST_CASE(every_task_behind_a_resumable_source_is_stateless_or_has_a_hook_fed_by_it_alone) {
  resumable("a");
  map("b", {"a"}, {.stateless = true});
  sink("c", {"b"});
  BOOST_TEST(
      refusal() ==
      R"(task "c" is downstream of a resumable source, so it must be stateless or have a checkpoint hook)");
  resumable("a");
  source("other");
  sink("c", {"a", "other"}, {.hook = hook});
  BOOST_TEST(refusal() == R"(task "c" has a checkpoint hook, so only one source may feed it)");
  source("a");
  sink("c", {"a"}, {.hook = hook});
  BOOST_TEST(refusal() == R"(task "c" has a checkpoint hook, but no resumable source feeds it)");
  resumable("a", {.workers = 2});
  BOOST_TEST(refusal() == R"(task "a": a resumable source has one worker)");
}

BOOST_AUTO_TEST_CASE(a_chain_of_the_most_tasks_is_accepted_and_one_more_is_refused) {
  for (std::size_t at = limits::tasks.most - 1; at > 0; --at)
    task(std::to_string(at)).needs(std::to_string(at - 1));
  task("0");
  BOOST_TEST(pipeline.graph().regions.size() == limits::tasks.most);
  BOOST_CHECK_THROW(task("more"), LimitExceeded);
}

BOOST_AUTO_TEST_CASE(names_stay_text_in_a_drawing) {
  source("a\"]\n");
  sink("b", {"a\"]\n"}, {.workers = 2});
  task("c\\").needs("b");
  BOOST_TEST(
      to_mermaid(pipeline.graph()) ==
      "flowchart LR\n  t0[\"a#34;]#10;\"]\n  t1[\"b x2\"]\n  t2[\"c#92;\"]\n  t0 --> t1\n  t1 -.-> t2\n");
  BOOST_TEST(
      to_dot(pipeline.graph()).find("t2 [label=\"c&#92;\"];\n  t0 -> t1;\n  t1 -> t2 [style=dashed];") !=
      std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_fingerprint_follows_versions_and_upstream_but_not_order_or_policies) {
  const auto fingerprints_of = [this](const std::string& version, const Params& params) {
    task("a", {.version = version});
    task("b").needs("a");
    task("c");
    return fingerprint(std::exchange(pipeline, Pipeline{"test"}).graph(), params, "");
  };
  const Fingerprints first = fingerprints_of("1", {});
  const Fingerprints changed = fingerprints_of("2", {});
  BOOST_TEST((changed.regions[0] != first.regions[0] && changed.regions[1] != first.regions[1]));
  BOOST_TEST((changed.regions[2] == first.regions[2]));
  BOOST_TEST((fingerprints_of("1", {{"day", "2"}}).regions[2] != first.regions[2]));
  task("c", {.retry = {}});
  task("b").needs("a");
  task("a", {.version = "1"});
  BOOST_TEST((fingerprint(pipeline.graph(), {}, "").whole == first.whole));
}

BOOST_AUTO_TEST_SUITE_END()
