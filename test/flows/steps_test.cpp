#include <set>

#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(steps, Fixture)

BOOST_AUTO_TEST_CASE(the_context_tells_a_handler_where_it_stands) {
  Collected<std::string> calls;
  Collected<Time> times;
  const auto note = [&](Context& context) {
    calls.add(context.flow_id() + " " + context.execution_id() + " by " + context.scheduled_by() + " #" +
              std::to_string(context.attempt()));
    times.add(context.flow_started());
    times.add(context.first_attempt());
  };
  first.retry({.jitter = 0}).execute([&](Context& context, const int& round) {
    note(context);
    if (round == 1) return complete(0);
    if (context.attempt() == 1) throw Error{"again"};
    return go_to(first, 1);
  });
  const Time began = clock->now();
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(awaits_retry(run));
  clock->advance(1s);
  got(run.result());
  BOOST_TEST(calls.all() == (Texts{"run first-1 by  #1", "run first-1 by  #2", "run first-2 by first-1 #1"}));
  BOOST_TEST((times.all() == std::vector{began, began, began, began, began, began + 1s}));
}

BOOST_AUTO_TEST_CASE(an_idempotency_key_belongs_to_one_method_of_one_execution_of_one_run) {
  Collected<std::string> keys;
  const auto note = [&](Context& context) {
    keys.add(contains(context.idempotency_key(), context.run_id()) ? context.idempotency_key() : "");
    if (context.attempt() == 1) throw Error{"again"};
    return Wait{};
  };
  first.wait_for(note, {.retry = at_once(2)})
      .retry(at_once(2))
      .execute([&](Context& context, const int& round) {
        note(context);
        return round == 1 ? complete(0) : go_to(first, 1);
      });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.result());
  const Started again = got(run.start(0, {.reuse = Reuse::after_any_end}));
  got(run.result());
  const Texts all = keys.all();
  BOOST_REQUIRE(all.size() == 16U);
  for (std::size_t index = 0; index < all.size(); index += 2) BOOST_TEST(all[index] == all[index + 1]);
  BOOST_TEST(std::set(all.begin(), all.end()).size() == 8U);
  BOOST_TEST(contains(all.back(), again.run_id));
}

BOOST_AUTO_TEST_CASE(a_kept_context_throws_once_its_handler_has_returned) {
  std::optional<Context> kept;
  first.execute([&](Context& context) {
    kept = context;
    return complete(0);
  });
  result();
  BOOST_CHECK_THROW(kept->flow_id(), Error);
  BOOST_CHECK_THROW(kept->get(total), Error);
  BOOST_CHECK_THROW(kept->set(total, 1), Error);
  BOOST_CHECK_THROW(kept->publish(inbox, 1), Error);
  BOOST_CHECK_THROW(kept->heartbeat(1), Error);
  BOOST_CHECK_THROW(kept->write(ticks, 1), Error);
  BOOST_CHECK_THROW(kept->timer_fired(), Error);
  BOOST_CHECK_THROW(kept->stop_token(), Error);
  BOOST_CHECK_THROW(kept->sleep_for(1s), Error);
}

