#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// The start step reads `total`, and an RPC adds 10 to it before the step commits.
struct Racing : Fixture {
  Racing() { flow.rpc(ask, add_to_total); }

  /// Gives the run's outcome, and leaves the last value of `total` in `sum`.
  FlowOutcome race() {
    const Host host{options(), flow};
    const Handle run = start(host);
    BOOST_REQUIRE(has_read.reached());
    got(run.call(ask, 10));
    has_read.open();
    FlowOutcome ended = got(run.outcome());
    sum = got(run.get(total)).value_or(0);
    return ended;
  }

  Gate has_read;
  std::atomic<int> calls = 0;
  int sum = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(contents, Fixture)

BOOST_AUTO_TEST_CASE(attributes_are_set_read_and_erased_through_the_context_or_their_names) {
  const Attribute<std::string> note{"note"};
  const auto second = flow.step("second").wait_for(until(inbox.one())).execute([&](Context& context) {
    const int before = total.get(context).value_or(-1);
    total.erase(context);
    return complete(context.get(total) || context.get(note) != "" ? -1 : before);
  });
  first.execute([&](Context& context) {
    total.set(context, context.get(total) ? -1 : 6);
    context.set(note, "");
    return go_to(second);
  });
  const Handle run = leave_waiting();
  BOOST_TEST(got(run.get(total)).value_or(0) == 6);
  BOOST_TEST(got(run.status()).attributes.size() == 2U);
  got(run.publish(inbox, 0));
  BOOST_TEST(result() == 6);
  BOOST_TEST(!got(run.get(total)));
}

BOOST_AUTO_TEST_CASE(map_instances_are_listed_with_what_is_staged_and_load_on_demand) {
  Texts listed;
  const auto second = flow.step("second").wait_for(until(inbox.one())).execute([&](Context& context) {
    context.erase(stock, "bolts");
    context.set(stock, "axes", 1);
    listed = context.instances(stock);
    return complete(*context.get(stock, "nails") + context.get(stock, "absent").value_or(0));
  });
  first.execute([&](Context& context) {
    for (const char* instance : {"nails", "bolts", ""}) context.set(stock, instance, 5);
    context.set(AttributeMap<int>{"stocks"}, "other", 1);
    return go_to(second);
  });
  got(leave_waiting().publish(inbox, 0));
  BOOST_TEST(result() == 5);
  BOOST_TEST(listed == (Texts{"", "axes", "nails"}));
}

BOOST_AUTO_TEST_CASE(a_large_map_and_a_long_channel_are_read_whole_after_a_restart) {
  const auto second = flow.step("second").wait_for(until(other.one())).execute([](Context& context) {
    const bool in_order = values_of(context.pending(inbox)) == numbers(0, 2500);
    return complete(in_order ? static_cast<int>(context.instances(stock).size()) : -1);
  });
  first.execute([&](Context& context) {
    for (int value = 0; value < 2500; ++value) {
      context.set(stock, std::to_string(value), value);
      context.publish(inbox, value);
    }
    return go_to(second);
  });
  got(leave_waiting().publish(other, 0));
  BOOST_TEST(result() == 2500);
}

BOOST_AUTO_TEST_CASE(no_update_is_lost_among_parallel_steps_with_or_without_locks) {
  const auto add = [](Context& context) { return complete(add_to_total(context, 1)); };
  const auto locking = flow.step("locking").locks({total}).retry(at_once(1)).execute(add);
  const auto hopeful = flow.step("hopeful").retry(at_once(2)).execute(add);
  const auto updating = flow.step("updating").retry(at_once(1)).execute([](Context& context) {
    context.update(total, [](std::optional<int> sum) { return sum.value_or(0) + 1; });
    return dead_end();
  });
  Decision all;
  for (int copy = 0; copy < 30; ++copy) all.and_go_to(locking).and_go_to(hopeful).and_go_to(updating);
  first.execute(answer(all));
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.result());
  BOOST_TEST(got(run.get(total)).value_or(0) == 90);
}

