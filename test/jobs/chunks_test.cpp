#include "controllers/job/error_policy.hpp"
#include "test/jobs/fixture.hpp"

namespace weir::test {
namespace {

/// A step that counts from 1 into a writer. A call throws for as long as `faults` has some left for its name.
struct Chunks : Jobs {
  struct Reader : Counter {
    explicit Reader(Chunks* fixture) : test{fixture} {}
    void open(StepContext& context, const std::optional<std::string>& checkpoint) override {
      test->call("open-reader", "@" + checkpoint.value_or(""));
      Counter::open(context, checkpoint);
    }
    std::optional<int> read(StepContext& context) override {
      const std::optional<int> item = Counter::read(context);
      if (item) test->strike(fmt::format("read{}", *item));
      if (item && test->on_read) test->on_read(context, *item);
      return item;
    }
    void close(StepContext& /*context*/) override { test->call("close-reader"); }
    Chunks* test;
  };

  struct Writer : ItemWriter<int> {
    explicit Writer(Chunks* fixture) : test{fixture} {}
    void open(StepContext& /*context*/, const std::optional<std::string>& checkpoint) override {
      test->call("open-writer", "@" + checkpoint.value_or(""));
    }
    void write(StepContext& /*context*/, std::span<const int> items) override {
      for (const int item : items) test->strike(fmt::format("write{}", item));
      test->trace.add(fmt::format("[{}]", fmt::join(items, ",")));
      if (!items.empty()) last = items.back();
    }
    std::optional<std::string> checkpoint(StepContext& /*context*/) override {
      test->strike(fmt::format("commit{}", last));
      return fmt::format("w{}", last);
    }
    void close(StepContext& /*context*/) override { test->call("close-writer"); }
    Chunks* test;
    int last = 0;
  };

  struct Hooks : ChunkListener {
    explicit Hooks(Chunks* fixture) : test{fixture} {}
    void note(const std::string& hook, const std::string& what = "") {
      if (test->hears_all || !(hook.starts_with("before") || hook.starts_with("after")))
        test->trace.add(hook + what);
      test->strike(hook);
    }
    static std::string of(std::optional<Item> item) { return item ? std::to_string(item->as<int>()) : "-"; }
    static std::string of(const Items& items) { return fmt::format("({})", fmt::join(items.as<int>(), ",")); }

    void before_chunk(StepContext&) override { note("before-chunk"); }
    void after_chunk(StepContext&) override { note("after-chunk"); }
    void on_chunk_error(StepContext&, const Failure&) override { note("chunk-error"); }
    void before_read(StepContext&) override { note("before-read"); }
    void after_read(StepContext&, std::optional<Item> item) override { note("after-read", of(item)); }
    void on_read_error(StepContext& context, const Failure&) override {
      note("error-", context.error()->message);
    }
    void on_skip_read(StepContext&, const Failure&) override { note("skip-read"); }
    void on_retry_read(StepContext&, const Failure&) override { note("retry-read"); }
    void before_process(StepContext&, Item item) override { note("before-process", of(item)); }
    void after_process(StepContext&, Item, std::optional<Item> result) override {
      note("after-process", of(result));
    }
    void on_process_error(StepContext&, Item, const Failure& error) override {
      note("error-", error.message);
    }
    void on_skip_process(StepContext&, Item item, const Failure&) override { note("skip-process", of(item)); }
    void on_retry_process(StepContext&, Item item, const Failure&) override {
      note("retry-process", of(item));
    }
    void before_write(StepContext&, const Items& items) override { note("before-write", of(items)); }
    void after_write(StepContext&, const Items& items) override { note("after-write", of(items)); }
    void on_write_error(StepContext&, const Items&, const Failure& error) override {
      note("error-", error.message);
    }
    void on_skip_write(StepContext&, const Items& items, const Failure&) override {
      note("skip-write", of(items));
    }
    void on_retry_write(StepContext&, const Items& items, const Failure&) override {
      note("retry-write", of(items));
    }
    Chunks* test;
  };

  void strike(const std::string& name) {
    if (faults[name] == 0) return;
    --faults[name];
    throw NamedError{name, {"Flaky", "Trouble"}};
  }
  void call(const std::string& name, const std::string& detail = "") {
    if (hears_streams) trace.add(name + detail);
    strike(name);
  }

