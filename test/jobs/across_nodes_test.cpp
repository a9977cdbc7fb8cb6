#include <list>

#include <fmt/core.h>

#include <weir/job.hpp>

#include "test/support/nodes.hpp"

namespace weir::test::across {
namespace {

using Lines = std::vector<std::string>;

/// Partition N reads the numbers from 100 N to 100 N + 49.
class Counter final : public ItemReader<int> {
 public:
  void open(StepContext& context, const std::optional<std::string>& checkpoint) override {
    first_ = 100 * static_cast<int>(context.partition().value());
    next_ = checkpoint ? std::stoi(*checkpoint) : first_;
  }
  std::optional<int> read(StepContext& /*context*/) override {
    return next_ < first_ + 50 ? std::optional{next_++} : std::nullopt;
  }
  std::optional<std::string> checkpoint(StepContext& /*context*/) override { return std::to_string(next_); }

 private:
  int first_ = 0;
  int next_ = 0;
};

struct Signature final : PartitionCollector {
  explicit Signature(std::string name) : node{std::move(name)} {}
  std::string collect(StepContext& /*context*/) override { return node; }
  std::string node;
};

struct Tally final : PartitionAnalyzer {
  Tally(Collected<std::string>* into, std::string name) : heard{into}, node{std::move(name)} {}
  void analyze_data(StepContext& /*context*/, const std::string& collected) override {
    heard->add(fmt::format("{} from {}", node, collected));
  }
  Collected<std::string>* heard;
  std::string node;
};

/// Several Runtimes on one store, each with its own copy of a job whose artifacts know where they are.
struct JobNodes : SharedStore, StartsNodes {
  Job work_of(const std::string& node) {
    Job job{"test"};
    define(job, node);
    return job;
  }

  /// Partitions that wait at the gate, and record where they began and whether they were stopped.
  void define_held(int partitions, const std::string& label) {
    define = [this, partitions, label](Job& job, const std::string& node) {
      job.step("work").property("weir.on", label).batchlet("hold").partition({.partitions = partitions});
      job.batchlet("hold", [this, node](StepContext& context) {
        begun.add(node);
        if (!gate.hold(context.stop_token())) stopped.add(node);
      });
    };
  }

  /// One chunk step on "disk" nodes, in which the node "first" stops at the gate before it writes 20 to 29.
  void define_chunks() {
    define = [this](Job& job, const std::string& node) {
      job.step("copy").property("weir.on", "disk").chunk({.reader = "count", .writer = "keep"}).partition({});
      job.artifact<Counter>("count");
      job.writer<int>("keep", [this, node](StepContext& context, std::span<const int> items) {
        if (node == "first" && items.front() == 20) gate.pass(context.stop_token());
        if (context.resumed() && items.front() == 20) begun.add(node + " resumed");
        for (const int item : items) written.add(item);
      });
    };
  }

  Outcome finish(const RunHandle& run) {
    BOOST_REQUIRE(eventually([&] {
      clock->advance(1s);
      return run.result().wait_for(5ms);
    }));
    return run.result().get();
  }

