// Runs and shards that are held up, overfull or wound down at an awkward moment.

#include "persistence/placement.hpp"
#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(pressure, Fixture)

BOOST_AUTO_TEST_CASE(a_paused_run_whose_step_waits_for_a_lock_does_not_hold_up_a_drain) {
  Gate holder;
  std::atomic<int> choices = 0;
  const auto locked = flow.step("locked");
  first.execute(answer(go_to(locked).and_go_to(locked)));
  locked.locks([&](Nothing) { return ++choices, std::vector<Key>{total}; }).execute([&](Context&) {
    return holder.pass(), complete(1);
  });
  Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(holder.reached() && soon([&] { return choices == 2; }));
  got(run.pause());
  BOOST_REQUIRE(reaches(run, FlowState::paused));
  holder.open();
  BOOST_TEST(host.drain(patience));
}

BOOST_AUTO_TEST_CASE(messages_that_are_together_more_than_one_commit_can_hold_all_arrive) {
  const Channel<std::string> large{"large"};
  constexpr std::size_t count = limits::store_call_size.most / limits::value_size.most + 1;
  first.wait_for(until(large.exactly(count))).execute(echo);
  const Handle run = leave_waiting();
  const std::string message(limits::value_size.most, 'x');
  for (std::size_t sent = 0; sent < count; ++sent) run.publish(large, message).get();
  const Host host{options(), flow};
  BOOST_TEST(run.outcome().get(120s).completed());
}

BOOST_AUTO_TEST_CASE(a_shard_that_is_full_still_takes_calls_and_runs_the_rest_later) {
  Gate held;
  redeclare({.max_executing = 1});
  first.execute([&](Context&, const int& input) { return held.pass(), complete(input); });
  Host host{{.store = ":memory:"}, flow};
  std::vector<Handle> runs;
  std::vector<Future<Started>> starts;
  for (int id = 0; runs.size() < limits::active_flows + 300; ++id) {
    if (store::place(std::to_string(id), 16) != 0) continue;
    starts.push_back(runs.emplace_back(host.flow(flow, std::to_string(id))).start(id));
  }
  for (const auto& started : starts) started.get();
  got(runs.back().cancel());
  BOOST_TEST(runs.back().outcome().get(60s).state == FlowState::cancelled);
  runs.pop_back();
  held.open();
  for (const Handle& run : runs) BOOST_REQUIRE(run.result().get(10min) == std::stoi(run.id()));
}

BOOST_AUTO_TEST_CASE(the_wait_to_be_admitted_does_not_count_towards_the_total_timeout) {
  Gate held;
  redeclare({.max_executing = 1});
  first.total_timeout(10s).execute([&](Context& context, const int& input) {
    if (input == 1) held.pass(context.stop_token());
    return complete(input);
  });
  const Host host{options(), flow};
  start(host, 1, "ahead");
  BOOST_REQUIRE(held.reached());
  const Handle behind = start(host, 2, "behind");
  BOOST_REQUIRE(records(behind, "run-started"));
  clock->advance(11s);
  BOOST_TEST(got(behind.result()) == 2);
}

