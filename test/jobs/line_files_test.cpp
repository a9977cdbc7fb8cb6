#include "tasks/job/line_files.hpp"

#include <csignal>
#include <filesystem>
#include <random>

#include <fcntl.h>
#include <sys/file.h>

#include "test/jobs/fixture.hpp"
#include "test/support/child_process.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {
namespace {

std::string numbered_lines(int count) {
  std::string lines;
  for (int number = 0; number < count; ++number) lines += fmt::format("{}\n", number);
  return lines;
}

jsl::Chunk copying(const std::string& from, const std::string& to, int item_count) {
  return {.reader = {"weir.lineReader", {{"path", from}, {"raw", "#{jobParameters['raw']}"}}},
          .processor = "pass",
          .writer = {"weir.lineWriter", {{"path", to}}},
          .item_count = item_count,
          .skippable = {{"#{jobParameters['skip']}"}}};
}

/// Copies "in" to "out", and fails at the line that the parameter "bad" gives.
struct LineFiles : Jobs {
  LineFiles() {
    job.step("copy").chunk(copying(dir / "in", "#{jobParameters['out']}?:" + dir / "out" + ';', 2));
    job.processor<std::string>("pass", [](StepContext& context, const std::string& line) {
      const auto bad = context.job().params().find("bad");
      if (bad != context.job().params().end() && bad->second == line) throw std::runtime_error{"a bad line"};
      return line;
    });
  }

