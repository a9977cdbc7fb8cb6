#include "test/flows/fixture.hpp"
#include "test/support/redis_deployments.hpp"
#include "test/support/redis_server.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(starts, Fixture)

BOOST_AUTO_TEST_CASE(a_type_with_a_repeated_name_or_a_missing_handler_is_refused_when_hosted) {
  Runtime runtime{options()};
  const auto refused = [&] {
    const std::string message = thrown<InvalidArgument>([&] { runtime.host(flow); });
    redeclare();
    first.execute(echo);
    return message;
  };
  BOOST_TEST(contains(refused(), R"("first")"));
  flow.step("twice").execute(rest);
  flow.step("twice").execute(rest);
  BOOST_TEST(contains(refused(), R"("twice")"));
  flow.rpc(ask, add_to_total);
  flow.rpc(ask, add_to_total);
  BOOST_TEST(contains(refused(), R"("ask")"));
  flow.declare(total, Attribute<std::string>{"total"});
  BOOST_TEST(contains(refused(), R"("total")"));
  flow.declare(inbox, inbox);
  BOOST_TEST(contains(refused(), R"("inbox")"));
  flow.declare(ticks, ticks);
  BOOST_TEST(contains(refused(), R"("ticks")"));
  flow.start_step("second").execute(echo);
  BOOST_TEST(contains(refused(), "start step"));
  first.recover_with(StepName<int>{"absent"});
  BOOST_TEST(contains(refused(), R"("absent")"));
  first.retry({.attempts = 0});
  BOOST_TEST(contains(refused(), "attempts"));
  flow = Flow<int, int>{"test"};
  BOOST_TEST(contains(refused(), "start step"));
}

BOOST_AUTO_TEST_CASE(a_flow_is_its_type_and_its_id) {
  first.execute(echo);
  Flow<int, int> negate{"negate"};
  negate.start_step("first").execute([](Context&, const int& input) { return complete(-input); });
  const Host host{options(), flow, negate};
  BOOST_TEST(got(host.flow(negate, "a").start(3)).is_new);
  BOOST_TEST(got(start(host, 1, "a").result()) == 1);
  BOOST_TEST(got(start(host, 2, "b").result()) == 2);
  BOOST_TEST(got(host.flow(negate, "a").result()) == -3);
  BOOST_TEST(got(host.flow_types()) == (Texts{"negate", "test"}));
}

BOOST_AUTO_TEST_CASE(ids_and_names_that_look_like_parts_of_keys_stay_apart) {
  first.execute([](Context& context, const int& input) {
    context.set(stock, "a/b", input);
    context.set(Attribute<int>{"stock/a"}, -1);
    return complete(static_cast<int>(context.instances(stock).size()) * input);
  });
  const RedisServer redis;
  for (const std::string& store : {options().store, redis.url()}) {
    RuntimeOptions chosen = options();
    chosen.store = store;
    const Host host{chosen, flow};
    const Texts ids{"a", "a/", "a/b", "a:b", "{a}", "a b\n", std::string{"a\0b", 3}, "\xff\xfe", "*"};
    for (int input = 0; const std::string& id : ids) start(host, ++input, id);
    for (int input = 0; const std::string& id : ids) {
      BOOST_TEST(got(host.flow(flow, id).result()) == ++input);
      BOOST_TEST(got(host.flow(flow, id).get(stock["a/b"])).value_or(0) == input);
    }
    BOOST_TEST(got(host.list_flows({.type = "test"})).runs.size() == ids.size());
  }
}

BOOST_AUTO_TEST_CASE(a_client_starts_publishes_and_cancels_with_no_host_up) {
  first.wait_for(until(inbox.one())).execute(give_message);
  const Client client{client_options()};
  const Handle kept = start(client, 0, "kept");
  const Handle dropped = start(client, 0, "dropped");
  const Future<int> result = kept.result();
  got(kept.publish(inbox, 7));
  got(dropped.cancel());
  BOOST_TEST(state_of(kept) == FlowState::running);
  BOOST_TEST(!got(kept.start(1)).is_new);

  const Host host{options(), flow};
  BOOST_TEST(got(result) == 7);
  BOOST_TEST(end_of(dropped) == FlowState::cancelled);
}