BOOST_AUTO_TEST_CASE(a_commit_that_writes_a_locked_instance_waits_and_others_do_not) {
  Gate holding;
  first.locks([](const int& input) { return std::vector<Key>{stock[std::to_string(input)]}; });
  first.execute([&](Context& context) {
    holding.pass(context.stop_token());
    context.set(stock, "1", 100);
    return dead_end();
  });
  std::atomic<int> written = 0;
  const auto writer = flow.step<int>("writer").execute([&](Context& context, const int& instance) {
    context.set(stock, std::to_string(instance), 7);
    ++written;
    return dead_end();
  });
  flow.rpc(ask, [=](Context& context, const int& instance) {
    context.start_step(writer, instance);
    return 0;
  });
  const Host host{options(), flow};
  const Handle run = start(host, 1);
  BOOST_REQUIRE(holding.reached());
  got(run.call(ask, 1));
  BOOST_REQUIRE(soon([&] { return written == 1; }));
  got(run.call(ask, 2));
  got(run.wait_for(stock["2"], 7));
  BOOST_TEST(!got(run.get(stock["1"])));
  holding.open();
  BOOST_REQUIRE(reaches(run, FlowState::idle));
  BOOST_TEST(got(run.get(stock["1"])).value_or(0) == 7);
  BOOST_TEST(written == 2);
}

BOOST_AUTO_TEST_CASE(a_lock_holds_until_its_commit_even_if_that_must_read_the_store_first) {
  Gate writing;
  Gate holding;
  const auto writer = flow.step("writer").execute([&](Context& context) {
    context.set(total, 100);
    writing.pass(context.stop_token());
    return complete(0);
  });
  const auto holder = flow.step("holder").locks({total}).retry(at_once(1)).execute([&](Context& context) {
    context.publish(other, add_to_total(context, 1));
    holding.pass(context.stop_token());
    return dead_end();
  });
  first.wait_for(until(inbox.one())).execute(answer(go_to(writer).and_go_to(holder)));
  const Handle run = leave_waiting();
  got(run.publish(inbox, 0));
  const Host host{options(), flow};
  BOOST_REQUIRE(writing.reached() && holding.reached());
  writing.open();
  got(run.publish(inbox, 0));
  BOOST_REQUIRE(records(run, "message-published", 2));
  holding.open();
  BOOST_TEST(end_of(run) == FlowState::completed);
  BOOST_TEST(got(run.get(total)).value_or(0) == 100);
}

BOOST_AUTO_TEST_CASE(a_holder_waits_for_another_whose_result_is_itself_waiting) {
  Gate slow;
  Gate returning;
  Gate last;
  const auto holds_a = flow.step("holds-a").locks({stock["a"]}).execute([&](Context& context) {
    return slow.pass(context.stop_token()), dead_end();
  });
  const auto holds_total =
      flow.step("holds-total").locks({total}).retry(at_once(1)).execute([&](Context& context) {
        context.set(stock["a"], add_to_total(context, 1));
        return returning.pass(context.stop_token()), complete(0);
      });
  const auto holds_b = flow.step("holds-b").locks({stock["b"]}).execute([&](Context& context) {
    context.set(total, 100);
    return last.pass(context.stop_token()), complete(0);
  });
  first.execute(answer(go_to(holds_a).and_go_to(holds_total).and_go_to(holds_b)));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(slow.reached() && returning.reached() && last.reached());
  for (std::size_t messages = 0; Gate* const gate : {&returning, &last, &slow}) {
    got(run.publish(inbox, 0));
    BOOST_REQUIRE(records(run, "message-published", ++messages));
    gate->open();
  }
  BOOST_TEST(end_of(run) == FlowState::completed);
  BOOST_TEST(got(run.get(total)).value_or(0) == 100);
}

BOOST_AUTO_TEST_CASE(holders_that_write_each_others_attributes_do_not_deadlock) {
  Gate both;
  const auto cross = flow.step<int>("cross");
  cross.locks([](const int& own) { return std::vector<Key>{stock[std::to_string(own)]}; })
      .execute([&](Context& context, const int& own) {
        context.set(stock[std::to_string(1 - own)], own);
        return both.pass(context.stop_token()), complete(own);
      });
  first.execute(answer(go_to(cross, 0).and_go_to(cross, 1)));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(both.reached(2));
  both.open();
  BOOST_TEST(got(run.outcome()).outputs.size() == 2);
}

BOOST_AUTO_TEST_CASE(locks_are_taken_all_at_once_so_opposite_orders_do_not_deadlock) {
  std::atomic<int> inside = 0;
  const auto move = flow.step<int>("move").retry(at_once(1));
  move.locks([](const int& way) {
        return way == 0 ? std::vector<Key>{total, stock["a"]} : std::vector<Key>{stock["a"], total};
      })
      .execute([&](Context& context) {
        const bool alone = ++inside == 1;
        const int sum = add_to_total(context, 1);
        --inside;
        return alone ? complete(sum) : fail("two held the locks");
      });
  Decision all;
  for (int copy = 0; copy < 40; ++copy) all.and_go_to(move, copy % 2);
  first.execute(answer(all));
  BOOST_TEST(result() == 40);
}

