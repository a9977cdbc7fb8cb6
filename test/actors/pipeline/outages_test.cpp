#include <csignal>
#include <fstream>
#include <random>

#include "test/actors/pipeline/fixture.hpp"
#include "test/support/child_process.hpp"
#include "test/support/redis_server.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// Sums 20,000 numbers into a file, and kills its process on meeting the number `fatal`.
bool sum_until_killed(const std::string& store, const TempDir& dir, int fatal) {
  long sum = 0;
  Pipeline pipeline{"sum"};
  const auto total =
      pipeline
          .resumable_source<int, int>("numbers",
                                      [&](ResumableSink<int, int>& out) {
                                        std::ofstream{dir / "resumed"} << out.resume_from().value_or(0);
                                        for (int value = out.resume_from().value_or(0); value < 20'000;
                                             ++value) {
                                          out.put(value);
                                          if (value % 10 == 9) out.checkpoint(value + 1);
                                        }
                                      })
          .map("double", [](int value) { return 2 * value; }, {.workers = 2, .stateless = true})
          .consume("total",
                   [&](Source<int>& in) {
                     for (const int value : in) {
                       sum += value;
                       if (value == 2 * fatal) ::raise(SIGKILL);
                     }
                     std::ofstream{dir / "sum"} << sum;
                   },
                   {.hook = checkpoint_hook([&] { return sum; },
                                            [&](std::optional<long> saved) { sum = saved.value_or(0); })});
  total.needs(pipeline.task("once", [&] { std::ofstream{dir / "once", std::ios::app} << "ran\n"; }));
  Runtime runtime{{.store = store, .lease = 1s, .log = [](LogLevel, std::string_view) {}}};
  return runtime.run(pipeline, "run").result().get(60s).completed();
}

void check_sum_survives_kills(const std::string& store, const TempDir& dir) {
  std::mt19937 random{7};
  for (int kill = 0; kill < 4; ++kill) {
    const int fatal = 5000 * kill + static_cast<int>(random() % 5000);
    BOOST_TEST(was_killed(in_child_process([&] { return sum_until_killed(store, dir, fatal); })));
  }
  BOOST_TEST(in_child_process([&] { return sum_until_killed(store, dir, -1); }) == 0);
  BOOST_TEST(dir.read("sum") == "399980000");
  BOOST_TEST(dir.read("once") == "ran\n");
  BOOST_TEST(dir.read("resumed") != "0");
}

/// A task that runs until it is stopped or let through, with the store's server and the lease in the test's
/// hands.
struct OnRedis : Fixture {
  OnRedis() {
    pipeline.task("work", [this](TaskContext& context) {
      working.hold(context.stop_token());
      reasons.add(context.stop_reason());
    });
  }

  RuntimeOptions on_redis() {
    RuntimeOptions changed = options();
    changed.store = redis.url();
    changed.lease = 1h;
    return changed;
  }