  void declare(int last, jsl::Chunk chunk = {}) {
    chunk.reader = {"reader", {{"last", last}}};
    chunk.writer = "writer";
    job = Job{"j"};
    job.step("copy").chunk(std::move(chunk)).listener("hooks");
    job.artifact<Reader>("reader", this).artifact<Writer>("writer", this).artifact<Hooks>("hooks", this);
    job.processor<int>(
        "odd", [](StepContext&, int item) { return item % 2 == 1 ? std::optional{item} : std::nullopt; });
    job.processor<int>("same", [this](StepContext&, int item) {
      strike(fmt::format("process{}", item));
      return item;
    });
  }

  static std::string counted(const JobExecution& execution) {
    const StepMetrics& metrics = execution.steps.at(0).metrics;
    return fmt::format("read {} written {} filtered {} commits {} rollbacks {} skips {}+{}+{}", metrics.read,
                       metrics.written, metrics.filtered, metrics.commits, metrics.rollbacks,
                       metrics.read_skips, metrics.process_skips, metrics.write_skips);
  }

  static constexpr int always = 1000;
  const jsl::ErrorClasses flaky{{"Flaky"}};
  std::map<std::string, int> faults;
  std::function<void(StepContext&, int)> on_read;
  bool hears_all = false;
  bool hears_streams = false;
};

struct Pairs : CheckpointAlgorithm {
  explicit Pairs(Jobs* fixture) : jobs{fixture} {}
  Duration timeout(StepContext&) override { return jobs->trace.add("timeout"), 5s; }
  void begin(StepContext&) override { jobs->trace.add("begin"); }
  bool is_ready(StepContext& context) override {
    return jobs->trace.add("?"), context.metrics().read % 2 == 0;
  }
  void end(StepContext& context) override {
    jobs->trace.add(fmt::format("end{}", context.metrics().commits));
  }
  Jobs* jobs;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(chunks, Chunks)

BOOST_AUTO_TEST_CASE(the_reader_opens_first_and_closes_last_and_the_chunk_that_finds_the_end_commits) {
  hears_streams = true;
  declare(9, {.item_count = 3});
  BOOST_TEST(counted(run()) == "read 9 written 9 filtered 0 commits 4 rollbacks 0 skips 0+0+0");
  BOOST_TEST(ran() == "open-reader@ open-writer@ [1,2,3] [4,5,6] [7,8,9] close-writer close-reader");
}

BOOST_AUTO_TEST_CASE(a_chunk_has_ten_items_by_default) {
  declare(11);
  run();
  BOOST_TEST(ran() == "[1,2,3,4,5,6,7,8,9,10] [11]");
}

BOOST_AUTO_TEST_CASE(filtered_items_count_towards_a_chunk_whose_list_may_be_empty) {
  declare(4, {.processor = "odd", .item_count = 3});
  BOOST_TEST(counted(run()) == "read 4 written 2 filtered 2 commits 2 rollbacks 0 skips 0+0+0");
  BOOST_TEST(ran() == "[1,3] []");
}

BOOST_AUTO_TEST_CASE(the_time_limit_ends_a_chunk_between_items) {
  on_read = [&](StepContext&, int item) { clock->advance(item <= 2 ? 1s : 0s); };
  declare(7, {.item_count = 4, .time_limit = 2});
  run();
  BOOST_TEST(ran() == "[1,2] [3,4,5,6] [7]");
}

BOOST_AUTO_TEST_CASE(a_custom_algorithm_is_asked_after_each_item_and_the_attributes_are_ignored) {
  declare(3, {.item_count = 1, .checkpoint_policy = "custom", .checkpoint_algorithm = "pairs"});
  job.artifact<Pairs>("pairs", this);
  run();
  BOOST_TEST(ran() == "timeout begin ? ? [1,2] end1 timeout begin ? [3] end2");
  on_read = [&](StepContext&, int item) { clock->advance(item == 1 ? 5s : 0s); };
  run();
  CHECK_CONTAINS(ran(), "timeout begin ? [1] end1");
}

BOOST_AUTO_TEST_CASE(hooks_come_in_order) {
  hears_all = true;
  declare(2, {.processor = "odd"});
  run();
  BOOST_TEST(ran() ==
             "before-chunk before-read after-read1 before-process1 after-process1 before-read after-read2 "
             "before-process2 after-process- before-read after-read- before-write(1) [1] after-write(1) "
             "after-chunk");
}

BOOST_AUTO_TEST_CASE(a_restart_opens_both_at_the_last_checkpoint_with_the_persistent_data_and_fresh_metrics) {
  hears_streams = true;
  on_read = [&](StepContext& context, int item) {
    context.set_persistent_data(context.persistent_data().value_or("") + std::to_string(item));
  };
  faults["read4"] = 1;
  declare(5, {.item_count = 2});
  const JobExecution first = run_as("x");
  BOOST_TEST(ran() == "open-reader@ open-writer@ [1,2] error-read4 chunk-error close-writer close-reader");
  BOOST_TEST(counted(first) == "read 2 written 2 filtered 0 commits 1 rollbacks 1 skips 0+0+0");
  BOOST_TEST(*first.steps.at(0).persistent_data == "12");
  const JobExecution second = run_as("x");
  BOOST_TEST(ran() == "open-reader@2 open-writer@w2 [3,4] [5] close-writer close-reader");
  BOOST_TEST(counted(second) == "read 3 written 3 filtered 0 commits 2 rollbacks 0 skips 0+0+0");
  BOOST_TEST(*second.steps.at(0).persistent_data == "12345");
}

BOOST_AUTO_TEST_CASE(errors_of_opening_closing_and_listeners_are_never_skipped_or_retried) {
  hears_streams = true;
  declare(1, {.skippable = flaky, .retryable = flaky});
  for (const char* const name :
       {"open-reader", "open-writer", "close-writer", "before-read", "after-write", "after-chunk"}) {
    faults[name] = 1;
    BOOST_TEST(run().failure.value().message == name);
    BOOST_TEST(contains(ran(), "close-reader") == (std::string_view{name} != "open-reader"));
    BOOST_TEST(contains(ran(), "close-writer") == !std::string_view{name}.starts_with("open"));
  }
}

BOOST_AUTO_TEST_CASE(a_skip_drops_a_read_an_item_or_a_whole_list_and_rolls_nothing_back) {
  faults = {{"read2", always}, {"process3", always}, {"write6", always}};
  declare(9, {.processor = "same", .item_count = 3, .skippable = flaky});
  BOOST_TEST(counted(run()) == "read 8 written 4 filtered 0 commits 3 rollbacks 0 skips 1+1+1");
  BOOST_TEST(ran() ==
             "error-read2 skip-read error-process3 skip-process3 [1,4] error-write6 skip-write(5,6,7) [8,9]");
}

BOOST_AUTO_TEST_CASE(the_skip_limit_is_a_total_over_all_phases_and_starts_again_in_each_execution) {
  faults = {{"read1", always}, {"process2", always}, {"write4", always}};
  declare(5, {.processor = "same", .item_count = 1, .skip_limit = 2, .skippable = flaky});
  BOOST_TEST(run_as("x").failure.value().message == "write4");
  BOOST_TEST(counted(run_as("x")) == "read 2 written 1 filtered 0 commits 3 rollbacks 0 skips 0+0+1");
}

BOOST_AUTO_TEST_CASE(a_retry_rolls_back_and_redoes_what_the_chunk_had_read_an_item_at_a_time) {
  hears_streams = true;
  on_read = [&](StepContext& context, int item) {
    context.set_persistent_data(context.persistent_data().value_or("") + std::to_string(item));
  };
  faults["process5"] = 1;
  declare(9, {.processor = "same", .item_count = 3, .retryable = flaky});
  const JobExecution execution = run();
  BOOST_TEST(
      ran() ==
      "open-reader@ open-writer@ [1,2,3] error-process5 retry-process5 close-writer close-reader chunk-error "
      "open-reader@3 open-writer@w3 [4] [5] [6,7,8] [9] close-writer close-reader");
  BOOST_TEST(counted(execution) == "read 9 written 9 filtered 0 commits 5 rollbacks 1 skips 0+0+0");
  BOOST_TEST(*execution.steps.at(0).persistent_data == "123456789");
}

BOOST_AUTO_TEST_CASE(a_limit_of_n_allows_n_retries) {
  declare(2, {.retry_limit = 2, .retryable = flaky});
  faults = {{"read1", 1}, {"write2", 1}};
  BOOST_TEST(run().batch_status == BatchStatus::completed);
  faults = {{"read1", 1}, {"write2", 2}};
  BOOST_TEST(run().failure.value().message == "write2");
}

BOOST_AUTO_TEST_CASE(without_rollback_only_the_failed_call_is_repeated_if_the_error_is_retryable) {
  faults = {{"process2", 2}, {"write1", 1}};
  declare(2, {.processor = "same", .retryable = flaky, .no_rollback = flaky});
  BOOST_TEST(counted(run()) == "read 2 written 2 filtered 0 commits 1 rollbacks 0 skips 0+0+0");
  BOOST_TEST(
      ran() ==
      "error-process2 retry-process2 error-process2 retry-process2 error-write1 retry-write(1,2) [1,2]");
  faults["write1"] = 1;
  declare(2, {.no_rollback = flaky});
  BOOST_TEST(run().batch_status == BatchStatus::failed);
}

BOOST_AUTO_TEST_CASE(an_error_that_is_both_is_retried_and_then_skipped_which_narrows_a_write_down) {
  faults = {{"write2", always}, {"read5", always}};
  declare(7, {.item_count = 3, .skippable = flaky, .retryable = flaky});
  BOOST_TEST(counted(run()) == "read 6 written 5 filtered 0 commits 5 rollbacks 2 skips 1+0+1");
  BOOST_TEST(ran() ==
             "error-write2 retry-write(1,2,3) chunk-error [1] error-write2 skip-write(2) [3] "
             "error-read5 retry-read chunk-error [4] error-read5 skip-read [6,7]");
  declare(3, {.retry_limit = 0, .skippable = flaky, .retryable = flaky});
  run();
  BOOST_TEST(ran() == "error-write2 skip-write(1,2,3)");
}

BOOST_AUTO_TEST_CASE(a_failed_commit_counts_as_a_failed_write) {
  faults["commit2"] = 1;
  declare(2, {.retryable = flaky});
  run();
  BOOST_TEST(ran() == "[1,2] error-commit2 retry-write(1,2) chunk-error [1] [2]");

  hears_streams = true;
  faults["commit4"] = 1;
  declare(5, {.item_count = 2, .skippable = flaky});
  BOOST_TEST(counted(run()) == "read 5 written 3 filtered 0 commits 3 rollbacks 0 skips 0+0+1");
  CHECK_CONTAINS(ran(), "[3,4] error-commit4 skip-write(3,4) close-writer open-writer@w2 [5]");
}

BOOST_AUTO_TEST_CASE(the_nearest_listed_type_decides_and_exclude_wins_a_tie) {
  const auto named = std::make_exception_ptr(NamedError{"", {"Child", "Parent"}});
  BOOST_TEST(job::is_listed({{"Parent"}}, named));
  BOOST_TEST(job::is_listed({{"Child"}, {"Parent"}}, named));
  BOOST_TEST(job::is_listed({{"java.lang.Exception"}, {"java.lang.Throwable"}}, named));
  BOOST_TEST(!job::is_listed({{"Parent"}, {"Child"}}, named));
  BOOST_TEST(!job::is_listed({{"Child"}, {"Child"}}, named));
  BOOST_TEST(!job::is_listed({{"Other"}}, named));
  const auto plain = std::make_exception_ptr(std::out_of_range{""});
  BOOST_TEST(job::is_listed({{"std::logic_error"}, {"std::exception"}}, plain));
  BOOST_TEST(!job::is_listed({{"std::exception"}, {"std::out_of_range"}}, plain));
  BOOST_TEST(job::is_listed({{"java.lang.Throwable"}}, std::make_exception_ptr(7)));
}

BOOST_AUTO_TEST_CASE(a_stop_lets_the_item_finish_and_commits_what_the_chunk_holds) {
  on_read = [&](StepContext& context, int item) {
    if (item == 4) gate.hold(context.stop_token());
  };
  declare(6, {.item_count = 3});
  const RunHandle handle = runtime->run(job, "x");
  BOOST_REQUIRE(gate.reached());
  BOOST_TEST(counted(runtime->job("x").latest().get()) ==
             "read 3 written 3 filtered 0 commits 1 rollbacks 0 skips 0+0+0");
  runtime->job("x").stop().get();
  BOOST_TEST(handle.result().get().state == State::cancelled);
  BOOST_TEST(ran() == "[1,2,3] [4]");
  run_as("x");
  BOOST_TEST(ran() == "[5,6]");
}

BOOST_AUTO_TEST_CASE(a_stop_ends_retries_that_have_no_limit) {
  faults["write1"] = std::numeric_limits<int>::max();
  declare(1, {.retryable = flaky, .no_rollback = flaky});
  const RunHandle handle = runtime->run(job, "x");
  BOOST_REQUIRE(eventually([&] { return trace.size() > 4; }));
  handle.cancel().get();
  BOOST_TEST(handle.result().get().state == State::cancelled);
}

BOOST_AUTO_TEST_CASE(artifacts_whose_items_do_not_fit_are_refused_before_anything_runs) {
  declare(1, {.processor = "words"});
  job.processor<int>("words", [](StepContext&, int item) { return std::to_string(item); });
  CHECK_CONTAINS(refusal(), R"("words" gives items of type std::string, but "writer" takes int)");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