BOOST_AUTO_TEST_CASE(a_second_start_starts_nothing_and_names_the_existing_run) {
  first.wait_for(until(inbox.one())).execute(echo);
  const Host host{options(), flow};
  const Handle run = host.flow(flow, "run");
  const Started started = got(run.start(1));
  BOOST_TEST(started.is_new);
  const Started while_open = got(run.start(2, {.reuse = Reuse::after_any_end}));
  got(run.publish(inbox, 0));
  BOOST_TEST(got(run.result()) == 1);
  for (const Started& again : {while_open, got(run.start(3))}) {
    BOOST_TEST(!again.is_new);
    BOOST_TEST(again.run_id == started.run_id);
  }
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(of_many_starts_at_once_from_two_processes_one_is_new) {
  first.execute(rest);
  const Host host{options(), flow};
  const Client client{client_options()};
  std::vector<Future<Started>> starts;
  for (int round = 0; round < 10; ++round) {
    starts.push_back(client.flow(flow, "run").start());
    starts.push_back(host.flow(flow, "run").start());
  }
  BOOST_TEST(std::ranges::count_if(starts, [](const auto& started) { return got(started).is_new; }) == 1);
  for (const auto& started : starts) BOOST_TEST(got(started).run_id == got(starts[0]).run_id);
}

BOOST_AUTO_TEST_CASE(options_allow_a_new_run_after_any_end_or_any_but_completion) {
  first.execute([](Context& context, const int& input) {
    const int seen = add_to_total(context, input) + static_cast<int>(context.size(inbox));
    context.publish(inbox, 1);
    return input == 1 ? fail("no") : complete(seen);
  });
  const Host host{options(), flow};
  const Handle run = start(host, 1);
  BOOST_TEST(end_of(run) == FlowState::failed);
  const std::string failed_id = got(run.status()).run_id;

  const Started second = got(run.start(20, {.reuse = Reuse::unless_completed}));
  BOOST_TEST((second.is_new && second.run_id != failed_id));
  BOOST_TEST(got(run.result()) == 20);
  BOOST_TEST(!got(run.start(30, {.reuse = Reuse::unless_completed})).is_new);
  BOOST_TEST(got(run.start(40, {.reuse = Reuse::after_any_end})).is_new);
  BOOST_TEST(got(run.result()) == 40);
  BOOST_TEST(entries(run, "run-started").size() == 1);
  BOOST_TEST(got(host.list_flows({.type = "test", .state = FlowState::failed})).runs.at(0).run_id ==
             failed_id);
}

BOOST_AUTO_TEST_CASE(a_resent_start_gets_the_first_answer) {
  first.execute(echo);
  const Host host{options(), flow};
  const Handle run = host.flow(flow, "run");
  const StartOptions request{.reuse = Reuse::after_any_end, .request_id = "request"};
  const Started started = got(run.start(1, request));
  got(run.result());
  const Started again = got(run.start(2, request));
  BOOST_TEST((again.is_new && again.run_id == started.run_id));
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(a_start_can_be_delayed) {
  const Time asked = clock->now();
  first.execute([&](Context&) { return complete(static_cast<int>((clock->now() - asked) / 1min)); });
  const Host host{options(), flow};
  const Handle run = host.flow(flow, "run");
  got(run.start(0, {.delay = 1h}));
  BOOST_TEST(soon([&] {
    const auto executions = got(run.status()).executions;
    return executions.size() == 1 && executions[0].not_before == asked + 1h;
  }));
  clock->advance(1h);
  BOOST_TEST(got(run.result()) == 60);
}

BOOST_AUTO_TEST_CASE(a_start_can_carry_attributes_and_messages) {
  first.wait_for(until(inbox.exactly(2))).execute([](Context& context) {
    const Ints messages = context.received(inbox);
    return complete(*context.get(total) + *context.get(stock, "nails") + 10 * messages[0] + messages[1]);
  });
  InitialState initial;
  initial.set(total, 1000).set(stock["nails"], 200).publish(inbox, 3).publish(inbox, 4);
  const Client client{client_options()};
  got(client.flow(flow, "early").start(0, {.initial = initial}));
  const Host host{options(), flow};
  got(host.flow(flow, "late").start(0, {.initial = initial}));
  for (const char* id : {"early", "late"}) BOOST_TEST(got(client.flow(flow, id).result()) == 1234);
}

BOOST_AUTO_TEST_CASE(publishing_starts_an_absent_flow_once_and_loses_no_message) {
  first.wait_for(until(inbox.exactly(10))).execute([](Context& context) {
    const Ints messages = context.received(inbox);
    return complete(std::reduce(messages.begin(), messages.end()));
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  std::vector<Future<Started>> calls;
  for (int message = 1; message <= 10; ++message) {
    calls.push_back((message % 2 == 0 ? client : host).flow(flow, "run").publish_or_start(inbox, message, 0));
  }
  BOOST_TEST(std::ranges::count_if(calls, [](const auto& started) { return got(started).is_new; }) == 1);
  BOOST_TEST(got(client.flow(flow, "run").result()) == 55);
}

BOOST_AUTO_TEST_CASE(callers_in_any_process_wait_for_the_result_a_step_or_an_attribute) {
  first.wait_for(until(inbox.one())).execute([&](Context& context) {
    const int sum = add_to_total(context, 1);
    return sum == 3 ? complete(sum) : go_to(first, 0);
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  const Handle near = start(host);
  const Handle far = client.flow(flow, "run");
  const std::vector results{near.result(), far.result(), far.result()};
  const std::vector second_round{near.wait_for(first, 2), far.wait_for(first, 2), near.wait_for(total, 2),
                                 far.wait_for(total, 2)};
  const Future<void> in_vain = far.wait_for(first, 4);
  got(far.publish(inbox, 0));
  got(far.wait_for(first));
  for (const auto& wait : second_round) BOOST_TEST(!wait.ready());
  got(far.publish(inbox, 0));
  for (const auto& wait : second_round) got(wait);
  for (const auto& result : results) BOOST_TEST(!result.ready());
  got(far.publish(inbox, 0));
  for (const auto& result : results) BOOST_TEST(got(result) == 3);
  BOOST_CHECK_THROW(got(in_vain), WrongState);
  BOOST_CHECK_THROW(got(far.wait_for(total, 4)), WrongState);
  got(far.wait_for(first, 3));
}

BOOST_AUTO_TEST_CASE(a_wait_that_is_given_up_does_not_affect_the_run) {
  first.wait_for(until(inbox.one())).execute(give_message);
  const Host host{options(), flow};
  const Handle run = start(host);
  const Future<int> result = run.result(1s);
  const Future<void> step = run.wait_for(first, 1, 1s);
  const Future<void> value = run.wait_for(total, 1, 1s);
  BOOST_REQUIRE(in_time([&] { return result.ready() && step.ready() && value.ready(); }));
  BOOST_CHECK_THROW(result.get(), TimedOut);
  BOOST_CHECK_THROW(step.get(), TimedOut);
  BOOST_CHECK_THROW(value.get(), TimedOut);
  got(run.publish(inbox, 5));
  BOOST_TEST(got(run.result()) == 5);
}

BOOST_AUTO_TEST_CASE(a_shutdown_fails_the_waits_that_are_pending) {
  first.execute(rest);
  Host host{options(), flow};
  const Handle run = start(host);
  const Future<int> result = run.result();
  host.shutdown();
  BOOST_CHECK_THROW(got(result), ShutDown);
  BOOST_CHECK_THROW(got(run.publish(inbox, 1)), ShutDown);
}

BOOST_AUTO_TEST_CASE(calls_on_an_unknown_id_are_not_found) {
  first.execute(echo);
  flow.rpc(ask, add_to_total);
  const Host host{options(), flow};
  const Client client{client_options()};
  for (const Handle& run : {host.flow(flow, "nobody"), client.flow(flow, "nobody")}) {
    BOOST_TEST(contains(refusal<NotFound>(run.status()), "nobody"));
    BOOST_CHECK_THROW(got(run.result()), NotFound);
    BOOST_CHECK_THROW(got(run.history()), NotFound);
    BOOST_CHECK_THROW(got(run.publish(inbox, 1)), NotFound);
    BOOST_CHECK_THROW(got(run.call(ask, 1)), NotFound);
    BOOST_CHECK_THROW(got(run.cancel()), NotFound);
    BOOST_CHECK_THROW(got(run.get(total)), NotFound);
  }
}

BOOST_AUTO_TEST_CASE(a_closed_run_is_deleted_after_seven_days_and_an_open_one_never) {
  first.execute([](Context& context, const int& closes) {
    context.set(total, 1);
    context.publish(inbox, 1);
    return closes == 1 ? complete(0) : dead_end();
  });
  const Host host{options(), flow};
  const Handle open = start(host, 0, "open");
  const Handle closed = start(host, 1, "closed");
  got(closed.result());
  BOOST_REQUIRE(reaches(open, FlowState::idle));
  clock->advance(7 * 24h - 1s);
  got(start(host, 1, "later").result());
  BOOST_TEST(state_of(closed) == FlowState::completed);

  clock->advance(1s);
  BOOST_TEST(in_time([&] { return contains(refusal<NotFound>(closed.status()), "closed"); }));
  BOOST_CHECK_THROW(got(closed.history()), NotFound);
  // The id is freed in one commit, and the run leaves the listings in a later one.
  const Texts kept{"later", "open"};
  BOOST_TEST(soon([&] { return ids_of(got(host.list_flows({.type = "test"}))) == kept; }));
  BOOST_TEST(got(open.get(total)).value_or(0) == 1);
  BOOST_TEST(got(closed.start(0)).is_new);
  BOOST_REQUIRE(reaches(closed, FlowState::idle));
  BOOST_TEST(got(closed.pending(inbox)).size() == 1);
}

BOOST_AUTO_TEST_CASE(history_keeps_the_latest_entries_and_tells_how_many_were_dropped) {
  first.execute([&](Context& context, const int& round) {
    for (int event = 0; event < 999; ++event) context.record("tick");
    return round == 11 ? complete(0) : go_to(first, round + 1);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.result());
  const std::vector<HistoryEntry> history = got(run.history());
  BOOST_REQUIRE(history.size() == limits::history_entries);
  BOOST_TEST(history.back().number == 12'002U);
  BOOST_TEST(history.front().number == 2003U);
}

BOOST_AUTO_TEST_CASE(a_repeated_publish_is_answered_only_once_a_replica_holds_the_first) {
  first.execute(rest);
  ReplicatedRedis redis{0};
  const RedisServer replica;
  redis.attach(replica);
  const Client one{{.store = redis.primary().url()}};
  const Client another{{.store = redis.primary().url()}};
  const Handle run = start(one);
  got(run.publish(inbox, 0));
  got(another.flow(flow, "run").publish(inbox, 0));
  replica.freeze();
  const CallOptions request{.request_id = "once"};
  const Future<void> original = run.publish(inbox, 1, request);
  BOOST_REQUIRE(redis.primary().comes_to_say(
      {"EVAL", "return redis.call('XRANGE', redis.call('KEYS', '*:inbox')[1], '-', '+')[4] and 'sent'", "0"},
      "sent"));
  const Future<void> repeat = another.flow(flow, "run").publish(inbox, 1, request);
  BOOST_TEST(!repeat.wait_for(200ms));
  replica.thaw();
  got(original);
  got(repeat);
}

BOOST_AUTO_TEST_SUITE_END()
