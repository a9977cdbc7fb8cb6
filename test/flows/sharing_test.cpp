// Several hosts of one flow type.

#include <csignal>
#include <list>
#include <map>
#include <ranges>

#include "persistence/store.hpp"
#include "test/flows/fixture.hpp"
#include "test/support/child_process.hpp"
#include "test/support/redis_deployments.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Sharing : Fixture {
  /// How many shards of the type each live node says that it holds, fewest first.
  Ints shares(const Client& client, const std::string& type = "test") const {
    Ints held;
    for (const NodeStatus& node : got(client.nodes())) {
      const auto work = std::ranges::find(node.hosts, type, &HostedWork::name);
      if (work != node.hosts.end()) held.push_back(static_cast<int>(work->held));
    }
    std::ranges::sort(held);
    return held;
  }

  bool settles_at(const Ints& expected, const std::string& type = "test") const {
    const Client client{{.store = redis}};
    return eventually([&] { return shares(client, type) == expected; });
  }

  /// The same from the leases, for a clock that stands still and so has no node write its entry again.
  bool leases_settle_at(const Ints& expected) const {
    const auto store = store::open_store(dir / "weir.db", {.clock = clock});
    return soon([&] {
      std::map<std::string, int> by_holder;
      for (std::size_t shard = 0; shard < 16; ++shard)
        ++by_holder[got(store->inspect("flow-" + std::to_string(shard) + ":test", "shard")).holder];
      return !by_holder.contains("") && std::ranges::is_permutation(by_holder | std::views::values, expected);
    });
  }

  /// Starts a run in each shard, most likely.
  std::vector<Handle> start_many(const Client& client, const std::string& prefix = "") const {
    std::vector<Handle> runs;
    runs.reserve(100);
    for (int number = 0; number < 100; ++number)
      runs.push_back(start(client, number, prefix + std::to_string(number)));
    return runs;
  }

  const std::string redis = shared_redis_url();
  /// A process that stalls loses such a lease, so a test may rely only on how things settle.
  const RuntimeOptions real_time{.store = redis, .lease = 2s};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sharing, Sharing)

BOOST_AUTO_TEST_CASE(shares_even_out_as_hosts_join_and_leave) {
  first.execute(echo);
  const Host one{real_time, flow};
  BOOST_TEST(settles_at({16}));
  Host two{real_time, flow};
  const Host three{real_time, flow};
  BOOST_TEST(settles_at({5, 5, 6}));
  two.shutdown();
  BOOST_TEST(settles_at({8, 8}));
}

BOOST_AUTO_TEST_CASE(a_type_is_shared_only_among_the_nodes_that_host_it) {
  first.execute(echo);
  Flow<int, int> rare{"rare"};
  rare.start_step("only").execute(echo);
  const Host both{real_time, flow, rare};
  const Host one{real_time, flow};
  const Host none{real_time};
  BOOST_TEST(settles_at({8, 8}));
  BOOST_TEST(settles_at({16}, "rare"));
  BOOST_TEST(soon([&] { return got(none.nodes()).size() == 2; }));
  got(one.flow(rare, "run").start(3));
  BOOST_TEST(got(one.flow(rare, "run").result()) == 3);
}

BOOST_AUTO_TEST_CASE(shards_are_handed_over_without_any_time_passing) {
  Collected<int> hosts;
  const auto type_of_host = [&](int host) {
    redeclare();
    first.execute([&hosts, host](Context& context, const int& input) {
      hosts.add(host);
      return echo(context, input);
    });
    return flow;
  };
  // The clock stands still, so no lease runs out and no review comes due.
  Host leaving{options(), type_of_host(1)};
  got(start(leaving).result());
  const Host staying{options(), type_of_host(2)};
  int number = 0;
  BOOST_TEST(soon([&] {
    got(start(leaving, 0, std::to_string(++number)).result());
    return hosts.all().back() == 2;
  }));
  leaving.shutdown();
  for (const Handle& run : start_many(staying, "later")) BOOST_TEST(end_of(run) == FlowState::completed);
}

