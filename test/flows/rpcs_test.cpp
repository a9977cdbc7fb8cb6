#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(rpcs, Fixture)

BOOST_AUTO_TEST_CASE(an_rpcs_writes_commit_before_its_reply_or_not_at_all) {
  first.execute(rest);
  flow.rpc(ask, [](Context& context, const int& amount) {
    const int sum = add_to_total(context, amount);
    context.publish(inbox, amount);
    if (sum < 0) throw std::runtime_error{"overdrawn"};
    return sum;
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  const Handle run = start(client);
  BOOST_TEST(got(run.call(ask, 5)) == 5);
  BOOST_TEST(got(run.get(total)).value_or(0) == 5);
  BOOST_TEST(contains(refusal<RpcFailed>(run.call(ask, -9)), "overdrawn"));
  BOOST_TEST(got(run.get(total)).value_or(0) == 5);
  BOOST_TEST(values_of(got(run.pending(inbox))) == Ints{5});
}

BOOST_AUTO_TEST_CASE(heartbeats_and_stream_writes_from_an_rpc_are_errors) {
  first.execute(rest);
  flow.rpc(ask, [](Context& context, const int& which) {
    if (which == 0) context.heartbeat(1);
    if (which == 1) context.checkpoint(1);
    if (which == 2) context.write(ticks, 1);
    return 0;
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  for (int which = 0; which < 3; ++which) BOOST_CHECK_THROW(got(run.call(ask, which)), RpcFailed);
  BOOST_TEST(got(run.call(ask, 3)) == 0);
}

BOOST_AUTO_TEST_CASE(an_rpc_starts_and_cancels_steps) {
  const auto last = flow.step<int>("last").execute(echo);
  first.wait_for(until(timer(1h))).execute(echo);
  const Rpc<int> finish{"finish"};
  flow.rpc(finish, [&](Context& context, const int& output) {
    context.cancel_step(first);
    context.start_step(last, output);
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  got(run.call(finish, 9));
  BOOST_TEST(got(run.result()) == 9);
}

BOOST_AUTO_TEST_CASE(rpcs_that_write_run_one_at_a_time) {
  std::atomic<int> calls = 0;
  first.execute(rest);
  flow.rpc(ask, [&](Context& context) {
    ++calls;
    return add_to_total(context, 1);
  });
  const Host host{options(), flow};
  const Client client{client_options()};
  start(host);
  std::vector<Future<int>> replies;
  replies.reserve(50);
  for (int call = 0; call < 50; ++call)
    replies.push_back((call % 2 == 0 ? client : host).flow(flow, "run").call(ask));
  Collected<int> sums;
  for (const Future<int>& reply : replies) sums.add(got(reply));
  BOOST_TEST(sums.sorted() == numbers(1, 51));
  BOOST_TEST(calls == 50);
}

BOOST_AUTO_TEST_CASE(a_resent_request_is_applied_once_and_gets_the_first_answer) {
  first.execute(rest);
  flow.rpc(ask, add_to_total);
  const Client client{client_options()};
  const Handle run = start(client);
  const CallOptions request{.request_id = "request"};
  {
    const Host host{options(), flow};
    for (const auto& reply : {run.call(ask, 1, request), run.call(ask, 1, request)})
      BOOST_TEST(got(reply) == 1);
    BOOST_TEST(got(run.call(ask, 10)) == 11);
  }
  const Host host{options(), flow};
  BOOST_TEST(got(host.flow(flow, "run").call(ask, 1, request)) == 1);
  BOOST_TEST(got(run.get(total)).value_or(0) == 11);
}

BOOST_AUTO_TEST_CASE(a_read_only_rpc_changes_nothing_and_works_on_a_closed_run) {
  const Rpc<int, int> peek{"peek"};
  first.wait_for(until(inbox.one())).execute([](Context& context) {
    return complete(add_to_total(context, 4));
  });
  flow.rpc(ask, add_to_total);
  flow.rpc(peek,
           [](Context& context, const int& amount) {
             return amount == 0 ? context.get(total).value_or(0) : add_to_total(context, amount);
           },
           {.read_only = true});
  const Handle run = leave_waiting();
  const Host host{options(), flow};
  const std::size_t history = got(run.history()).size();
  BOOST_TEST(got(run.call(peek, 0)) == 0);
  BOOST_TEST(contains(refusal<RpcFailed>(run.call(peek, 1)), "read-only"));
  BOOST_TEST(got(run.history()).size() == history);
  got(run.publish(inbox, 0));
  BOOST_TEST(got(run.result()) == 4);
  BOOST_TEST(got(run.call(peek, 0)) == 4);
  BOOST_TEST(got(host.flow(flow, "run").call(peek, 0)) == 4);
  BOOST_TEST(contains(refusal<RpcFailed>(run.call(ask, 1)), "closed"));
}

BOOST_AUTO_TEST_CASE(a_read_only_rpc_runs_beside_one_that_writes) {
  Gate writing;
  const Rpc<Nothing, int> peek{"peek"};
  first.execute(rest);
  flow.rpc(ask, [&](Context& context) {
    writing.pass(context.stop_token());
    return add_to_total(context, 1);
  });
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-*): a handler's closure and arguments outlive its Future.
  flow.rpc(peek, [](Context&) -> Future<int> { co_return 3; }, {.read_only = true});
  const Host host{options(), flow};
  const Handle run = start(host);
  const Future<int> reply = run.call(ask);
  BOOST_REQUIRE(writing.reached());
  BOOST_TEST(got(run.call(peek)) == 3);
  writing.open();
  BOOST_TEST(got(reply) == 1);
}

BOOST_AUTO_TEST_CASE(an_rpc_past_its_timeout_fails_and_changes_nothing) {
  Gate working;
  first.execute(rest);
  flow.rpc(ask,
           [&](Context& context, const int& amount) {
             const int sum = add_to_total(context, amount);
             if (amount == 1) working.hold(context.stop_token());
             return sum;
           },
           {.timeout = 5s});
  const Host host{options(), flow};
  const Handle run = start(host);
  const Future<int> reply = run.call(ask, 1);
  BOOST_REQUIRE(working.reached());
  clock->advance(5s);
  BOOST_CHECK_THROW(got(reply), RpcFailed);
  BOOST_TEST(got(run.call(ask, 10)) == 10);
}

BOOST_AUTO_TEST_CASE(an_rpc_whose_run_closes_first_fails_and_changes_nothing) {
  Gate working;
  first.wait_for(until(inbox.one())).execute(echo);
  flow.rpc(ask, [&](Context& context) {
    const int sum = add_to_total(context, 1);
    working.hold(context.stop_token());
    return sum;
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  const Future<int> reply = run.call(ask);
  BOOST_REQUIRE(working.reached());
  got(run.publish(inbox, 0));
  got(run.result());
  working.open();
  BOOST_TEST(contains(refusal<RpcFailed>(reply), "ended"));
  BOOST_TEST(!got(run.get(total)));
}

BOOST_AUTO_TEST_CASE(a_call_with_no_host_up_is_answered_when_one_comes) {
  first.execute(rest);
  flow.rpc(ask, add_to_total);
  const Client client{client_options()};
  const Handle run = start(client);
  const Future<int> reply = run.call(ask, 2);
  got(run.publish(inbox, 0));
  const Host host{options(), flow};
  BOOST_TEST(got(reply) == 2);
}

BOOST_AUTO_TEST_CASE(a_call_that_no_host_answers_fails_at_its_deadline) {
  const Client client{client_options()};
  const Future<int> reply = start(client).call(ask, 2);
  BOOST_REQUIRE(in_time([&] { return reply.ready(); }));
  BOOST_CHECK_THROW(reply.get(), OutcomeUnknown);
}

BOOST_AUTO_TEST_SUITE_END()