BOOST_AUTO_TEST_CASE(writes_are_seen_by_their_handler_alone_until_they_commit_with_its_decision) {
  Gate staged;
  first.execute([&](Context& context) {
    context.set(total, 4);
    context.publish(inbox, 1);
    staged.pass(context.stop_token());
    return complete(*context.get(total));
  });
  flow.rpc(ask, [](Context& context) { return context.get(total).value_or(-1); }, {.read_only = true});
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(staged.reached());
  BOOST_TEST(!got(run.get(total)));
  BOOST_TEST(got(run.call(ask)) == -1);
  BOOST_TEST(got(run.pending(inbox)).empty());
  staged.open();
  BOOST_TEST(got(run.result()) == 4);
  BOOST_TEST(got(run.get(total)).value_or(0) == 4);
  BOOST_TEST(got(run.pending(inbox)).size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_failed_attempt_leaves_nothing_but_heartbeats_and_stream_messages) {
  first.retry(at_once(2)).execute([](Context& context) {
    if (context.attempt() == 2) return complete(context.last_heartbeat<int>().value_or(0));
    context.set(total, 1);
    context.publish(inbox, 2);
    context.record("lost");
    context.heartbeat(3);
    context.write(ticks, 4);
    return broken(context);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_TEST(got(run.result()) == 3);
  BOOST_TEST(!got(run.get(total)));
  BOOST_TEST(got(run.pending(inbox)).empty());
  BOOST_TEST(entries(run, "event").empty());
  BOOST_TEST(got(run.read(ticks)).values == Ints{4});
}

BOOST_AUTO_TEST_CASE(what_a_cancelled_attempt_writes_and_returns_is_discarded) {
  Gate working;
  first.execute([&](Context& context) {
    context.set(total, 1);
    working.hold(context.stop_token());
    return complete(1);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(working.reached());
  got(run.cancel());
  BOOST_TEST(end_of(run) == FlowState::cancelled);
  BOOST_TEST(!got(run.get(total)));
}

BOOST_AUTO_TEST_CASE(a_graceful_completion_waits_for_the_others_and_keeps_the_outputs_in_order) {
  const auto quick = flow.step<int>("quick").execute(echo);
  const auto slow = flow.step<int>("slow").wait_for(until(inbox.one())).execute(echo);
  const auto silent = flow.step("silent").wait_for(until(other.one())).execute(rest);
  first.execute(answer(go_to(slow, 1).and_go_to(quick, 2).and_go_to(silent)));
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.wait_for(quick));
  got(run.publish(inbox, 0));
  got(run.wait_for(slow));
  BOOST_TEST(state_of(run) == FlowState::running);
  got(run.publish(other, 0));
  BOOST_TEST(got(run.outcome()).outputs == (Texts{Codec<int>::encode(2), Codec<int>::encode(1)}));
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(completing_now_or_failing_cancels_what_is_still_live) {
  Gate working;
  Collected<StopReason> reasons;
  const auto busy = flow.step("busy").execute([&](Context& context) {
    working.hold(context.stop_token());
    reasons.add(context.stop_reason());
    return complete(-1);
  });
  const auto last =
      flow.step<int>("last").wait_for(until(inbox.one())).execute([](Context&, const int& input) {
        return input == 0 ? fail("out of stock") : complete_now(input);
      });
  first.execute([=](Context&, const int& input) { return go_to(busy).and_go_to(last, input); });
  const Host host{options(), flow};
  const Handle good = start(host, 1, "good");
  const Handle bad = start(host, 0, "bad");
  BOOST_REQUIRE(working.reached(2));
  got(good.publish(inbox, 0));
  got(bad.publish(inbox, 0));
  BOOST_TEST(got(good.result()) == 1);
  BOOST_TEST(contains(refusal<RunFailed>(bad.result()), "out of stock"));
  BOOST_TEST(failure_of(bad).task == "last-1");
  BOOST_REQUIRE(soon([&] { return reasons.size() == 2; }));
  BOOST_TEST((reasons.all() == std::vector(2, StopReason::cancelled)));
  BOOST_TEST(got(good.status()).executions.empty());
}

BOOST_AUTO_TEST_CASE(completing_if_empty_goes_on_while_a_channel_has_messages) {
  Gate deciding;
  first.wait_for(until(inbox.one())).execute([&](Context& context) {
    const int sum = add_to_total(context, context.received(inbox).at(0));
    deciding.pass(context.stop_token());
    return complete_if_empty(sum, {inbox, other}, go_to(first, 0));
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  const Handle run = start(client);
  got(run.publish(inbox, 1));
  BOOST_REQUIRE(deciding.reached());
  got(run.publish(inbox, 2));
  deciding.open();
  BOOST_TEST(got(run.result()) == 3);
}

BOOST_AUTO_TEST_CASE(completing_if_empty_misses_no_acknowledged_message) {
  first.wait_for(until(inbox.at_least(1))).execute([&](Context& context) {
    const int sum = add_to_total(context, static_cast<int>(context.received(inbox).size()));
    return complete_if_empty(sum, {inbox}, go_to(first, 0));
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  for (int round = 0; round < 20; ++round) {
    const Handle run = start(round % 2 == 0 ? client : host, 0, std::to_string(round));
    int acknowledged = 0;
    try {
      for (; acknowledged < 50; ++acknowledged) got(run.publish(inbox, 0));
    } catch (const WrongState&) {
      BOOST_TEST(acknowledged > 0);
    }
    BOOST_TEST(got(run.result()) == acknowledged);
  }
}

BOOST_AUTO_TEST_CASE(a_result_of_the_wrong_type_fails_the_run) {
  first.execute(answer(complete("text")));
  const Failure cause = failure();
  BOOST_TEST((contains(cause.message, "string") && contains(cause.message, "int")), cause.message);
}

BOOST_AUTO_TEST_CASE(a_decision_cancels_other_executions_by_the_name_of_their_step) {
  Gate working;
  const auto rival = flow.step<int>("rival");
  rival.wait_for([](Context&, const int& input) { return input == 0 ? Wait{} : timer(1h); })
      .execute([&](Context& context) {
        working.hold(context.stop_token());
        return complete(-1);
      });
  const auto winner =
      flow.step("winner").wait_for(until(inbox.one())).execute(answer(complete(1).cancelling(rival)));
  first.execute(answer(go_to(rival, 0).and_go_to(rival, 1).and_go_to(winner)));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(working.reached());
  got(run.publish(inbox, 0));
  BOOST_TEST(got(run.outcome()).outputs == Texts{Codec<int>::encode(1)});
}

BOOST_AUTO_TEST_CASE(a_run_without_executions_stays_open_and_is_listed_as_idle) {
  first.execute(rest);
  flow.rpc(ask, add_to_total);
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(reaches(run, FlowState::idle));
  got(run.publish(inbox, 1));
  BOOST_TEST(got(run.call(ask, 2)) == 2);
  BOOST_TEST(ids_of(got(host.list_flows({.type = "test", .state = FlowState::idle}))) == Texts{"run"});
  BOOST_TEST(got(host.list_flows({.type = "test", .state = FlowState::running})).runs.empty());
}

BOOST_AUTO_TEST_CASE(locals_pass_durably_from_wait_for_to_execute_of_the_same_execution) {
  first
      .wait_for([](Context& context, const int& round) {
        if (round > 0) return Wait{};
        context.set_local("price", 5);
        return inbox.one();
      })
      .execute([&](Context& context, const int& round) {
        const int price = context.local<int>("price").value_or(0) + context.local<int>("absent").value_or(0);
        return round == 0 ? go_to(first, 10 * price) : complete(round + price);
      });
  const Handle run = leave_waiting();
  got(run.publish(inbox, 0));
  BOOST_TEST(result() == 50);
}

BOOST_AUTO_TEST_CASE(a_handler_records_a_named_event_with_a_payload) {
  first.execute([](Context& context) {
    context.record("charged", 250);
    return complete(0);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.result());
  const HistoryEntry event = entries(run, "event").at(0);
  BOOST_TEST(event.task == "first-1");
  BOOST_TEST(event.detail == "charged");
  BOOST_TEST(Codec<int>::decode(event.payload) == 250);
}

BOOST_AUTO_TEST_CASE(asynchronous_handlers_hold_no_thread_while_they_wait) {
  const int count = static_cast<int>(limits::handler_threads.most) + 100;
  const Promise<int> factor;
  std::atomic<int> suspended = 0;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-*): a handler's closure and arguments outlive its Future.
  first.execute([&](Context& context, const int& input) -> Future<Decision> {
    ++suspended;
    const int times = co_await factor.future();
    context.set(total, times);
    co_return complete(times * input);
  });
  const Host host{options(), flow};
  for (int input = 0; input < count; ++input) host.flow(flow, std::to_string(input)).start(input);
  BOOST_TEST(soon([&] { return suspended == count; }));
  factor.set_value(2);
  int right = 0;
  for (int input = 0; input < count; ++input) {
    if (got(host.flow(flow, std::to_string(input)).result()) == 2 * input) ++right;
  }
  BOOST_TEST(right == count);
  BOOST_TEST(got(host.flow(flow, "0").get(total)).value_or(0) == 2);
}

BOOST_AUTO_TEST_CASE(an_asynchronous_handler_that_fails_is_retried) {
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-*): a handler's closure and arguments outlive its Future.
  first.retry(at_once(2)).execute([](Context& context) -> Future<Decision> {
    if (context.attempt() == 1) throw Error{"again"};
    co_return complete(context.attempt());
  });
  BOOST_TEST(result() == 2);
}

BOOST_AUTO_TEST_CASE(handlers_that_wait_on_each_others_futures_do_not_deadlock) {
  const Client* client = nullptr;
  first.execute([&](Context&, const int& depth) {
    return complete(depth == 0 ? 0 : 1 + got(start(*client, depth - 1, std::to_string(depth)).result()));
  });
  const Host host{options(), flow};
  client = &host;
  BOOST_TEST(got(start(host, 100).result()) == 100);
}

BOOST_AUTO_TEST_CASE(the_wait_that_would_block_the_last_thread_fails_with_a_named_error) {
  const Promise<int> release;
  std::atomic<int> refused = 0;
  const auto waiter = flow.step("waiter").execute([&](Context&) {
    if (contains(thrown<LimitExceeded>([&] { release.future().get(); }), "threads limit")) ++refused;
    return complete(0);
  });
  Decision all;
  for (std::size_t copy = 0; copy < limits::handler_threads.most; ++copy) all.and_go_to(waiter);
  first.execute(answer(all));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_TEST(soon([&] { return refused == 1; }));
  release.set_value(0);
  BOOST_TEST(got(run.outcome()).outputs.size() == limits::handler_threads.most);
  BOOST_TEST(refused == 1);
}

BOOST_AUTO_TEST_SUITE_END()
