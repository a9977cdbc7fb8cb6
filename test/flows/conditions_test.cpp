#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Receiving : Fixture {
  /// Gives what a wait takes from `inbox` when these messages are pending there.
  Ints taken(const Wait& wait, const Ints& messages) {
    Ints received;
    redeclare();
    first.wait_for(until(wait)).execute([&](Context& context) {
      received = context.received(inbox);
      return complete(0);
    });
    InitialState initial;
    for (const int message : messages) initial.publish(inbox, message);
    const Host host{options(), flow};
    const Handle run = host.flow(flow, "run");
    got(run.start(0, {.reuse = Reuse::after_any_end, .initial = initial}));
    got(run.result());
    BOOST_TEST(got(run.pending(inbox)).size() + received.size() == messages.size());
    return received;
  }
};

/// A second type, whose runs double the first message that they get, and fail on a 0.
struct WithChild : Fixture {
  WithChild() {
    child.start_step("double")
        .wait_for([this](Context&) {
          ++child_starts;
          return inbox.one();
        })
        .execute([](Context& context, const int& input) {
          const int message = context.received(inbox).at(0);
          return message == 0 ? fail("nothing to double") : complete(2 * message + input);
        });
  }

  Flow<int, int> child{"child"};
  std::atomic<int> child_starts = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(conditions, Fixture)

BOOST_FIXTURE_TEST_CASE(a_wait_takes_exactly_at_least_or_at_most_a_count_of_messages, Receiving) {
  BOOST_TEST(taken(inbox.exactly(2), {1, 2, 3}) == (Ints{1, 2}));
  BOOST_TEST(taken(inbox.at_least(2), {1, 2, 3}) == (Ints{1, 2, 3}));
  BOOST_TEST(taken(inbox.at_most(2), {1, 2, 3}) == (Ints{1, 2}));
  BOOST_TEST(taken(inbox.at_most(2), {}).empty());
  BOOST_TEST(taken(all_of(inbox.one(), inbox.one()), {1, 2, 3}) == (Ints{1, 2}));
  BOOST_TEST(taken(any_of(inbox.exactly(4), inbox.one(), inbox.exactly(2)), {1, 2, 3}) == Ints{1});
}

BOOST_FIXTURE_TEST_CASE(an_empty_wait_runs_execute_at_once, Receiving) { BOOST_TEST(taken({}, {1}).empty()); }

BOOST_AUTO_TEST_CASE(messages_are_consumed_only_when_the_whole_wait_is_met) {
  first.wait_for(until(all_of(inbox.exactly(2), other.one(), timer(1h)))).execute(give_message);
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(waits(run));
  got(run.publish(inbox, 1));
  got(run.publish(inbox, 2));
  clock->advance(1h);
  BOOST_REQUIRE(records(run, "message-published", 2));
  BOOST_TEST(values_of(got(run.pending(inbox))) == (Ints{1, 2}));
  BOOST_TEST(waits(run));
  got(run.publish(other, 3));
  BOOST_TEST(got(run.result()) == 1);
  BOOST_TEST(got(run.pending(inbox)).empty());
  BOOST_TEST(got(run.pending(other)).empty());
}

BOOST_AUTO_TEST_CASE(only_the_group_that_met_the_wait_consumes) {
  const ChannelMap<int> votes{"votes"};
  first
      .wait_for(
          until(any_of(all_of(inbox.one(), votes["ann"].one()), all_of(other.one(), votes["bob"].one()))))
      .execute([&](Context& context) {
        const bool untouched = context.received(inbox).empty() && !context.timer_fired();
        return complete(untouched ? context.received(other).at(0) + context.received(votes["bob"]).at(0)
                                  : -1);
      });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.publish(inbox, 1));
  got(run.publish(votes["bob"], 20));
  got(run.publish(other, 300));
  BOOST_TEST(got(run.result()) == 320);
  BOOST_TEST(values_of(got(run.pending(inbox))) == Ints{1});
}