BOOST_AUTO_TEST_CASE(an_rpc_with_a_lock_runs_after_the_step_that_holds_it) {
  Gate holding;
  first.locks({total}).execute([&](Context& context) {
    add_to_total(context, 1);
    holding.pass(context.stop_token());
    return dead_end();
  });
  flow.rpc(ask, add_to_total, {}, [](const int&) { return std::vector<Key>{total}; });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(holding.reached());
  const Future<int> reply = run.call(ask, 10);
  got(run.publish(inbox, 0));
  BOOST_REQUIRE(records(run, "message-published"));
  BOOST_TEST(!reply.ready());
  holding.open();
  BOOST_TEST(got(reply) == 11);
}

BOOST_FIXTURE_TEST_CASE(an_attempt_with_a_conflict_runs_again_and_uses_up_no_attempt, Racing) {
  first.retry(at_once(2)).execute([&](Context& context) {
    add_to_total(context, 1);
    has_read.pass(context.stop_token());
    return ++calls == 2 ? broken(context) : complete(0);
  });
  BOOST_TEST(race().completed());
  BOOST_TEST(sum == 11);
  BOOST_TEST(calls == 3);
}

BOOST_FIXTURE_TEST_CASE(an_attempt_that_runs_again_after_a_conflict_is_alone_in_its_flow, Racing) {
  Gate again;
  first.execute([&](Context& context) {
    add_to_total(context, 1);
    (++calls == 1 ? has_read : again).pass(context.stop_token());
    return dead_end();
  });
  const Rpc<Nothing, int> peek{"peek"};
  flow.rpc(peek, [](Context& context, Nothing) { return *context.get(total); }, {.read_only = true});
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(has_read.reached());
  got(run.call(ask, 10));
  has_read.open();
  BOOST_REQUIRE(again.reached());
  BOOST_TEST(got(run.call(peek)) == 10);
  const Future<int> reply = run.call(ask, 100);
  got(run.publish(inbox, 0));
  BOOST_REQUIRE(records(run, "message-published"));
  again.open();
  BOOST_TEST(got(reply) == 111);
  BOOST_TEST(calls == 2);
}

BOOST_FIXTURE_TEST_CASE(a_step_with_one_attempt_fails_with_its_conflict, Racing) {
  first.retry(at_once(1)).execute([&](Context& context) {
    ++calls;
    add_to_total(context, 1);
    has_read.pass(context.stop_token());
    return complete(0);
  });
  const Failure cause = race().failure.value_or(Failure{});
  BOOST_TEST((cause.kind == FailureKind::conflict));
  BOOST_TEST(contains(cause.message, "total"));
  BOOST_TEST(sum == 10);
  BOOST_TEST(calls == 1);
}

BOOST_FIXTURE_TEST_CASE(a_key_that_is_only_read_has_no_conflict, Racing) {
  first.retry(at_once(1)).execute([&](Context& context) {
    context.set(stock, "copy", context.get(total).value_or(0));
    has_read.pass(context.stop_token());
    return complete(0);
  });
  BOOST_TEST(race().completed());
}