BOOST_AUTO_TEST_CASE(a_decision_that_cannot_be_followed_writes_nothing) {
  first.execute([](Context& context) {
    context.set(total, 1);
    return complete("not a number");
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_TEST(end_of(run) == FlowState::failed);
  BOOST_TEST(!got(run.get(total)).has_value());
}

BOOST_AUTO_TEST_CASE(publishing_to_an_open_run_does_not_repeat_the_initial_messages) {
  first.execute(rest);
  const Host host{options(), flow};
  const Handle run = host.flow(flow, "run");
  InitialState initial;
  initial.publish(inbox, 0);
  for (const int message : {1, 2}) got(run.publish_or_start(inbox, message, 0, {.initial = initial}));
  BOOST_TEST(soon([&] { return values_of(got(run.pending(inbox))) == Ints{0, 1, 2}; }));
}

BOOST_AUTO_TEST_CASE(a_cancelled_run_ends_only_after_its_sub_flows_have_compensated) {
  Gate compensating;
  Flow<int, int> child{"child"};
  child.start_step("wait").wait_for(until(inbox.one())).execute(echo);
  child.abort_step("undo").execute([&](Context&) { return compensating.pass(), dead_end(); });
  first.wait_for(until(sub_flow(child, 1, {.id = "child"}))).execute(echo);
  const Host host{options(), flow, child};
  const Handle run = start(host);
  BOOST_REQUIRE(appears(host.flow(child, "child")));
  got(run.cancel());
  BOOST_REQUIRE(compensating.reached());
  BOOST_TEST(state_of(run) == FlowState::running);
  compensating.open();
  BOOST_TEST(end_of(run) == FlowState::cancelled);
}

BOOST_AUTO_TEST_CASE(a_loop_over_more_data_than_a_run_keeps_in_memory_reads_what_it_wrote) {
  const AttributeMap<std::string> pages{"pages"};
  const std::string page(limits::cached_flow_size / 4, 'x');
  first.execute([&](Context& context, const int& round) {
    if (round > 0 && context.get(pages, std::to_string(round / 2)) != page) return fail("a page is gone");
    context.set(pages, std::to_string(round), page);
    context.set(total, context.get(total).value_or(0) + 1);
    return round < 19 ? go_to(first, round + 1) : complete(*context.get(total));
  });
  BOOST_TEST(result() == 20);
}

BOOST_AUTO_TEST_CASE(many_executions_that_wait_on_one_channel_get_a_message_each_in_their_order) {
  constexpr int width = 300;
  const auto waiter = flow.step<int>("waiter");
  // Each opens the next as it begins to wait, so their order is known.
  const auto opener = flow.step<int>("opener");
  first.execute(answer(go_to(opener, 0)));
  opener.wait_for([](Context&, const int& number) { return number == 0 ? Wait{} : other.one(); })
      .execute([=](Context&, const int& number) {
        return number + 1 < width ? go_to(waiter, number).and_go_to(opener, number + 1)
                                  : go_to(waiter, number);
      });
  waiter
      .wait_for([](Context& context, const int& /*number*/) {
        context.publish(other, 0);
        return any_of(inbox.one(), timer(24h));
      })
      .execute([](Context& context, const int& number) {
        return context.received(inbox).at(0) == number ? complete(number) : fail("out of order");
      });
  const Handle run = start(outsider.emplace(client_options()));
  {
    const Host host{options(), flow};
    BOOST_REQUIRE(waits(run, width));
    for (int message = 0; message < width / 2; ++message) run.publish(inbox, message);
    BOOST_REQUIRE(waits(run, width / 2));
  }
  for (int message = width / 2; message < width; ++message) run.publish(inbox, message);
  const Host host{options(), flow};
  const FlowOutcome ended = got(run.outcome());
  BOOST_TEST(ended.completed());
  BOOST_TEST(ended.outputs.size() == width);
}

BOOST_AUTO_TEST_CASE(a_wait_that_cannot_be_met_does_not_hide_a_message_from_those_behind_it) {
  const auto greedy = flow.step("greedy").wait_for(until(all_of(inbox.one(), other.one()))).execute(rest);
  const auto modest = flow.step("modest").wait_for(until(inbox.one())).execute([](Context& context) {
    return complete_now(context.received(inbox).at(0));
  });
  first.execute(answer(go_to(greedy).and_go_to(greedy)));
  flow.rpc(ask, [=](Context& context, const int& /*request*/) { return context.start_step(modest), 0; });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(waits(run, 2));
  got(run.call(ask, 0));
  BOOST_REQUIRE(waits(run, 3));
  got(run.publish(inbox, 7));
  BOOST_TEST(got(run.result()) == 7);
}

BOOST_AUTO_TEST_CASE(more_executions_than_there_are_threads_can_checkpoint_at_once) {
  constexpr std::size_t width = limits::handler_threads.most + 100;
  Gate together;
  const auto part = flow.step("part").retry(at_once(1)).execute([&](Context& context) {
    together.pass(context.stop_token());
    context.checkpoint(1);
    return complete(1);
  });
  Decision all = dead_end();
  for (std::size_t count = 0; count < width; ++count) all = std::move(all).and_go_to(part);
  first.execute(answer(all));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(together.reached(limits::handler_threads.most));
  together.open();
  BOOST_TEST(run.outcome().get(60s).outputs.size() == width);
}

BOOST_AUTO_TEST_CASE(the_names_that_a_handler_writes_count_towards_the_staged_size) {
  first.execute([](Context& context) {
    const std::string padding(1000, 'x');
    for (std::size_t entry = 0; entry * padding.size() <= limits::staged_size.most; ++entry)
      context.set(stock, padding + std::to_string(entry), 0);
    return complete(0);
  });
  BOOST_TEST(contains(failure().message, "staged size"));
}

BOOST_AUTO_TEST_CASE(executions_that_are_together_more_than_one_commit_can_hold_are_stopped_and_retried) {
  constexpr int count = limits::store_call_size.most / limits::value_size.most + 1;
  Gate held;
  const auto large = flow.step<std::string>("large").execute(
      [&](Context& context) { return held.pass(context.stop_token()), complete(0); });
  const auto last = flow.step("last").wait_for(until(inbox.one())).execute([](Context& context) {
    return context.get(total) ? dead_end() : (context.set(total, 1), fail("once"));
  });
  first.execute([&](Context&, const int& opened) {
    if (opened == count) return go_to(last);
    return go_to(large, std::string(limits::value_size.most, 'x')).and_go_to(first, opened + 1);
  });
  const Host host{{.store = ":memory:", .lease = 1h}, flow};
  const Handle run = start(host);
  BOOST_REQUIRE(held.reached(count));
  got(run.publish(inbox, 0));
  BOOST_REQUIRE(run.outcome().get(60s).state == FlowState::failed);
  held.open();
  got(run.retry());
  BOOST_TEST(run.outcome().get(120s).outputs.size() == count);
}

BOOST_AUTO_TEST_SUITE_END()
