#include <csignal>

#include <weir/testing.hpp>

#include "test/flows/fixture.hpp"
#include "test/support/child_process.hpp"
#include "test/support/redis_server.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// For handlers that are cut off in this process.
struct Restarting : Fixture {
  /// Hosts the flow until a handler has come to `die_here`, and crashes.
  void crash() {
    testing::Runtime doomed{world, options()};
    fatal.emplace();
    doomed.host(flow);
    start(doomed);
    doomed.wait(fatal->future());
    doomed.crash();
    fatal.reset();
  }

  void die_here(const Context& context) const {
    if (!fatal) return;
    fatal->set_value();
    context.sleep_for(forever);
  }

  testing::Runtime& survivor() {
    last.emplace(world, options()).host(flow);
    return *last;
  }

  const testing::World world;
  std::optional<Promise<void>> fatal;
  std::optional<testing::Runtime> last;
};

/// For handlers that kill a child process.
struct Crashing : Fixture {
  bool in_child() const { return ::getpid() != parent; }
  void die_in_child() const {
    if (in_child()) ::raise(SIGKILL);
  }

  pid_t parent = ::getpid();
};

/// Each round adds a message to `total` and passes it on to a second flow, which sums what it gets.
struct Relay : Crashing {
  static constexpr int rounds = 60;

  Relay() {
    first.wait_for(until(inbox.one())).retry(at_once(1)).execute([this](Context& context, const int& round) {
      const int message = context.received(inbox).at(0);
      const int sum = add_to_total(context, message);
      context.publish(sink, "sink", inbox, message);
      if (round == fatal_round) die_in_child();
      return round == rounds ? complete(sum) : go_to(first, round + 1);
    });
    sink.start_step("sum").wait_for(until(inbox.exactly(rounds))).execute([](Context& context) {
      return complete(context.received(inbox) == numbers(1, rounds + 1) ? 1 : 0);
    });
  }

  void check_survives_kills(const std::string& store) {
    const RuntimeOptions real_time{.store = store, .lease = 500ms, .log = [](LogLevel, std::string_view) {}};
    {
      const Client client{{.store = store}};
      got(client.flow(sink, "sink").start());
      const Handle run = start(client, 1);
      for (int message = 1; message <= rounds; ++message) got(run.publish(inbox, message));
    }
    for (const int round : {7, 30, 31}) {
      fatal_round = round;
      BOOST_REQUIRE(was_killed(in_child_process([&] {
        const Host host{real_time, flow, sink};
        return host.flow(flow, "run").outcome().wait_for(patience);
      })));
    }
    const Host host{real_time, flow, sink};
    BOOST_TEST(host.flow(flow, "run").result().get(patience) == rounds * (rounds + 1) / 2);
    BOOST_TEST(got(host.flow(sink, "sink").result()) == 1);
    BOOST_TEST(got(host.flow(sink, "sink").pending(inbox)).empty());
  }