BOOST_AUTO_TEST_CASE(all_of_refuses_a_part_that_is_a_choice) {
  BOOST_CHECK_THROW(all_of(inbox.one(), any_of(other.one(), timer(1s))), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(the_execution_that_has_waited_longest_and_can_be_met_goes_first) {
  Collected<std::string> served;
  const auto taker = flow.step<int>("taker");
  taker.wait_for([](Context&, const int& input) { return inbox.exactly(input == 0 ? 9 : 1); })
      .execute([&](Context& context) {
        served.add(context.execution_id() + " " + std::to_string(context.received(inbox).at(0)));
        return dead_end();
      });
  first.execute(rest);
  flow.rpc(ask, [=](Context& context, const int& input) {
    context.start_step(taker, input);
    return 0;
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  for (int input = 0; input < 4; ++input) {
    got(run.call(ask, input));
    BOOST_REQUIRE(waits(run, input + 1));
  }
  for (int message = 7; message < 10; ++message) run.publish(inbox, message);
  got(run.wait_for(taker, 3));
  BOOST_TEST(served.sorted() == (Texts{"taker-2 7", "taker-3 8", "taker-4 9"}));
}

BOOST_AUTO_TEST_CASE(every_attempt_sees_the_messages_that_the_wait_took) {
  Collected<int> seen;
  first.wait_for(until(inbox.one())).retry(at_once(3)).execute([&](Context& context) {
    seen.add(context.received(inbox).at(0));
    return context.attempt() < 3 ? broken(context) : complete(0);
  });
  const Handle run = leave_waiting();
  got(run.publish(inbox, 1));
  got(run.publish(inbox, 2));
  result();
  BOOST_TEST(seen.all() == (Ints{1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(a_timer_is_never_early_and_execute_can_tell_which_fired) {
  first.wait_for(until(any_of(timer(2h), inbox.one(), timer(1h)))).execute([](Context& context) {
    return complete(context.timer_fired() && !context.timer_fired(0) && context.timer_fired(1) ? 1 : 0);
  });
  const Host host{options(), flow};
  const Handle answered = start(host, 0, "answered");
  const Handle ignored = start(host, 0, "ignored");
  BOOST_REQUIRE(waits(answered) && waits(ignored));
  clock->advance(1h - 1ms);
  got(answered.publish(inbox, 0));
  BOOST_TEST(got(answered.result()) == 0);
  BOOST_TEST(waits(ignored));
  clock->advance(1ms);
  BOOST_TEST(got(ignored.result()) == 1);
}

BOOST_AUTO_TEST_CASE(a_timer_that_came_due_with_no_host_up_fires_after_the_restart) {
  first.wait_for(until(timer(24h))).execute(answer(complete(1)));
  const Handle run = leave_waiting();
  clock->advance(25h);
  const Host host{options(), flow};
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(a_timer_keeps_its_time_over_a_restart) {
  first.wait_for(until(timer(24h))).execute(answer(complete(1)));
  flow.rpc(ask, add_to_total);
  const Handle run = leave_waiting();
  clock->advance(23h);
  const Host host{options(), flow};
  got(run.call(ask, 1));
  BOOST_TEST(waits(run));
  clock->advance(1h);
  BOOST_TEST(got(run.result()) == 1);
}

BOOST_AUTO_TEST_CASE(an_operator_fires_a_timer_now) {
  first.wait_for(until(any_of(timer(1h), timer(2h)))).execute([](Context& context) {
    return complete(context.timer_fired(1) && !context.timer_fired(0) ? 1 : 0);
  });
  const Handle run = leave_waiting();
  got(run.fire_timer("first-1", 1));
  BOOST_TEST(result() == 1);
  BOOST_TEST(entries(run, "timer-fired").size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_sub_flow_starts_once_however_its_parent_is_retried_or_restarted, WithChild) {
  first
      .wait_for(
          [&](Context& context) {
            if (context.attempt() == 1) throw Error{"again"};
            return sub_flow(child, 100);
          },
          {.retry = at_once(2)})
      .retry(at_once(2))
      .execute([&](Context& context) {
        return context.attempt() == 1 ? broken(context) : complete(context.sub_flow_result(child));
      });
  const Handle run = leave_waiting();
  const Host host{options(), flow, child};
  Texts children;
  BOOST_REQUIRE(soon([&] { return !(children = ids_of(got(host.list_flows({.type = "child"})))).empty(); }));
  got(host.flow(child, children[0]).publish(inbox, 4));
  BOOST_TEST(got(run.result()) == 108);
  BOOST_TEST(child_starts == 1);
  BOOST_TEST(got(host.list_flows({.type = "child"})).runs.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_parent_reads_the_result_or_the_error_of_each_sub_flow, WithChild) {
  std::string error;
  first.wait_for(until(all_of(sub_flow(child, 0, {.id = "bad"}), sub_flow(child, 1, {.id = "good"}))))
      .execute([&](Context& context) {
        error = thrown<RunFailed>([&] { context.sub_flow_result(child, 0); });
        return complete(context.sub_flow_result(child, 1));
      });
  const Host host{options(), flow, child};
  const Handle run = start(host);
  BOOST_REQUIRE(appears(host.flow(child, "bad")) && appears(host.flow(child, "good")));
  got(host.flow(child, "bad").publish(inbox, 0));
  got(host.flow(child, "good").publish(inbox, 3));
  BOOST_TEST(got(run.result()) == 7);
  BOOST_TEST(contains(error, "nothing to double"));
}

BOOST_FIXTURE_TEST_CASE(a_sub_flow_whose_id_is_taken_fails_and_leaves_the_other_run_alone, WithChild) {
  first.wait_for(until(sub_flow(child, 0, {.id = "taken"}))).execute([](Context& context) {
    return complete(context.sub_flow_outcome()->completed() ? 0 : 1);
  });
  const Host host{options(), flow, child};
  const Handle stranger = host.flow(child, "taken");
  got(stranger.start(0));
  BOOST_TEST(got(start(host).result()) == 1);
  got(stranger.publish(inbox, 1));
  BOOST_TEST(got(stranger.result()) == 2);
}

BOOST_FIXTURE_TEST_CASE(a_sub_flow_is_cancelled_with_its_parent_unless_it_is_detached, WithChild) {
  first
      .wait_for(until(
          all_of(sub_flow(child, 0, {.id = "tied"}), sub_flow(child, 0, {.id = "free", .detached = true}))))
      .execute(echo);
  const Host host{options(), flow, child};
  const Handle run = start(host);
  const Handle tied = host.flow(child, "tied");
  const Handle detached = host.flow(child, "free");
  BOOST_REQUIRE(appears(tied) && appears(detached));
  got(run.cancel());
  BOOST_TEST(end_of(run) == FlowState::cancelled);
  BOOST_TEST(end_of(tied) == FlowState::cancelled);
  got(detached.publish(inbox, 1));
  BOOST_TEST(got(detached.result()) == 2);
}

BOOST_FIXTURE_TEST_CASE(a_sub_flow_is_cancelled_with_the_execution_that_waits_for_it, WithChild) {
  first.wait_for(until(sub_flow(child, 0, {.id = "tied"}))).execute(echo);
  flow.rpc(ask, [&](Context& context) {
    context.cancel_step(first);
    return 0;
  });
  const Host host{options(), flow, child};
  const Handle run = start(host);
  BOOST_REQUIRE(appears(host.flow(child, "tied")));
  got(run.call(ask));
  BOOST_TEST(end_of(host.flow(child, "tied")) == FlowState::cancelled);
  BOOST_TEST(state_of(run) == FlowState::idle);
}

BOOST_FIXTURE_TEST_CASE(a_sub_flow_that_lost_a_race_has_no_result_and_ends_with_its_parent, WithChild) {
  first.wait_for(until(any_of(sub_flow(child, 0, {.id = "slow"}), inbox.one())))
      .execute([](Context& context) { return complete(context.sub_flow_outcome() ? 0 : 1); });
  const Host host{options(), flow, child};
  const Handle run = start(host);
  BOOST_REQUIRE(appears(host.flow(child, "slow")));
  got(run.publish(inbox, 0));
  BOOST_TEST(got(run.result()) == 1);
  BOOST_TEST(end_of(host.flow(child, "slow")) == FlowState::cancelled);
}

BOOST_FIXTURE_TEST_CASE(starts_and_messages_for_other_flows_happen_once_if_the_handler_commits, WithChild) {
  first.retry(at_once(2)).execute([&](Context& context) {
    const std::string id = "of attempt " + std::to_string(context.attempt());
    context.start(child, id, 100);
    context.publish(child, id, other, 5);
    context.publish(child, id, inbox, 1);
    return context.attempt() == 1 ? broken(context) : complete(0);
  });
  const Host host{options(), flow, child};
  got(start(host).result());
  const Handle started = host.flow(child, "of attempt 2");
  BOOST_REQUIRE(appears(started));
  BOOST_TEST(got(started.result()) == 102);
  BOOST_TEST(values_of(got(started.pending(other))) == Ints{5});
  BOOST_TEST(got(host.list_flows({.type = "child"})).runs.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_message_that_another_flow_refuses_goes_in_the_senders_history, WithChild) {
  first.execute(rest);
  flow.rpc(ask, [&](Context& context) {
    context.publish(child, "nobody", inbox, 1);
    return 0;
  });
  const Host host{options(), flow, child};
  const Handle run = start(host);
  got(run.call(ask));
  BOOST_REQUIRE(records(run, "call-refused"));
  BOOST_TEST(contains(entries(run, "call-refused")[0].detail, "nobody"));
}

BOOST_AUTO_TEST_SUITE_END()
