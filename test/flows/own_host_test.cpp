// Calls from the process that holds a flow's shard, which that shard folds into its own commits.

#include "persistence/placement.hpp"
#include "persistence/redis/keys.hpp"
#include "test/flows/fixture.hpp"
#include "test/support/redis_server.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct OwnHost : Fixture {
  /// An id in the first shard.
  std::string fresh_id() {
    while (store::place(std::to_string(++last_id), 16) != 0) continue;
    return std::to_string(last_id);
  }

  /// Returns once the host holds that shard.
  void warm(const Host& host) { BOOST_REQUIRE(records(start(host, 0, fresh_id()), "run-started")); }

  RuntimeOptions on(const RedisServer& redis) {
    RuntimeOptions chosen = options();
    chosen.store = redis.url();
    return chosen;
  }

  int last_id = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(own_host, OwnHost)

BOOST_AUTO_TEST_CASE(calls_that_are_not_awaited_follow_their_start_in_order) {
  first.wait_for(until(inbox.exactly(2))).execute([](Context& context) {
    return complete(10 * context.received(inbox).at(0) + context.received(inbox).at(1));
  });
  const Host host{options(), flow};
  warm(host);
  for (int round = 0; round < 50; ++round) {
    const Handle run = host.flow(flow, fresh_id());
    const Future<Started> started = run.start(0);
    const Future<Started> again = run.start(0);
    const Future<FlowStatus> status = run.status();
    const Future<int> result = run.result();
    run.publish(inbox, 1);
    run.publish(inbox, 2);
    BOOST_REQUIRE(got(result) == 12);
    BOOST_REQUIRE(got(started).is_new && !got(again).is_new);
    BOOST_REQUIRE(got(again).run_id == got(started).run_id && got(status).run_id == got(started).run_id);
  }
}

BOOST_AUTO_TEST_CASE(an_id_that_is_taken_fails_no_other_start_in_its_commit) {
  Collected<int> inputs;
  first.execute([&](Context&, const int& input) { return inputs.add(input), complete(input); });
  const Host host{options(), flow};
  warm(host);
  BOOST_REQUIRE(soon([&] { return inputs.size() == 1; }));
  const Handle taken = start(host, 1, fresh_id());
  got(taken.result());
  std::vector<Future<Started>> starts;
  std::vector<Future<int>> results;
  for (int input = 2; input < 200; ++input) {
    const Handle run = input % 10 == 0 ? taken : host.flow(flow, fresh_id());
    starts.push_back(run.start(input));
    results.push_back(run.result());
  }
  Ints expected{0, 1};
  for (int input = 2; input < 200; ++input) {
    const bool is_new = input % 10 != 0;
    BOOST_REQUIRE(got(starts[input - 2]).is_new == is_new);
    BOOST_REQUIRE(got(results[input - 2]) == (is_new ? input : 1));
    if (is_new) expected.push_back(input);
  }
  BOOST_TEST(inputs.sorted() == expected);
}

BOOST_AUTO_TEST_CASE(the_result_of_an_id_that_was_started_again_is_the_later_runs) {
  first.execute(echo);
  const Host host{options(), flow};
  warm(host);
  for (int round = 0; round < 20; ++round) {
    const Handle run = start(host, 1, fresh_id());
    BOOST_REQUIRE(soon([&] { return got(run.start(2, {.reuse = Reuse::after_any_end})).is_new; }));
    BOOST_REQUIRE(got(run.result()) == 2);
  }
}