  Flow<int, int> sink{"sink"};
  int fatal_round = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(crashes, Crashing)

BOOST_AUTO_TEST_CASE(an_attempt_cut_off_by_a_shutdown_runs_again_under_the_next_number_and_does_not_count) {
  Gate working;
  std::atomic<StopReason> reason = StopReason::none;
  first.retry(at_once(2)).execute([&](Context& context) {
    if (context.attempt() > 1)
      return context.attempt() == 2 ? broken(context) : complete(*context.last_heartbeat<int>());
    context.heartbeat(7);
    working.hold(context.stop_token());
    reason = context.stop_reason();
    return complete(-1);
  });
  {
    const Host host{options(), flow};
    start(host);
    BOOST_REQUIRE(working.reached());
  }
  BOOST_TEST((reason == StopReason::shutdown));
  BOOST_TEST(result() == 7);
}

BOOST_FIXTURE_TEST_CASE(an_attempt_cut_off_by_a_crash_runs_again_with_its_checkpoint_and_without_its_writes,
                        Restarting) {
  first.retry(at_once(1)).execute([&](Context& context) {
    const int sum = add_to_total(context, 1);
    if (fatal) {
      dir.write("key", context.idempotency_key());
      context.checkpoint(500);
    }
    die_here(context);
    if (dir.read("key") != context.idempotency_key()) return fail("the key changed");
    return complete(context.last_heartbeat<int>().value_or(0) + 10 * context.attempt() + sum);
  });
  crash();
  testing::Runtime& host = survivor();
  BOOST_TEST(host.wait(host.flow(flow, "run").result()) == 521);
}

BOOST_FIXTURE_TEST_CASE(repeated_crashes_of_one_execution_back_off, Restarting) {
  first.execute([&](Context& context) {
    die_here(context);
    return complete(context.attempt());
  });
  for (int crashes = 0; crashes < 4; ++crashes) crash();
  testing::Runtime& host = survivor();
  const Time restarted = host.now();
  BOOST_TEST(host.wait(host.flow(flow, "run").result()) == 5);
  BOOST_TEST((restarted + 4s <= host.now() && host.now() <= restarted + 5s));
}

BOOST_FIXTURE_TEST_CASE(a_run_that_keeps_crashing_its_host_is_paused_until_an_operator_resumes_it,
                        Restarting) {
  first.execute([&](Context& context) {
    die_here(context);
    return complete(context.attempt());
  });
  for (std::size_t crashes = 0; crashes < limits::crashes_without_progress; ++crashes) crash();
  testing::Runtime& host = survivor();
  const Handle run = host.flow(flow, "run");
  host.advance(1h);
  BOOST_TEST(state_of(run) == FlowState::paused);
  BOOST_TEST(contains(got(run.status()).reason, "crash"));
  got(run.resume());
  BOOST_TEST(got(run.result()) == 21);
}

BOOST_FIXTURE_TEST_CASE(a_failure_and_its_compensation_outlive_a_crash, Restarting) {
  first.execute(answer(fail("no")));
  flow.abort_step("undo").execute([&](Context& context) {
    add_to_total(context, static_cast<int>(context.begun_executions().size()));
    die_here(context);
    return dead_end();
  });
  crash();
  testing::Runtime& host = survivor();
  const Handle run = host.flow(flow, "run");
  BOOST_TEST(host.wait(run.outcome()).state == FlowState::failed);
  BOOST_TEST(got(run.get(total)).value_or(0) == 1);
}

BOOST_FIXTURE_TEST_CASE(messages_writes_and_effects_count_once_after_sigkills_on_sqlite, Relay) {
  check_survives_kills(dir / "weir.db");
}

BOOST_FIXTURE_TEST_CASE(messages_writes_and_effects_count_once_after_sigkills_on_redis, Relay) {
  const RedisServer redis;
  check_survives_kills(redis.url());
}

BOOST_AUTO_TEST_CASE(a_schedule_on_redis_starts_one_run_for_each_due_time_while_its_nodes_are_killed) {
  const RedisServer redis;
  const Schedule often{.name = "often", .every = 1s, .overlap = true, .catch_up = true};
  first.execute([&](Context& context) {
    if (context.attempt() == 1) die_in_child();
    return complete(add_to_total(context, 1));
  });
  const auto node = [&] {
    auto host = std::make_unique<Host>(RuntimeOptions{.store = redis.url(), .lease = 300ms}, flow);
    host->schedule(often, flow);
    return host;
  };
  for (int kills = 0; kills < 2; ++kills) {
    BOOST_REQUIRE(was_killed(in_child_process([&] {
      const auto doomed = node();
      return soon([] { return false; });
    })));
  }
  const auto survivor = node();
  Texts ids;
  BOOST_REQUIRE(
      soon([&] { return (ids = ids_of(got(survivor->list_flows({.type = "test"})))).size() >= 4; }));
  std::ranges::sort(ids);
  BOOST_TEST((std::ranges::adjacent_find(ids) == ids.end()));
  for (const std::string& id : ids) BOOST_TEST(got(survivor->flow(flow, id).result()) == 1);
}

BOOST_AUTO_TEST_CASE(an_outage_of_the_store_repeats_nothing) {
  RedisServer redis;
  Gate working;
  std::atomic<int> calls = 0;
  first.execute([&](Context& context) {
    working.pass(context.stop_token());
    return complete(++calls);
  });
  RuntimeOptions on_redis = options();
  on_redis.store = redis.url();
  const Host host{on_redis, flow};
  const Future<int> result = start(host).result();
  BOOST_REQUIRE(working.reached());
  redis.kill();
  working.open();
  BOOST_REQUIRE(soon([&] { return calls == 1; }));
  redis.restart();
  BOOST_TEST(got(result) == 1);
}

BOOST_AUTO_TEST_CASE(a_host_that_lost_its_lease_commits_nothing) {
  Gate frozen;
  first.execute([&](Context& context) {
    const int attempt = add_to_total(context, context.attempt());
    if (context.attempt() == 1) frozen.pass();
    return complete(attempt);
  });
  Host owner{options(), flow};
  const Future<int> heard = start(owner).result();
  BOOST_REQUIRE(frozen.reached());
  // The rival's time moves on while the owner's stands still.
  clock = std::make_shared<ManualClock>();
  clock->advance(std::chrono::years{6});
  const Host rival{options(), flow};
  const Handle run = rival.flow(flow, "run");
  BOOST_TEST(in_time([&] { return state_of(run) == FlowState::completed; }));
  frozen.open();
  BOOST_TEST(got(heard) == 2);
  owner.shutdown();
  BOOST_TEST(got(run.get(total)).value_or(0) == 2);
}

BOOST_AUTO_TEST_CASE(a_second_host_takes_over_the_runs_of_one_that_stops) {
  first.wait_for(until(inbox.one())).execute(give_message);
  Host leaving{options(), flow};
  BOOST_REQUIRE(waits(start(leaving)));
  const Host staying{options(), flow};
  const Handle run = staying.flow(flow, "run");
  leaving.shutdown();
  got(run.publish(inbox, 4));
  BOOST_REQUIRE(in_time([&] { return state_of(run) == FlowState::completed; }));
  BOOST_TEST(got(run.result()) == 4);
}

BOOST_AUTO_TEST_CASE(a_drain_lets_live_handlers_finish) {
  Gate working;
  const auto next = flow.step("next").execute(answer(complete(0)));
  first.execute([&](Context& context) {
    working.pass(context.stop_token());
    return go_to(next);
  });
  Host host{options(), flow};
  const Handle live = start(host, 0, "live");
  BOOST_REQUIRE(working.reached());
  BOOST_TEST(!host.drain(0s));
  working.open();
  BOOST_TEST(host.drain(patience));
  BOOST_TEST(entries(live, "step-completed").at(0).task == "first-1");
}

BOOST_AUTO_TEST_SUITE_END()
