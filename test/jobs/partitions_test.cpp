#include <thread>

#include "test/jobs/fixture.hpp"

namespace weir::test {
namespace {

/// A partitioned batchlet, which does what the parameter "pN" says for partition N.
struct Partitions : Jobs {
  struct Overseer : PartitionReducer, PartitionAnalyzer, PartitionCollector, StepListener {
    explicit Overseer(Partitions* fixture) : test{fixture} {}
    void note(StepContext& context, const std::string& hook) const {
      test->trace.add(hook);
      if (!context.partition()) test->threads.add(std::this_thread::get_id());
      if (context.job().params().contains(hook)) throw std::runtime_error{hook + " broke"};
    }
    void before_step(StepContext& context) override { note(context, "before"); }
    void after_step(StepContext& context) override { note(context, "after"); }
    void begin(StepContext& context) override { note(context, "begin"); }
    void before_completion(StepContext& context) override { note(context, "completing"); }
    void rollback(StepContext& context) override { note(context, "rollback"); }
    void after_completion(StepContext& context, bool committed) override {
      note(context, committed ? "committed" : "rolled-back");
    }
    std::string collect(StepContext& context) override {
      if (context.job().params().contains("collect")) throw std::runtime_error{"collect broke"};
      return fmt::format("c{}.{}", *context.partition(), context.metrics().commits);
    }
    void analyze_data(StepContext& context, const std::string& collected) override {
      note(context, collected);
    }
    void analyze_status(StepContext& context, BatchStatus status, const std::string& exit_status) override {
      note(context, fmt::format("{}/{}", to_string(status), exit_status));
      if (exit_status == "LOUD") context.set_exit_status("HEARD");
    }
    Partitions* test;
  };

  Partitions() {
    job.artifact<Overseer>("overseer", this).artifact<Counter>("counter");
    job.batchlet("part", [this](StepContext& context) {
      const std::string name = fmt::format("p{}", *context.partition());
      trace.add(name + context.find_property("tag").value_or("") + context.persistent_data().value_or(""));
      context.job().set_exit_status("unheard");
      const auto order = context.job().params().find(name);
      if (order == context.job().params().end()) return std::string{};
      if (order->second == "hold") gate.hold(context.stop_token());
      if (order->second != "!") return order->second;
      context.set_persistent_data("+saved");
      throw std::runtime_error{"it broke"};
    });
    job.mapper("mapper", [this](StepContext& context) {
      trace.add("map");
      const Params given = context.job().params();
      PartitionPlan plan{std::stoul(given.at("count")), 1, {}, given.contains("override")};
      plan.properties.assign(std::min<std::size_t>(plan.partitions, 9),
                             {{"tag", given.contains("tag") ? given.at("tag") : ""}});
      return plan;
    });
  }

  JobElement declare(jsl::Partition partition) {
    partition.collector = partition.analyzer = partition.reducer = "overseer";
    return job.step("a")
        .listener("overseer")
        .batchlet("part", {{"tag", "#{partitionPlan['tag']}"}})
        .partition(partition);
  }

  /// Only the partitions' own entries.
  std::string parts() const {
    std::vector<std::string> own = entries();
    std::erase_if(own, [](const std::string& entry) { return !entry.starts_with('p'); });
    return joined(own);
  }