BOOST_FIXTURE_TEST_CASE(an_update_reapplies_only_its_function, Racing) {
  first.retry(at_once(1)).execute([&](Context& context) {
    ++calls;
    context.update(total, [](std::optional<int> value) { return value.value_or(0) + 1; });
    context.update(total, [](std::optional<int> value) { return *value * 2; });
    has_read.pass(context.stop_token());
    return complete(0);
  });
  BOOST_TEST(race().completed());
  BOOST_TEST(sum == 22);
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(a_channel_is_one_queue_for_steps_rpcs_and_clients_and_its_size_counts_what_is_staged) {
  first.execute([](Context& context) {
    context.publish(inbox, 1);
    return dead_end();
  });
  flow.rpc(ask, [](Context& context, const int& message) {
    context.publish(inbox, message);
    return values_of(context.pending(inbox, 2)) == Ints{1, 2} ? static_cast<int>(context.size(inbox)) : -1;
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  const Handle run = start(client);
  got(run.wait_for(first));
  got(run.publish(inbox, 2));
  BOOST_TEST(got(run.call(ask, 3)) == 3);
  const std::vector<Pending<int>> messages = got(run.pending(inbox));
  BOOST_REQUIRE(values_of(messages) == (Ints{1, 2, 3}));
  BOOST_TEST((0 < messages[0].id && messages[0].id < messages[1].id && messages[1].id < messages[2].id));
  BOOST_TEST(got(run.status()).channels.at(0).size == 3U);
}

BOOST_AUTO_TEST_CASE(a_resent_message_is_published_once) {
  first.wait_for(until(other.one())).execute(echo);
  const Handle run = leave_waiting();
  for (int copy = 0; copy < 2; ++copy) got(run.publish(inbox, 1, {.request_id = "request"}));
  const Host host{options(), flow};
  got(host.flow(flow, "run").publish(inbox, 1, {.request_id = "request"}));
  got(run.publish(other, 0));
  got(run.result());
  got(run.publish(inbox, 1, {.request_id = "request"}));
  BOOST_TEST(values_of(got(run.pending(inbox))) == Ints{1});
}

BOOST_AUTO_TEST_CASE(an_rpc_deletes_a_pending_message_by_its_id) {
  first.wait_for(until(inbox.exactly(4))).execute([](Context& context) {
    return complete(context.received(inbox) == Ints{1, 3, 4, 5} ? 1 : 0);
  });
  flow.rpc(ask, [](Context& context) {
    context.remove_message(inbox, context.pending(inbox).at(1).id);
    return static_cast<int>(context.size(inbox));
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  for (const int message : {1, 2, 3}) got(run.publish(inbox, message));
  BOOST_TEST(got(run.call(ask)) == 2);
  BOOST_TEST(values_of(got(run.pending(inbox))) == (Ints{1, 3}));
  for (const int message : {4, 5}) got(run.publish(inbox, message));
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(an_rpc_that_deletes_a_message_no_longer_pending_fails_and_changes_nothing) {
  Gate staged;
  first.wait_for(until(inbox.exactly(2))).execute(rest);
  flow.rpc(ask, [&](Context& context) {
    context.remove_message(inbox, context.pending(inbox).at(0).id);
    staged.pass(context.stop_token());
    return add_to_total(context, 1);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.publish(inbox, 1));
  const Future<int> reply = run.call(ask);
  BOOST_REQUIRE(staged.reached());
  got(run.publish(inbox, 2));
  got(run.wait_for(first));
  staged.open();
  BOOST_TEST(contains(refusal<RpcFailed>(reply), "pending"));
  BOOST_TEST(!got(run.get(total)));
}

BOOST_AUTO_TEST_CASE(a_step_may_not_delete_a_message) {
  first.retry(at_once(1)).execute([](Context& context) {
    context.remove_message(inbox, 1);
    return complete(0);
  });
  BOOST_TEST(contains(failure().message, "RPC"));
}

BOOST_AUTO_TEST_CASE(a_closed_run_refuses_messages_and_keeps_those_that_it_never_consumed) {
  first.wait_for(until(other.one())).execute(echo);
  const Handle run = leave_waiting();
  got(run.publish(inbox, 1));
  got(run.publish(other, 0));
  const Host host{options(), flow};
  got(run.result());
  BOOST_CHECK_THROW(got(run.publish(inbox, 2)), WrongState);
  BOOST_CHECK_THROW(got(host.flow(flow, "run").publish(inbox, 2)), WrongState);
  BOOST_TEST(values_of(got(run.pending(inbox))) == Ints{1});
}

BOOST_AUTO_TEST_CASE(a_client_follows_a_stream_live_from_any_position) {
  Gate halfway;
  first.wait_for(until(inbox.one())).execute([&](Context& context) {
    context.write(ticks, 1);
    halfway.pass(context.stop_token());
    context.write(ticks, 2);
    return complete(0);
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  const Handle run = start(client);
  const auto opening = run.read(ticks);
  got(run.publish(inbox, 0));
  BOOST_TEST(got(opening).values == Ints{1});
  const auto following = run.read(ticks, got(opening).next);
  halfway.open();
  BOOST_TEST(got(following).values == Ints{2});
  BOOST_TEST(got(run.read(ticks, got(following).next)).values.empty());
  BOOST_TEST(got(run.read(ticks)).values == (Ints{1, 2}));
}

BOOST_AUTO_TEST_CASE(a_stream_keeps_only_its_latest_entries) {
  redeclare({.stream_length = 3});
  first.execute([](Context& context) {
    for (int value = 0; value < 10; ++value) context.write(ticks, value);
    return complete(0);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.result());
  BOOST_TEST(got(run.read(ticks)).values == (Ints{7, 8, 9}));
}

BOOST_AUTO_TEST_SUITE_END()