  RedisServer redis;
  Gate working;
  Collected<StopReason> reasons;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(outages)

BOOST_AUTO_TEST_CASE(a_sum_is_exact_and_no_region_repeats_after_sigkills_on_sqlite) {
  const TempDir dir;
  check_sum_survives_kills(dir / "weir.db", dir);
}

BOOST_AUTO_TEST_CASE(a_sum_is_exact_and_no_region_repeats_after_sigkills_on_redis) {
  const RedisServer redis;
  check_sum_survives_kills(redis.url(), TempDir{});
}

BOOST_AUTO_TEST_CASE(a_host_resumes_the_run_of_a_killed_process_and_gives_up_on_one_that_keeps_crashing) {
  const TempDir dir;
  Pipeline pipeline{"test"};
  pipeline.task("work", [&](TaskContext& context) {
    if (context.run_id() == "always" || dir.read("crashed").empty()) {
      dir.write("crashed", "yes");
      ::raise(SIGKILL);
    }
  });
  // Each process is a day later than the last, so the last one's lease has run out.
  int day = 0;
  Collected<std::string> errors;
  const auto next_day = [&] {
    const auto clock = std::make_shared<ManualClock>();
    clock->advance(day * 24h);
    const auto log = [&](LogLevel level, std::string_view line) {
      if (level == LogLevel::error) errors.add(std::string{line});
    };
    return RuntimeOptions{.store = dir / "weir.db", .log = log, .clock = clock};
  };
  const auto crash = [&](const std::string& id) {
    BOOST_TEST(was_killed(in_child_process([&] {
      Runtime runtime{next_day()};
      return runtime.run(pipeline, id).result().wait_for(60s);
    })));
    ++day;
  };
  crash("once");
  for (std::size_t crashes = 0; crashes < limits::crashes_without_progress; ++crashes) crash("always");

  Runtime host{next_day()};
  host.host(pipeline);
  BOOST_TEST(host.result("once").get(60s).completed());
  BOOST_TEST(host.history("once").get().at(2).detail == "after a crash");
  BOOST_REQUIRE(eventually([&] { return errors.size() == 1; }));
  BOOST_TEST(contains(errors.all()[0], R"(run "always" has crashed 20 times)"));
}

BOOST_FIXTURE_TEST_CASE(an_outage_that_ends_before_the_lease_stops_and_repeats_nothing, OnRedis) {
  Runtime runtime{on_redis()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  redis.kill();
  clock->advance(59min);
  working.open();
  BOOST_TEST(eventually([&] { return reasons.size() == 1; }));
  BOOST_TEST(!run.result().ready());
  redis.restart();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST((reasons.all() == std::vector{StopReason::none}));
}

BOOST_FIXTURE_TEST_CASE(an_owner_without_a_renewal_stops_its_handlers_and_goes_on_when_the_store_is_back,
                        OnRedis) {
  Runtime runtime{on_redis()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  redis.kill();
  clock->advance(1h);
  BOOST_TEST(eventually([&] { return reasons.size() == 1; }));
  working.open();
  redis.restart();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST((reasons.all() == std::vector{StopReason::lease_lost, StopReason::none}));
  BOOST_TEST(run.snapshot().task("work").attempts == 1);
}

BOOST_FIXTURE_TEST_CASE(a_shutdown_returns_and_calls_fail_by_their_deadline_while_the_store_is_away,
                        OnRedis) {
  RuntimeOptions impatient = on_redis();
  // Opening the store has to meet it too.
  impatient.deadline = 5s;
  Runtime runtime{impatient};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  redis.freeze();
  BOOST_CHECK_THROW(run.cancel().get(), OutcomeUnknown);
  runtime.shutdown(200ms);
  BOOST_CHECK_THROW(wait(run), ShutDown);
}

BOOST_FIXTURE_TEST_CASE(a_full_store_refuses_a_new_run_and_lets_one_in_progress_finish, OnRedis) {
  Runtime runtime{on_redis()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  BOOST_CHECK_THROW(wait(runtime.run(pipeline, "new")), StoreFull);
  BOOST_CHECK_THROW(runtime.start("test", "submitted").get(), StoreFull);
  working.open();
  BOOST_TEST(wait(run).completed());
  redis.command({"CONFIG", "SET", "maxmemory", "0"});
  BOOST_TEST(wait(runtime.run(pipeline, "new")).completed());
}

BOOST_FIXTURE_TEST_CASE(an_owner_that_lost_its_lease_commits_nothing_and_reports_the_real_outcome, Fixture) {
  Gate frozen;
  pipeline.task("work", [&] { frozen.pass(); });
  Pipeline failing{"test"};
  failing.task("work", [] { throw Error{"the rival's end"}; });

  Runtime owner{options()};
  const RunHandle run = owner.run(pipeline, "run");
  BOOST_REQUIRE(frozen.reached());
  // The rival's time moves on while the owner's stands still.
  RuntimeOptions later_on = options();
  const auto rival_clock = std::make_shared<ManualClock>();
  rival_clock->advance(std::chrono::years{6});
  later_on.clock = rival_clock;
  Runtime rival{later_on};
  BOOST_TEST(wait(rival.run(failing, "run")).state == State::failed);

  frozen.open();
  BOOST_TEST(wait(run).failures.at(0).message == "the rival's end");
  BOOST_TEST(rival.status("run").get().task("work").state == State::failed);
}

BOOST_AUTO_TEST_SUITE_END()