BOOST_AUTO_TEST_CASE(a_handover_lets_handlers_finish_and_interrupts_only_those_that_outlast_its_grace) {
  Gate working;
  std::atomic<int> begun = 0;
  Collected<StopReason> interrupted;
  first.retry(at_once(1)).execute([&](Context& context) {
    if (context.attempt() > 1) return complete(context.attempt());
    ++begun;
    if (!working.hold(context.stop_token())) interrupted.add(context.stop_reason());
    return complete(1);
  });
  const Host one{options(), flow};
  const std::vector<Handle> runs = start_many(one);
  BOOST_REQUIRE(soon([&] { return begun == 100; }));
  const Host two{options(), flow};
  BOOST_REQUIRE(soon([&] { return clock->has_timer_in(5s); }));
  BOOST_TEST(interrupted.size() == 0U);

  BOOST_REQUIRE(in_time([&] { return interrupted.size() > 0; }, 5s));
  BOOST_TEST((interrupted.all().front() == StopReason::shutdown));
  working.open();
  const auto undisturbed =
      std::ranges::count_if(runs, [](const Handle& run) { return got(run.result()) == 1; });
  BOOST_TEST(undisturbed >= 30);
  for (const Handle& run : runs) BOOST_TEST(end_of(run) == FlowState::completed);
}

BOOST_AUTO_TEST_CASE(a_host_keeps_the_shards_that_are_busy) {
  Gate working;
  first.execute([&](Context& context) {
    working.pass(context.stop_token());
    return complete(context.attempt());
  });
  const Host one{options(), flow};
  std::vector<Handle> runs;
  for (const char* id : {"a", "b", "c", "d", "e", "f"}) runs.push_back(start(one, 0, id));
  BOOST_REQUIRE(working.reached(6));
  const Host two{options(), flow};
  // No time passes, so a busy shard that was handed over would never arrive.
  BOOST_TEST(leases_settle_at({8, 8}));
  working.open();
  for (const Handle& run : runs) BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(the_shards_of_a_killed_host_go_to_the_others) {
  first.execute([parent = ::getpid()](Context& context, const int& input) {
    if (::getpid() != parent) ::raise(SIGKILL);
    return echo(context, input);
  });
  BOOST_REQUIRE(was_killed(in_child_process([&] {
    const Host doomed{real_time, flow};
    return start(doomed, 7).result().wait_for(patience);
  })));
  const Host one{real_time, flow};
  const Host two{real_time, flow};
  BOOST_TEST(got(one.flow(flow, "run").result()) == 7);
  BOOST_TEST(settles_at({8, 8}));
}

BOOST_AUTO_TEST_CASE(a_rolling_restart_fails_no_call_and_applies_each_once) {
  first.wait_for(until(inbox.one())).execute(give_message);
  flow.rpc(ask, add_to_total);
  const Client client{{.store = redis}};
  const std::vector<Handle> runs = start_many(client);
  const RuntimeOptions node{.store = redis};
  std::list<Host> hosts;
  for (int i = 0; i < 3; ++i) hosts.emplace_back(node, flow);

  for (int round = 1; round <= 12; ++round) {
    std::vector<Future<int>> answers;
    answers.reserve(runs.size());
    for (const Handle& run : runs) answers.push_back(run.call(ask, 1));
    if (round % 2 == 1) {
      hosts.pop_front();
    } else {
      hosts.emplace_back(node, flow);
    }
    for (const Future<int>& answer : answers) BOOST_REQUIRE_EQUAL(answer.get(), round);
  }
}

BOOST_AUTO_TEST_CASE(an_idle_host_learns_at_a_renewal_that_the_store_lost_its_commits) {
  RedisServer forgetful{{"--appendonly", "no"}};
  Gate working;
  std::atomic<int> calls = 0;
  first.execute([&](Context& context) {
    working.pass(context.stop_token());
    return complete(++calls);
  });
  RuntimeOptions relaxed = options();
  relaxed.store = forgetful.url() + "?durability=relaxed";
  const Host host{relaxed, flow};
  const Handle run = start(host);
  BOOST_REQUIRE(working.reached());
  forgetful.command({"SAVE"});
  working.open();
  BOOST_TEST(got(run.result()) == 1);
  forgetful.restart();
  clock->advance(relaxed.lease / 4);
  BOOST_TEST(got(run.result()) == 2);
}

BOOST_AUTO_TEST_SUITE_END()