BOOST_AUTO_TEST_CASE(a_start_fails_at_its_deadline_while_the_store_is_away_and_is_applied_once) {
  RedisServer redis;
  std::atomic<int> calls = 0;
  first.execute([&](Context&, const int& input) { return complete(calls += input); });
  RuntimeOptions impatient = on(redis);
  impatient.deadline = 3s;
  const Host host{impatient, flow};
  warm(host);
  const Handle run = host.flow(flow, fresh_id());
  redis.kill();
  const Future<Started> started = run.start(1, {.request_id = "once"});
  BOOST_CHECK_THROW(got(run.publish(inbox, 0)), OutcomeUnknown);
  BOOST_CHECK_THROW(got(started), OutcomeUnknown);
  redis.restart();
  BOOST_TEST(got(run.start(1, {.request_id = "once"})).is_new);
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(a_full_store_refuses_starts_and_lets_runs_finish) {
  const RedisServer redis;
  Gate working;
  first.execute([&](Context& context, const int& input) {
    if (input == 1) working.pass(context.stop_token());
    return complete(input);
  });
  const Host host{on(redis), flow};
  warm(host);
  const Handle open = start(host, 1, fresh_id());
  const Handle refused = host.flow(flow, fresh_id());
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  BOOST_CHECK_THROW(got(refused.start(2)), StoreFull);
  working.open();
  BOOST_TEST(got(open.result()) == 1);
  BOOST_CHECK_THROW(got(refused.status()), NotFound);
  redis.command({"CONFIG", "SET", "maxmemory", "0"});
  got(refused.start(3));
  BOOST_TEST(got(refused.result()) == 3);
}

BOOST_AUTO_TEST_CASE(a_start_that_was_acknowledged_is_finished_by_the_next_host) {
  Gate held;
  first.execute([&](Context& context, const int& input) {
    if (input == 1 && context.attempt() == 1) held.pass(context.stop_token());
    return complete(input);
  });
  std::string id;
  {
    const Host host{options(), flow};
    warm(host);
    id = start(host, 1, fresh_id()).id();
    BOOST_REQUIRE(held.reached());
  }
  const Host next{options(), flow};
  BOOST_TEST(got(next.flow(flow, id).result()) == 1);
}

BOOST_AUTO_TEST_CASE(a_wait_for_the_result_outlasts_a_drain) {
  Gate held;
  const auto second = flow.step<int>("second").execute(echo);
  first.execute([&](Context& context, const int& input) {
    if (input == 1) held.pass(context.stop_token());
    return go_to(second, input);
  });
  Host host{options(), flow};
  warm(host);
  const Future<int> result = start(host, 1, fresh_id()).result();
  BOOST_REQUIRE(held.reached());
  BOOST_TEST(!host.drain(0s));
  held.open();
  BOOST_REQUIRE(host.drain(patience));
  const Host next{options(), flow};
  BOOST_TEST(got(result) == 1);
}

BOOST_AUTO_TEST_CASE(a_run_that_is_deleted_and_a_read_only_call_leave_nothing_in_the_store) {
  const RedisServer redis;
  redeclare({.retention = 1h});
  first.execute([](Context& context) {
    context.write(ticks, 1);
    return complete(add_to_total(context, 1));
  });
  flow.rpc(ask, [](Context& context, const int& /*request*/) { return *context.get(total); },
           {.read_only = true});
  const Host host{on(redis), flow};
  const Handle run = start(host);
  const std::string run_id = got(run.status()).run_id;
  got(run.result());
  BOOST_TEST(got(run.call(ask, 0)) == 1);
  BOOST_TEST(soon([&] { return redis.command({"KEYS", "*expiring"}).empty(); }));
  BOOST_TEST(!redis.command({"KEYS", "*" + run_id + "ticks"}).empty());
  BOOST_TEST(in_time([&] { return redis.command({"KEYS", "*" + run_id + "*"}).empty(); }, 1h));
}

BOOST_AUTO_TEST_CASE(a_wait_outlasts_an_outage_or_ends_at_its_own_limit) {
  RedisServer redis;
  first.execute(echo);
  const Host host{on(redis), flow};
  got(start(host, 7).result());
  const Client impatient{{.store = redis.url(), .deadline = 2s}};
  const Client patient{{.store = redis.url(), .deadline = 1h}};
  redis.kill();
  const Future<int> result = impatient.flow(flow, "run").result();
  BOOST_TEST(contains(refusal<TimedOut>(patient.flow(flow, "run").result(1ms)), "wait on a flow"));
  BOOST_CHECK_THROW(got(impatient.flow_types()), OutcomeUnknown);
  redis.restart();
  BOOST_TEST(got(result) == 7);
}

BOOST_AUTO_TEST_CASE(a_run_whose_header_is_damaged_is_listed_as_blocked_and_can_be_terminated) {
  const RedisServer redis;
  first.execute(rest);
  const Host host{on(redis), flow};
  const Handle damaged = start(host, 0, fresh_id());
  BOOST_REQUIRE(reaches(damaged, FlowState::idle));
  const std::string records = store::redis::make_key("weir:", "flow-0:test", store::redis::Kind::records, "");
  redis.command({"HSET", records, got(damaged.status()).run_id, "\xff"});
  BOOST_REQUIRE(reaches(start(host, 0, fresh_id()), FlowState::idle));
  const std::vector<FlowSummary> runs = got(host.list_flows({.type = "test"})).runs;
  BOOST_TEST(std::ranges::count(runs, FlowState::blocked, &FlowSummary::state) == 1);
  BOOST_TEST(std::ranges::count(runs, FlowState::idle, &FlowSummary::state) == 1);

  got(damaged.publish(inbox, 0));
  BOOST_REQUIRE(soon([&] { return log.size() > 0; }));
  BOOST_TEST(contains(log.all().front(), "set aside"));
  for (int message = 0; message < 3; ++message) got(damaged.publish(inbox, message));
  const std::string calls = store::redis::make_key("weir:", "flow-0:test", store::redis::Kind::log, "inbox");
  BOOST_TEST(std::stoi(redis.command({"XLEN", calls})) == 4);
  const Future<FlowOutcome> ended = damaged.outcome();
  got(damaged.terminate());
  BOOST_TEST(got(ended).state == FlowState::terminated);
  BOOST_TEST(std::stoi(redis.command({"XLEN", calls})) == 0);
  BOOST_TEST(got(host.list_flows({.type = "test"})).runs.size() == 2);
}

BOOST_AUTO_TEST_CASE(a_call_to_a_flow_whose_head_is_damaged_is_refused_and_holds_nothing_up) {
  const RedisServer redis;
  const std::string damaged = fresh_id();
  redis.command({"HSET", store::redis::make_key("weir:", "flow-0:test", store::redis::Kind::records, ""),
                 "@" + damaged, "\xff"});
  first.execute([&](Context& context, const int& input) {
    if (input == 0) return dead_end();
    context.publish(flow, damaged, inbox, 1);
    context.start(flow, "after", 0);
    return dead_end();
  });
  const Host host{on(redis), flow};
  BOOST_TEST(records(start(host, 1), "call-refused"));
  BOOST_TEST(appears(host.flow(flow, "after")));
}

BOOST_AUTO_TEST_SUITE_END()