  Collected<std::thread::id> threads;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(partitions, Partitions)

BOOST_AUTO_TEST_CASE(the_steps_own_thread_calls_mapper_analyzer_and_reducer_in_order) {
  declare({.mapper = "mapper"});
  const JobExecution execution = run({{"count", "2"}, {"p1", "ONE"}});
  BOOST_TEST(ran() ==
             "before begin map p0 c0.0 COMPLETED/COMPLETED p1 c1.0 COMPLETED/ONE completing committed after");
  BOOST_TEST(steps_of(execution) == "a=COMPLETED/COMPLETED");
  BOOST_TEST(execution.exit_status == "COMPLETED");
  BOOST_TEST((threads.sorted().front() == threads.sorted().back()));
  BOOST_TEST(steps_of(run({{"count", "1"}, {"p0", "LOUD"}})) == "a=COMPLETED/HEARD");
}

BOOST_AUTO_TEST_CASE(a_plan_gives_each_partition_its_properties_and_bounds_how_many_run_at_once) {
  declare({.partitions = 3,
           .threads = 2,
           .properties = {{0, {{"tag", "x"}}}, {2, {{"tag", "#{jobParameters['t']}"}}}}});
  const RunHandle handle =
      runtime->run(job, "x", {{"p0", "hold"}, {"p1", "hold"}, {"t", "#{partitionPlan['tag']}"}});
  BOOST_REQUIRE(gate.reached(2));
  BOOST_TEST(ran_in_any_order() == "before begin p0x p1");
  gate.open();
  BOOST_TEST(handle.result().get().completed());
  CHECK_CONTAINS(parts(), "p2#{partitionPlan['tag']}");
}

BOOST_AUTO_TEST_CASE(without_a_plan_there_is_one_partition) {
  declare({});
  run();
  BOOST_TEST(parts() == "p0");
}

BOOST_AUTO_TEST_CASE(a_failed_partition_is_collected_cancels_no_other_and_takes_the_rollback_path) {
  declare({.partitions = 2, .threads = 1});
  BOOST_TEST(run({{"p0", "!"}}).failure.value().message == "partition 0: it broke");
  BOOST_TEST(ran() ==
             "before begin p0 c0.0 FAILED/FAILED p1 c1.0 COMPLETED/COMPLETED rollback rolled-back after");
}

BOOST_AUTO_TEST_CASE(an_error_in_any_of_the_steps_artifacts_takes_the_rollback_path) {
  declare({.mapper = "mapper"});
  for (const char* const hook : {"begin", "collect", "c0.0", "COMPLETED/COMPLETED", "completing"}) {
    CHECK_CONTAINS(run({{"count", "1"}, {hook, ""}}).failure.value().message, std::string{hook} + " broke");
    BOOST_TEST(ran().ends_with("rollback rolled-back after"));
  }
  CHECK_CONTAINS(run({{"count", std::to_string(limits::partitions.most + 1)}}).failure.value().message,
                 "partitions");
  BOOST_TEST(ran() == "before begin map rollback rolled-back after");
}

BOOST_AUTO_TEST_CASE(a_restart_runs_only_unfinished_partitions_with_fresh_properties_and_the_first_count) {
  declare({.mapper = "mapper"});
  run_as("x", {{"count", "3"}, {"p1", "!"}, {"tag", "old"}});
  BOOST_TEST(run_as("x", {{"count", "5"}, {"tag", "new"}}).batch_status == BatchStatus::completed);
  BOOST_TEST(parts() == "p1new+saved");
  BOOST_TEST(!contains(ran(), "rollback"));
}

BOOST_AUTO_TEST_CASE(an_override_discards_what_was_saved_and_may_change_the_count) {
  declare({.mapper = "mapper"});
  run_as("x", {{"count", "2"}, {"p1", "!"}, {"override", ""}});
  BOOST_TEST(ran().starts_with("before begin map p0"));
  run_as("x", {{"count", "3"}, {"override", ""}});
  BOOST_TEST(ran().starts_with("before begin map rollback p0"));
  BOOST_TEST(parts() == "p0 p1 p2");
}

BOOST_AUTO_TEST_CASE(an_override_keeps_what_the_same_execution_saved_under_the_same_plan) {
  reopen_on_file();
  declare({.mapper = "mapper"});
  runtime->run(job, "x", {{"count", "2"}, {"p1", "hold"}, {"override", ""}});
  BOOST_REQUIRE(gate.reached());
  reopen_on_file();
  gate.open();
  run_as("x");
  BOOST_TEST(ran() == "before begin map p1 c1.0 COMPLETED/hold completing committed after");
}

BOOST_AUTO_TEST_CASE(a_step_that_was_cut_off_and_then_stopped_still_tells_its_reducer_and_listeners) {
  reopen_on_file();
  declare({});
  runtime->run(job, "x", {{"p0", "hold"}});
  BOOST_REQUIRE(gate.reached());
  reopen_on_file();
  runtime->job("x").stop().get();
  BOOST_TEST(steps_of(run_as("x")) == "a=STOPPED/STOPPED");
  BOOST_TEST(ran() == "before begin rollback rolled-back after");
}

BOOST_AUTO_TEST_CASE(what_the_analyzer_saves_commits_with_the_chunk_that_it_was_collected_from) {
  struct Adder : ItemWriter<int>, PartitionCollector, PartitionAnalyzer {
    explicit Adder(Gate* held_at) : gate{held_at} {}
    void write(StepContext& context, std::span<const int> items) override {
      if (items[0] == 3) gate->pass(context.stop_token());
      context.transient() = std::to_string(items[0]);
    }
    std::string collect(StepContext& context) override {
      const std::any last = std::exchange(context.transient(), {});
      return last.has_value() ? std::any_cast<std::string>(last) : "";
    }
    void analyze_data(StepContext& context, const std::string& collected) override {
      context.set_persistent_data(context.persistent_data().value_or("") + collected);
    }
    Gate* gate;
  };
  reopen_on_file();
  job.artifact<Adder>("adder", &gate)
      .step("a")
      .chunk({.reader = {"counter", {{"last", 4}}}, .writer = "adder", .item_count = 1})
      .partition({.collector = "adder", .analyzer = "adder"});
  runtime->run(job, "x");
  BOOST_REQUIRE(gate.reached());
  reopen_on_file();
  gate.open();
  BOOST_TEST(run_as("x").steps.at(0).persistent_data.value() == "1234");
}

BOOST_AUTO_TEST_CASE(a_completed_step_that_starts_again_runs_all_its_partitions) {
  declare({.mapper = "mapper"}).allow_start_if_complete().fail_on("*");
  run_as("x", {{"count", "2"}});
  run_as("x", {{"count", "3"}});
  BOOST_TEST(parts() == "p0 p1 p2");
}

BOOST_AUTO_TEST_CASE(a_stop_reaches_every_active_partition_and_starts_no_other) {
  declare({.partitions = 3, .threads = 2});
  const RunHandle handle = runtime->run(job, "x", {{"p0", "hold"}, {"p1", "hold"}});
  BOOST_REQUIRE(gate.reached(2));
  handle.cancel().get();
  BOOST_TEST(handle.result().get().state == State::cancelled);
  BOOST_TEST(ran_in_any_order() ==
             "STOPPED/hold STOPPED/hold after before begin c0.0 c1.0 p0 p1 rollback rolled-back");
  run_as("x");
  CHECK_CONTAINS(ran_in_any_order(), "p0 p1 p2");
}

BOOST_AUTO_TEST_CASE(chunk_partitions_have_their_own_checkpoints_and_limits_and_their_metrics_add_up) {
  job.step("a")
      .chunk({.reader = {"counter", {{"last", "#{partitionPlan['last']}"}}},
              .writer = "picky",
              .item_count = "#{partitionPlan['count']}?:2;",
              .skip_limit = 1,
              .skippable = {{"std::range_error"}}})
      .partition({.partitions = 2,
                  .threads = 1,
                  .properties = {{0, {{"last", 3}}}, {1, {{"last", 4}, {"count", 1}}}},
                  .collector = "overseer",
                  .analyzer = "overseer"});
  job.writer<int>("picky", [&](StepContext& context, std::span<const int> items) {
    if (items[0] == 1) throw std::range_error{"skipped"};
    if (items[0] == 4 && context.job().params().contains("break")) throw std::runtime_error{"broke"};
    trace.add(fmt::format("w{}", items[0]));
  });
  const StepMetrics first = run_as("x", {{"break", ""}}).steps.at(0).metrics;
  BOOST_TEST(ran() == "c0.1 w3 c0.2 c0.2 COMPLETED/COMPLETED c1.1 w2 c1.2 w3 c1.3 c1.3 FAILED/FAILED");
  BOOST_TEST((first == StepMetrics{.read = 6, .written = 3, .commits = 5, .rollbacks = 1, .write_skips = 2}));
  const StepMetrics second = run_as("x").steps.at(0).metrics;
  BOOST_TEST(ran() == "w4 c1.1 c1.2 c1.2 COMPLETED/COMPLETED");
  BOOST_TEST((second == StepMetrics{.read = 1, .written = 1, .commits = 2}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