  std::function<void(Job&, const std::string& node)> define;
  Gate gate;
  Collected<std::string> begun;
  Collected<std::string> stopped;
  Collected<int> written;
  Client client{{.store = dir / "weir.db", .clock = clock}};
  /// Last, so that no artifact outlives the rest.
  std::list<Runtime> runtimes;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(across_nodes, JobNodes)

BOOST_AUTO_TEST_CASE(a_hosted_jobs_partitions_spread_and_a_stop_reaches_them_all) {
  define_held(4, "");
  host("a");
  host("b");
  client.start("test", "run").get();
  BOOST_REQUIRE(gate.reached(4));
  BOOST_TEST(begun.sorted() == (Lines{"a", "a", "b", "b"}));
  client.cancel("run").get();
  BOOST_TEST(client.result("run").get(60s).state == State::cancelled);
  BOOST_TEST(stopped.size() == 4);
}

BOOST_AUTO_TEST_CASE(a_job_that_is_run_by_a_call_keeps_its_partitions) {
  define_held(4, "");
  gate.open();
  host("far");
  BOOST_TEST(start_node().run(work_of("owner")).result().get(60s).completed());
  BOOST_TEST(begun.all() == Lines(4, "owner"));
}

BOOST_AUTO_TEST_CASE(a_step_can_keep_its_partitions_with_the_owner) {
  define = [this](Job& job, const std::string& node) {
    job.step("work")
        .property("weir.with_owner", "#{jobParameters['stay']}")
        .batchlet("note")
        .partition({.partitions = 4});
    job.batchlet("note", [this, node](StepContext& /*context*/) { begun.add(node); });
  };
  host("a");
  host("b");
  client.start("test", "run", {{"stay", "TRUE"}}).get();
  BOOST_TEST(client.result("run").get(60s).completed());
  BOOST_TEST(begun.all() == Lines(4, begun.all().at(0)));
  client.start("test", "typo", {{"stay", "ture"}}).get();
  BOOST_TEST(contains(client.result("typo").get(60s).failures.at(0).message, "must be true or false"));
}

BOOST_AUTO_TEST_CASE(partitions_wait_for_a_host_with_their_label) {
  define_held(2, "gpu");
  gate.open();
  host("plain");
  const RunHandle run = start_node().run(work_of("owner"));
  BOOST_REQUIRE(eventually([&] {
    return std::ranges::any_of(log.all(),
                               [](const std::string& line) { return contains(line, R"(the label "gpu")"); });
  }));
  host("far", "gpu");
  BOOST_TEST(finish(run).completed());
  BOOST_TEST(begun.all() == Lines(2, "far"));
}

BOOST_AUTO_TEST_CASE(partitions_that_wait_for_a_host_can_be_stopped) {
  define_held(2, "gpu");
  const RunHandle run = start_node().run(work_of("owner"));
  BOOST_REQUIRE(eventually([&] { return log.size() > 0; }));
  run.cancel().get();
  BOOST_TEST(run.result().get(60s).state == State::cancelled);
}

BOOST_AUTO_TEST_CASE(parameters_values_and_failures_cross_between_nodes) {
  define = [this](Job& job, const std::string& node) {
    job.step("work")
        .property("weir.on", "gpu")
        .batchlet("try")
        .partition({.partitions = 3, .threads = 1, .collector = "sign", .analyzer = "tally"});
    job.batchlet("try", [](StepContext& context) {
      if (context.partition() == 1) throw Error{context.job().params().at("excuse")};
    });
    job.artifact<Signature>("sign", node).artifact<Tally>("tally", &begun, node);
  };
  host("far", "gpu");
  const Outcome outcome =
      start_node().run(work_of("owner"), "run", {{"excuse", "no disk"}}).result().get(60s);
  BOOST_TEST(outcome.failures.at(0).message == "partition 1: no disk");
  BOOST_TEST(begun.all() == Lines(3, "owner from far"));
}

BOOST_AUTO_TEST_CASE(a_partition_goes_on_from_its_checkpoint_when_its_node_shuts_down) {
  define_chunks();
  Runtime& first = host("first", "disk");
  const RunHandle run = start_node().run(work_of("owner"), "run");
  BOOST_REQUIRE(gate.reached());
  host("second", "disk");
  BOOST_TEST(first.shutdown().abandoned.empty());
  BOOST_TEST(finish(run).completed());
  BOOST_TEST(written.all() == numbers(0, 50));
  BOOST_TEST(begun.all() == Lines{"second resumed"});
  BOOST_TEST(client.job("run").latest().get().steps.at(0).metrics.written == 50);
}

BOOST_AUTO_TEST_CASE(a_partition_stops_with_its_owner_and_the_next_resumes_it) {
  define_chunks();
  Runtime& first = host("first", "disk");
  Runtime& owner = start_node();
  owner.run(work_of("owner"), "run");
  BOOST_REQUIRE(gate.reached());
  BOOST_TEST(owner.shutdown().abandoned.empty());
  BOOST_REQUIRE(gate.reached(2));
  gate.open();
  BOOST_TEST(first.result("run").get(60s).completed());
  BOOST_TEST(written.all() == numbers(0, 50));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test::across
