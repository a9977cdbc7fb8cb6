#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// A flow whose abort step notes what it is told.
struct Compensated : Fixture {
  void compensate() {
    flow.abort_step("undo").execute([this](Context& context) {
      notes.add(std::string{to_string(context.aborting()->state)});
      return dead_end();
    });
  }

  Collected<std::string> notes;
};

/// A pipeline whose one task runs the flow.
struct Nested : Fixture {
  Nested() {
    pipeline.task("order", [this](TaskContext& context) { results.add(context.run_flow(flow, 20)); },
                  {.retry = Retry{.attempts = 2, .delay = 0s}});
  }

  Handle started(const Client& client) const {
    Texts ids;
    BOOST_REQUIRE(soon([&] { return !(ids = ids_of(got(client.list_flows({.type = "test"})))).empty(); }));
    return client.flow(flow, ids[0]);
  }

  Pipeline pipeline{"pipeline"};
  Collected<int> results;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(operating, Fixture)

BOOST_FIXTURE_TEST_CASE(the_abort_step_is_told_of_a_cancel_a_failure_or_a_timeout_and_of_no_other_end,
                        Compensated) {
  redeclare({.timeout = 1h});
  compensate();
  first.wait_for(until(inbox.one())).execute([](Context&, const int& good) {
    return good == 1 ? complete(1) : fail("no");
  });
  const Host host{options(), flow};
  const auto ends = [&](const std::string& id, int input, const std::function<void(const Handle&)>& act) {
    const Handle run = start(host, input, id);
    BOOST_REQUIRE(waits(run));
    act(run);
    return end_of(run);
  };
  const auto publish = [](const Handle& run) { run.publish(inbox, 0); };
  BOOST_TEST(ends("a", 1, publish) == FlowState::completed);
  BOOST_TEST(ends("b", 1, &Handle::terminate) == FlowState::terminated);
  BOOST_TEST(ends("c", 1, &Handle::cancel) == FlowState::cancelled);
  BOOST_TEST(ends("d", 0, publish) == FlowState::failed);
  BOOST_TEST(ends("e", 1, [&](const Handle&) { clock->advance(1h); }) == FlowState::timed_out);
  BOOST_TEST(notes.all() == (Texts{"cancelled", "failed", std::string{to_string(FlowState::timed_out)}}));
  BOOST_TEST(failure_of(host.flow(flow, "d")).message == "no");
  BOOST_CHECK_THROW(got(host.flow(flow, "d").retry()), WrongState);
}

BOOST_FIXTURE_TEST_CASE(the_abort_step_starts_once_live_handlers_have_returned, Compensated) {
  Gate working;
  Gate leaving;
  compensate();
  first.execute([&](Context& context) {
    working.hold(context.stop_token());
    leaving.pass();
    notes.add("returned");
    return dead_end();
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(working.reached());
  got(run.cancel());
  BOOST_TEST(leaving.reached());
  BOOST_TEST(records(run, "cancel-requested"));
  leaving.open();
  BOOST_TEST(end_of(run) == FlowState::cancelled);
  BOOST_TEST(notes.all() == (Texts{"returned", "cancelled"}));
}

BOOST_FIXTURE_TEST_CASE(a_handler_that_ignores_a_cancel_is_abandoned_after_the_stop_timeout, Compensated) {
  const auto stuck = std::make_shared<Gate>();
  compensate();
  first.execute([stuck](Context&) {
    stuck->pass();
    return complete(1);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(stuck->reached());
  got(run.cancel());
  skip(10s);
  BOOST_TEST(end_of(run) == FlowState::cancelled);
  BOOST_TEST(notes.all() == Texts{"cancelled"});
  stuck->open();
}

BOOST_AUTO_TEST_CASE(the_abort_step_lists_the_executions_that_began_and_may_go_on_to_other_steps) {
  Collected<std::string> done;
  Collected<std::string> undone;
  const auto parked = flow.step("parked").wait_for(until(inbox.one())).execute(rest);
  first.retry(at_once(2)).execute([&](Context& context, const int& round) {
    if (context.attempt() == 1)
      done.add(context.execution_id() + std::to_string(round) + context.idempotency_key());
    return round == 2 ? broken(context) : go_to(first, round + 1).and_go_to(parked);
  });
  const auto refund = flow.step("refund").execute([&](Context& context) {
    for (const BegunExecution& begun : context.begun_executions()) {
      undone.add(begun.id + std::to_string(begun.input(first)) + begun.idempotency_key);
    }
    undone.add(context.aborting()->failure->message);
    return complete(1);
  });
  flow.abort_step("undo").execute(answer(go_to(refund)));
  BOOST_TEST(failure().message == "broken");
  done.add("broken");
  BOOST_TEST(undone.all() == done.all(), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(an_abort_step_that_fails_ends_the_run_and_is_not_run_again) {
  std::atomic<int> calls = 0;
  first.execute(answer(fail("no")));
  flow.abort_step("undo").retry(at_once(2)).execute([&](Context& context) {
    ++calls;
    return broken(context);
  });
  BOOST_TEST(outcome().state == FlowState::failed);
  BOOST_TEST(calls == 2);
}

BOOST_AUTO_TEST_CASE(terminate_ends_a_run_without_waiting_for_its_handlers) {
  Gate working;
  Gate leaving;
  std::atomic<StopReason> reason = StopReason::none;
  first.execute([&](Context& context) {
    working.hold(context.stop_token());
    reason = context.stop_reason();
    leaving.pass();
    return complete(1);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(working.reached());
  got(run.terminate());
  BOOST_TEST(end_of(run) == FlowState::terminated);
  BOOST_TEST(leaving.reached());
  BOOST_TEST((reason == StopReason::terminated));
  leaving.open();
  BOOST_CHECK_THROW(got(run.cancel()), WrongState);
  BOOST_CHECK_THROW(got(run.pause()), WrongState);
}

BOOST_AUTO_TEST_CASE(a_pause_lets_running_attempts_finish_and_starts_none_while_messages_and_timers_gather) {
  Gate working;
  std::atomic<int> calls = 0;
  const auto count = [&](Context&) { return complete(++calls); };
  const auto next = flow.step("next").execute(count);
  const auto waiter = flow.step("waiter").wait_for(until(all_of(inbox.one(), timer(1h)))).execute(count);
  const auto busy = flow.step("busy").execute([&](Context& context) {
    working.pass(context.stop_token());
    return go_to(next);
  });
  first.execute(answer(go_to(busy).and_go_to(waiter)));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(working.reached() && waits(run));
  got(run.pause());
  BOOST_REQUIRE(reaches(run, FlowState::paused));
  working.open();
  got(run.wait_for(busy));
  clock->advance(1h);
  got(run.publish(inbox, 0));
  BOOST_REQUIRE(records(run, "message-published"));
  BOOST_TEST(ids_of(got(host.list_flows({.type = "test", .state = FlowState::paused}))) == Texts{"run"});
  BOOST_TEST(calls == 0);
  got(run.resume());
  BOOST_TEST(got(run.outcome()).outputs.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_pause_also_holds_back_an_attempt_that_waits_for_its_turn) {
  Gate working;
  Collected<std::string> ran;
  redeclare({.max_executing = 1});
  first.execute([&](Context& context) {
    ran.add(context.flow_id());
    working.pass(context.stop_token());
    return complete(0);
  });
  flow.rpc(ask, add_to_total);
  const Host host{options(), flow};
  start(host, 0, "a");
  BOOST_REQUIRE(working.reached());
  const Handle paused = start(host, 0, "paused");
  got(paused.call(ask, 1));
  got(paused.pause());
  got(paused.call(ask, 1));
  working.open();
  got(start(host, 0, "b").result());
  BOOST_TEST(ran.all() == (Texts{"a", "b"}));
  got(paused.resume());
  BOOST_TEST(end_of(paused) == FlowState::completed);
}

BOOST_FIXTURE_TEST_CASE(a_paused_run_can_be_cancelled_and_compensated, Compensated) {
  compensate();
  first.wait_for(until(inbox.one())).execute(echo);
  const Handle run = leave_waiting();
  got(run.pause());
  got(run.cancel());
  BOOST_TEST(outcome().state == FlowState::cancelled);
  BOOST_TEST(notes.all() == Texts{"cancelled"});
}

BOOST_AUTO_TEST_CASE(a_failed_run_is_retried_from_the_executions_that_failed_or_were_cut_off) {
  std::atomic<int> failures_left = 3;
  const auto cut_off = flow.step("cut off").wait_for(until(other.one())).execute([](Context& context) {
    return complete(*context.get(total));
  });
  const auto flaky =
      flow.step("flaky").wait_for(until(inbox.one())).retry(at_once(2)).execute([&](Context& context) {
        if (failures_left-- > 0) return broken(context);
        add_to_total(context, context.received(inbox).at(0));
        context.publish(other, 0);
        return dead_end();
      });
  first.execute([=](Context& context) {
    add_to_total(context, 1);
    return go_to(flaky).and_go_to(cut_off);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_CHECK_THROW(got(run.retry()), WrongState);
  got(run.publish(inbox, 20));
  BOOST_TEST(end_of(run) == FlowState::failed);
  const FlowStatus failed = got(run.status());
  BOOST_TEST(failed.executions.size() == 2U);
  got(run.retry());
  BOOST_TEST(got(run.result()) == 21);
  BOOST_TEST(got(run.status()).run_id == failed.run_id);
  BOOST_CHECK_THROW(got(run.retry()), WrongState);
}

BOOST_AUTO_TEST_CASE(a_run_that_was_retried_is_open_and_outlives_the_retention_of_its_failure) {
  std::atomic<bool> mended = false;
  first.execute([&](Context&) { return mended ? dead_end() : fail("no"); });
  flow.rpc(ask, add_to_total);
  BOOST_TEST(outcome().state == FlowState::failed);
  mended = true;
  const Client client{client_options()};
  const Handle run = client.flow(flow, "run");
  got(run.retry());
  const Host host{options(), flow};
  BOOST_REQUIRE(reaches(run, FlowState::idle));
  clock->advance(8 * 24h);
  BOOST_TEST(got(run.call(ask, 1)) == 1);
}

BOOST_AUTO_TEST_CASE(history_lists_what_happened_in_order_and_with_times) {
  first.wait_for(until(inbox.one())).retry(at_once(2)).execute([](Context& context) {
    context.record("shipped");
    return context.attempt() == 1 ? broken(context) : complete(0);
  });
  flow.rpc(ask, add_to_total);
  const Time began = clock->now();
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(waits(run));
  got(run.call(ask, 1));
  clock->advance(1h);
  got(run.publish(inbox, 0));
  got(run.result());
  Texts lines;
  for (const HistoryEntry& entry : got(run.history())) {
    lines.push_back(std::to_string(entry.number) + " " + std::to_string((entry.time - began) / 1h) + "h " +
                    entry.event);
  }
  BOOST_TEST(
      lines == (Texts{"1 0h run-started", "2 0h wait-began", "3 0h rpc-applied", "4 1h message-published",
                      "5 1h attempt-failed", "6 1h event", "7 1h step-completed", "8 1h run-completed"}),
      boost::test_tools::per_element());
  const HistoryEntry failed = entries(run, "attempt-failed").at(0);
  BOOST_TEST((failed.task == "first-1" && failed.attempt == 1 && contains(failed.detail, "broken")));
  BOOST_TEST(entries(run, "step-completed").at(0).attempt == 2);
}

BOOST_AUTO_TEST_CASE(runs_are_listed_by_state_start_time_and_indexed_attribute) {
  const Attribute<std::string> customer{"customer", {.indexed = true}};
  first.execute([&](Context& context, const int& input) {
    context.set(customer, input < 3 ? "ann" : "bob");
    return input % 2 == 0 ? complete(0) : dead_end();
  });
  flow.rpc(ask, [&](Context& context, const int& erases) {
    erases == 1 ? context.erase(customer) : context.set(customer, "bob");
    return 0;
  });
  const Time began = clock->now();
  const Host host{options(), flow};
  for (int input = 0; input < 6; ++input) {
    got(start(host, input, std::to_string(input)).wait_for(first));
    clock->advance(1min);
  }
  const auto listed = [&](FlowQuery query) {
    query.type = "test";
    return ids_of(got(host.list_flows(query)));
  };
  const auto of = [](const char* name) { return std::pair<std::string, std::string>{"customer", name}; };
  BOOST_TEST(listed({}) == (Texts{"5", "4", "3", "2", "1", "0"}));
  BOOST_TEST(listed({.state = FlowState::completed}) == (Texts{"4", "2", "0"}));
  BOOST_TEST(listed({.from = began + 1min, .to = began + 3min}) == (Texts{"3", "2", "1"}));
  BOOST_TEST(listed({.attribute = of("ann")}) == (Texts{"2", "1", "0"}));
  BOOST_TEST(listed({.state = FlowState::idle, .attribute = of("bob")}) == (Texts{"5", "3"}));
  got(host.flow(flow, "1").call(ask, 0));
  got(host.flow(flow, "5").call(ask, 1));
  BOOST_TEST(listed({.attribute = of("ann")}) == (Texts{"2", "0"}));
  BOOST_TEST(listed({.attribute = of("bob")}) == (Texts{"4", "3", "1"}));
  BOOST_TEST(got(host.list_flows({.type = "another"})).runs.empty());
}

BOOST_AUTO_TEST_CASE(pages_list_every_run_once_even_when_they_started_together) {
  const Client client{client_options()};
  for (int id = 0; id < 45; ++id) start(client, 0, std::to_string(id));
  Collected<int> listed;
  FlowQuery query{.type = "test", .limit = 7};
  for (int page = 0; page < 7; ++page) {
    const FlowPage runs = got(client.list_flows(query));
    for (const FlowSummary& run : runs.runs) listed.add(std::stoi(run.id));
    BOOST_TEST(runs.next.empty() == (page == 6));
    query.page = runs.next;
  }
  BOOST_TEST(listed.sorted() == numbers(0, 45));
}

BOOST_AUTO_TEST_CASE(a_type_limits_the_runs_that_execute_at_once_and_waiting_runs_do_not_count) {
  Gate working;
  std::atomic<int> inside = 0;
  redeclare({.max_executing = 2});
  first.wait_for(until(inbox.one())).execute([&](Context& context) {
    const int company = ++inside;
    working.pass(context.stop_token());
    --inside;
    return complete(company);
  });
  const Host host{options(), flow};
  std::vector<Handle> runs;
  for (int id = 0; id < 8; ++id) BOOST_REQUIRE(waits(runs.emplace_back(start(host, 0, std::to_string(id)))));
  for (const Handle& run : runs) got(run.publish(inbox, 0));
  for (const Handle& run : runs) BOOST_REQUIRE(records(run, "message-published"));
  BOOST_REQUIRE(working.reached(2));
  working.open();
  for (const Handle& run : runs) BOOST_TEST(got(run.result()) <= 2);
}

BOOST_AUTO_TEST_CASE(a_type_limits_the_attempts_that_start_in_a_second) {
  Collected<Time> starts;
  redeclare({.attempts_per_second = 2});
  first.execute([&](Context&) {
    starts.add(clock->now());
    return complete(0);
  });
  const Time began = clock->now();
  const Host host{options(), flow};
  for (int id = 0; id < 10; ++id) start(host, 0, std::to_string(id));
  BOOST_REQUIRE(in_time([&] { return starts.size() == 10; }, 50ms));
  for (int earlier = 0; const Time time : starts.sorted())
    BOOST_TEST((time >= began + (earlier++ - 1) * 500ms));
}

BOOST_AUTO_TEST_CASE(a_run_whose_step_is_missing_is_blocked_until_a_host_has_it) {
  const auto declare = [&](bool whole) {
    redeclare();
    first.execute(answer(go_to(StepName<int>{"ship"}, 3)));
    if (whole) flow.step<int>("ship").wait_for(until(inbox.one())).execute(echo);
  };
  declare(true);
  const Handle run = leave_waiting();
  got(run.publish(inbox, 0));
  declare(false);
  {
    const Host host{options(), flow};
    BOOST_REQUIRE(reaches(run, FlowState::blocked));
    const FlowPage blocked = got(host.list_flows({.type = "test", .state = FlowState::blocked}));
    BOOST_TEST(contains(blocked.runs.at(0).reason, R"("ship")"));
  }
  declare(true);
  const Host host{options(), flow};
  BOOST_TEST(got(run.result()) == 3);
}

BOOST_AUTO_TEST_CASE(a_run_whose_stored_value_no_longer_decodes_is_blocked_until_a_host_can_read_it) {
  const Attribute<std::string> as_text{"total"};
  const Client client{client_options()};
  const Handle run = client.flow(flow, "run");
  got(run.start(0, {.initial = InitialState{}.set(as_text, "ten")}));
  first.retry(at_once(1)).execute([](Context& context) { return complete(*context.get(total)); });
  {
    const Host host{options(), flow};
    BOOST_REQUIRE(reaches(run, FlowState::blocked));
    BOOST_TEST(contains(got(run.status()).reason, R"("total")"));
  }
  first.execute([&](Context& context) { return complete(static_cast<int>(context.get(as_text)->size())); });
  const Host host{options(), flow};
  BOOST_TEST(got(run.result()) == 3);
}

BOOST_AUTO_TEST_CASE(the_timers_of_a_blocked_run_still_fire) {
  redeclare({.timeout = 1h});
  first.execute(echo);
  const Host host{options(), flow};
  const AnyFlow run = host.flow("test", "run");
  got(run.start("no number"));
  BOOST_REQUIRE(reaches(run, FlowState::blocked));
  clock->advance(1h);
  BOOST_TEST(end_of(run) == FlowState::timed_out);
}

BOOST_FIXTURE_TEST_CASE(a_task_runs_a_flow_for_each_attempt_and_gets_its_result, Nested) {
  std::atomic<int> calls = 0;
  first.execute([&](Context&, const int& input) { return ++calls == 1 ? fail("no") : complete(input + 1); });
  Host host{options(), flow};
  BOOST_TEST(got(host.run(pipeline, "outer").result()).completed());
  BOOST_TEST(results.all() == Ints{21});
  const Texts ids = ids_of(got(host.list_flows({.type = "test"})));
  BOOST_REQUIRE(ids.size() == 2U);
  BOOST_TEST(ids[0] != ids[1]);
  for (const std::string& id : ids) BOOST_TEST(id.starts_with("outer/order/"));
}

BOOST_FIXTURE_TEST_CASE(a_task_that_was_cut_off_finds_its_flow_again, Nested) {
  first.wait_for(until(inbox.one())).execute(give_message);
  {
    Host host{options(), flow};
    host.run(pipeline, "outer");
    BOOST_REQUIRE(waits(started(host)));
  }
  Host host{options(), flow};
  got(started(host).publish(inbox, 5));
  BOOST_TEST(got(host.run(pipeline, "outer").result()).completed());
  BOOST_TEST(results.all() == Ints{5});
  BOOST_TEST(got(host.list_flows({.type = "test"})).runs.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_flow_is_cancelled_with_its_task, Nested) {
  first.wait_for(until(inbox.one())).execute(echo);
  Host host{options(), flow};
  const RunHandle outer = host.run(pipeline, "outer");
  const Handle inner = started(host);
  got(outer.cancel());
  BOOST_TEST(got(outer.result()).state == State::cancelled);
  BOOST_TEST(end_of(inner) == FlowState::cancelled);
}

BOOST_AUTO_TEST_SUITE_END()