  /// The output, or the failure.
  std::string copy(std::string_view input, Params parameters = {}) {
    dir.write("in", input);
    const JobExecution execution = run(std::move(parameters));
    return execution.failure ? execution.failure->message : dir.read("out");
  }
};

/// Kills its process within a chunk, and between a chunk's write and its commit.
struct Killer : ChunkListener {
  explicit Killer(int hooks) : left{hooks} {}
  void after_read(StepContext& /*context*/, std::optional<Item> /*item*/) override { count(); }
  void after_chunk(StepContext& /*context*/) override { count(); }
  void count() {
    if (--left == 0) ::raise(SIGKILL);
  }
  int left;
};

/// A step, and then a split of a chunk step and a partitioned one, is killed again and again.
void survive_kills(const std::string& store) {
  const TempDir dir;
  const std::string input = numbered_lines(300);
  dir.write("in", input);
  const auto attempt = [&](int fuse, Duration lease) {
    Job job{"j"};
    job.step("first").batchlet("weir.command", {{"run", "echo ran >> " + dir / "first"}}).next("s");
    const JobElement split = job.split("s");
    split.flow("f").step("whole").chunk(copying(dir / "in", dir / "out", 3)).listener("killer");
    split.flow("g")
        .step("parts")
        .chunk(copying(dir / "in", dir / "out#{partitionPlan['n']}", 7))
        .partition({.partitions = 2, .properties = {{0, {{"n", 0}}}, {1, {{"n", 1}}}}});
    job.artifact<Killer>("killer", fuse)
        .processor<std::string>("pass", [](StepContext&, const std::string& line) { return line; });
    Runtime runtime{
        {.store = store, .lease = lease, .log = [](LogLevel /*level*/, std::string_view /*line*/) {}}};
    return runtime.run(job, "x").result().get(60s).completed();
  };
  std::mt19937 random{11};
  for (int kill = 0; kill < 4; ++kill) {
    const int fuse = 4 * static_cast<int>(5 + random() % 15) + kill;
    // A lease that ran out during the first step would have its command run again.
    const Duration lease = kill == 0 ? 3000ms : 300ms;
    BOOST_REQUIRE(was_killed(in_child_process([&] { return attempt(fuse, lease); })));
  }
  BOOST_TEST(in_child_process([&] { return attempt(0, 300ms); }) == 0);

  for (const char* const name : {"out", "out0", "out1"})
    BOOST_TEST((dir.read(name) == input), name << " is not exact");
  const std::vector<JobExecution> executions = Client{{.store = store}}.job("x").executions().get();
  BOOST_TEST(executions.size() == 1U);
  BOOST_TEST(
      (executions.at(0).steps.at(1).metrics == StepMetrics{.read = 300, .written = 300, .commits = 101}));
  BOOST_TEST(executions.at(0).steps.at(2).metrics.written == 600U);
  BOOST_TEST(dir.read("first") == "ran\n");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(line_files)

BOOST_AUTO_TEST_CASE(the_output_is_exact_after_kills_on_sqlite) {
  const TempDir dir;
  survive_kills(dir / "weir.db");
}

BOOST_AUTO_TEST_CASE(the_output_is_exact_after_kills_on_redis) {
  const RedisServer redis;
  survive_kills(redis.url());
}

BOOST_FIXTURE_TEST_CASE(lines_read_the_same_however_the_file_was_saved_unless_they_are_to_be_raw, LineFiles) {
  BOOST_TEST(copy("a\n\nb\n") == "a\n\nb\n");
  BOOST_TEST(copy("\xEF\xBB\xBF"
                  "a\r\n\r\nb") == "a\n\nb\n");
  BOOST_TEST(copy("\xEF\xBB\xBF"
                  "a\r\n",
                  {{"raw", "true"}}) ==
             "\xEF\xBB\xBF"
             "a\r\n");
  BOOST_TEST(copy("") == "");
  CHECK_CONTAINS(copy(std::string{"\xFF\xFE"
                                  "a\0",
                                  4}),
                 "is in UTF-16");
}

BOOST_FIXTURE_TEST_CASE(a_line_may_reach_its_limit_and_one_past_it_can_be_skipped, LineFiles) {
  const std::string longest(limits::line_size.most, 'x');
  BOOST_TEST((copy("a\n" + longest + "\nb\n") == "a\n" + longest + "\nb\n"));
  CHECK_CONTAINS(copy("a\n" + longest + "x\nb\n"), "the line at byte 2 of");
  BOOST_TEST(copy("a\n" + longest + longest + "\nb\n" + longest + 'x', {{"skip", "weir::LimitExceeded"}}) ==
             "a\nb\n");
}

BOOST_FIXTURE_TEST_CASE(a_restart_goes_on_in_an_input_that_was_mended_after_the_checkpoint_and_in_no_other,
                        LineFiles) {
  dir.write("in", "a\nb\nc\nbad\ne\n");
  run_as("x", {{"bad", "bad"}});
  dir.write("in", "A\nb\nc\nd\ne\n");
  CHECK_CONTAINS(run_as("x").failure.value().message, "in has changed before byte 4");
  dir.write("in", "a\nb\nc\nd\ne\n");
  CHECK_CONTAINS(run_as("x", {{"out", dir.write("other", "precious\n")}}).failure.value().message,
                 "other has changed");
  BOOST_TEST(dir.read("other") == "precious\n");
  dir.write("out", "a\nb\nuncommitted and long\n");
  run_as("x");
  BOOST_TEST(dir.read("out") == "a\nb\nc\nd\ne\n");
}

BOOST_FIXTURE_TEST_CASE(a_step_cannot_write_over_its_input_or_use_what_it_could_not_resume_in, LineFiles) {
  CHECK_CONTAINS(copy("a\n", {{"out", dir / "in"}}), "is in use");
  BOOST_TEST(dir.read("in") == "a\n");
  CHECK_CONTAINS(copy("a\n", {{"out", "/dev/null"}}), "is not a regular file");
  std::filesystem::remove(dir / "in");
  dir.write("out", "kept\n");
  CHECK_CONTAINS(run().failure.value().message, "No such file");
  BOOST_TEST(dir.read("out") == "kept\n");
}

BOOST_FIXTURE_TEST_CASE(a_step_that_goes_on_waits_for_its_last_owner_to_let_go_of_the_output, LineFiles) {
  dir.write("in", "a\nb\nc\n");
  run_as("x", {{"bad", "c"}});
  const int frozen = ::open((dir / "out").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  BOOST_REQUIRE(::flock(frozen, LOCK_EX) == 0);
  Collected<std::string> lines;
  job.add(tasks::line_writer(std::make_shared<const tasks::CommandSite>(
      tasks::site_with({.on_error_line = [&](const TaskId& /*step*/, std::string_view line) {
        lines.add(std::string{line});
      }}))));
  const RunHandle handle = runtime->run(job, "x");
  BOOST_REQUIRE(eventually([&] { return lines.size() == 1; }));
  BOOST_REQUIRE(::write(frozen, "late\n", 5) == 5);
  ::close(frozen);
  BOOST_TEST(handle.result().get().completed());
  BOOST_TEST(dir.read("out") == "a\nb\nc\n");
}

BOOST_FIXTURE_TEST_CASE(partitions_or_flows_that_would_write_one_file_are_refused_before_any_does, Jobs) {
  const auto declare = [&] {
    job = Job{"j"};
    job.processor<std::string>("pass", [](StepContext&, const std::string& line) { return line; });
    job.mapper("two", [](StepContext&) { return PartitionPlan{.partitions = 2, .threads = 1}; });
    return job;
  };
  const jsl::Chunk chunk = copying(dir.write("in", "a\n"), dir / "out", 1);
  declare().step("a").chunk(chunk).partition({.partitions = 2});
  CHECK_CONTAINS(refusal(), "all its partitions would write");
  declare().step("a").chunk(chunk).partition({.mapper = "two"});
  CHECK_CONTAINS(run().failure.value().message, "partitions 0 and 1 would both write");
  const JobElement split = declare().split("s");
  split.flow("f").split("inner").flow("g").step("a").chunk(chunk);
  split.flow("h").step("b").chunk(copying(dir / "in", dir / "./out", 1));
  CHECK_CONTAINS(refusal(), R"(step "b": flow "f" writes)");
  BOOST_TEST(!std::filesystem::exists(dir / "out"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
