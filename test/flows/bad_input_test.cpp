#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

std::string bytes(std::size_t size) { return std::string(size, 'x'); }

const AttributeMap<std::string> blobs{"blobs"};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bad_input, Fixture)

BOOST_AUTO_TEST_CASE(an_id_or_a_name_may_be_neither_empty_nor_too_long) {
  const std::string longest = bytes(limits::name_size.most);
  Flow<int, int> wordy{longest};
  wordy.start_step(longest).retry(at_once(1)).execute([&](Context& context, const int& more) {
    context.set(AttributeMap<int>{longest}, longest + bytes(static_cast<std::size_t>(more)), 1);
    context.publish(ChannelMap<int>{longest}[longest], 1);
    context.set(Attribute<std::string>{longest, {.indexed = true}}, longest + longest + longest);
    return complete(1);
  });
  const Host host{options(), wordy};
  got(host.flow(wordy, longest).start(0));
  BOOST_TEST(got(host.flow(wordy, longest).result()) == 1);
  got(host.flow(wordy, "past").start(1));
  BOOST_TEST(contains(failure_of(host.flow(wordy, "past")).message, "name size"));
  BOOST_CHECK_THROW(host.flow(wordy, longest + "x"), LimitExceeded);
  BOOST_CHECK_THROW(host.flow(longest + "x", "run"), LimitExceeded);
  BOOST_CHECK_THROW(host.flow(wordy, ""), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(a_value_past_the_limit_fails_that_call_alone) {
  const std::string largest = bytes(limits::value_size.most);
  Flow<std::string, std::string> big{"big"};
  big.start_step("first").wait_for(until(inbox.one())).execute([](Context&, const std::string& input) {
    return complete(input);
  });
  const Host host{options(), big};
  const auto run = host.flow(big, "run");
  BOOST_TEST(contains(thrown<LimitExceeded>([&] { got(run.start(largest + "x")); }), "value size"));
  BOOST_TEST(got(run.start(largest)).is_new);
  BOOST_CHECK_THROW(got(run.publish(Channel<std::string>{"text"}, largest + "x")), LimitExceeded);
  BOOST_CHECK_THROW(got(run.call(Rpc<std::string>{"text"}, largest + "x")), LimitExceeded);
  got(run.publish(inbox, 0));
  BOOST_TEST(got(run.result()).size() == largest.size());
}

BOOST_AUTO_TEST_CASE(a_handler_that_writes_past_a_limit_fails_its_own_run) {
  const auto next = flow.step<std::string>("next").execute(rest);
  first.retry(at_once(1)).execute([&](Context& context, const int& fault) {
    if (fault == 1) context.set(blobs, "large", bytes(limits::value_size.most + 1));
    if (fault == 2) return go_to(next, bytes(limits::value_size.most + 1));
    if (fault == 3) {
      for (const char* instance : {"a", "b", "c"})
        context.set(blobs, instance, bytes(limits::staged_size.most / 3 + 1));
    }
    return complete(0);
  });
  const Host host{options(), flow};
  const std::string too_large = failure_of(start(host, 1, "attribute")).message;
  BOOST_TEST((contains(too_large, "value size") && contains(too_large, "blobs")), too_large);
  BOOST_TEST(contains(failure_of(start(host, 2, "input")).message, "value size"));
  BOOST_TEST(contains(failure_of(start(host, 3, "sum")).message, "staged size"));
  BOOST_TEST(got(start(host).result()) == 0);
}

BOOST_AUTO_TEST_CASE(an_attribute_that_is_set_again_counts_once_towards_the_staged_size) {
  first.retry(at_once(1)).execute([](Context& context) {
    for (int copy = 0; copy < 3; ++copy) context.set(blobs, "large", bytes(limits::value_size.most));
    return complete(1);
  });
  BOOST_TEST(result() == 1);
}

BOOST_AUTO_TEST_CASE(a_start_that_carries_more_than_the_staged_size_is_refused) {
  InitialState initial;
  for (const char* instance : {"a", "b", "c"})
    initial.set(blobs[instance], bytes(limits::staged_size.most / 3 + 1));
  const Client client{client_options()};
  const Handle run = client.flow(flow, "run");
  BOOST_TEST(
      contains(thrown<LimitExceeded>([&] { got(run.start(0, {.initial = initial})); }), "staged size"));
  BOOST_CHECK_THROW(got(run.status()), NotFound);
}

BOOST_AUTO_TEST_CASE(a_decision_that_opens_too_many_executions_fails_the_run) {
  const auto next = flow.step("next").execute(rest);
  Decision all;
  for (std::size_t copy = 0; copy <= limits::open_executions.most; ++copy) all.and_go_to(next);
  first.retry(at_once(1)).execute(answer(all));
  BOOST_TEST(contains(failure().message, "open executions"));
}

BOOST_AUTO_TEST_CASE(an_rpc_that_opens_too_many_executions_fails_and_changes_nothing) {
  first.wait_for(until(inbox.one())).execute(echo);
  flow.rpc(ask, [&](Context& context) {
    for (std::size_t copy = 0; copy < limits::open_executions.most; ++copy) context.start_step(first, 0);
    return 0;
  });
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_TEST(contains(refusal<RpcFailed>(run.call(ask)), "open executions"));
  BOOST_TEST(got(run.status()).executions.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_page_may_not_be_larger_than_its_limit_nor_made_up) {
  const Client client{client_options()};
  BOOST_TEST(got(client.list_flows({.type = "test", .limit = limits::page_size.most})).runs.empty());
  BOOST_CHECK_THROW(got(client.list_flows({.type = "test", .limit = limits::page_size.most + 1})),
                    LimitExceeded);
  BOOST_CHECK_THROW(got(client.list_flows({.type = "test", .page = "nonsense"})), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(an_undecodable_input_blocks_its_own_run_which_can_be_cancelled) {
  first.execute(echo);
  const Host host{options(), flow};
  const AnyFlow garbled = host.flow("test", "garbled");
  got(garbled.start("no number"));
  BOOST_REQUIRE(reaches(garbled, FlowState::blocked));
  BOOST_TEST(contains(got(garbled.status()).reason, R"(the input of "first")"));
  BOOST_TEST(got(start(host, 1).result()) == 1);
  got(garbled.cancel());
  BOOST_TEST(end_of(garbled) == FlowState::cancelled);
}

BOOST_AUTO_TEST_CASE(an_unknown_rpc_or_an_undecodable_request_fails_that_call_alone) {
  first.execute(rest);
  flow.rpc(ask, add_to_total);
  const Host host{options(), flow};
  const Handle run = start(host);
  const AnyFlow& untyped = run;
  BOOST_TEST(contains(refusal<RpcFailed>(untyped.call("absent", "")), R"("absent")"));
  BOOST_TEST(contains(refusal<RpcFailed>(untyped.call("ask", "no number")), "cannot be decoded"));
  BOOST_TEST(got(run.call(ask, 1)) == 1);
  BOOST_TEST(reaches(run, FlowState::idle));
}

BOOST_AUTO_TEST_CASE(going_to_an_unknown_step_stops_that_run_alone_and_names_the_step) {
  first.retry(at_once(1)).execute([](Context&, const int& lost) {
    return lost == 1 ? go_to(StepName<>{"nowhere"}) : complete(0);
  });
  const Host host{options(), flow};
  const Handle lost = start(host, 1, "lost");
  BOOST_TEST(soon([&] { return contains(got(lost.status()).reason, R"("nowhere")"); }));
  BOOST_TEST(got(start(host).result()) == 0);
}

BOOST_AUTO_TEST_CASE(whatever_a_handler_or_its_callbacks_throw_fails_only_its_run) {
  const auto retry_if = [](const Failure& cause) {
    return cause.message == "policy" ? throw Error{"policy"} : false;
  };
  first.retry({.retry_if = retry_if})
      .locks([](const int& fault) { return fault == 1 ? throw Error{"locks"} : std::vector<Key>{}; })
      .execute([](Context&, const int& fault) {
        if (fault == 2) throw fault;
        if (fault == 3) throw Error{"policy"};
        if (fault == 4) throw Error{"\xff" + bytes(2 * limits::failure_message_size)};
        return complete(0);
      });
  const Host host{options(), flow};
  BOOST_TEST(failure_of(start(host, 1, "a")).message == "locks");
  BOOST_TEST(failure_of(start(host, 2, "b")).task == "first-1");
  BOOST_TEST(contains(failure_of(start(host, 3, "c")).message, "policy"));
  const Handle wordy = start(host, 4, "d");
  BOOST_TEST(end_of(wordy) == FlowState::failed);
  BOOST_TEST(got(wordy.status()).reason.size() < limits::failure_message_size + 100);
  BOOST_TEST(got(start(host).result()) == 0);
}

BOOST_AUTO_TEST_SUITE_END()
