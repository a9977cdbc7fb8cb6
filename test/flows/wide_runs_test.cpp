// Runs with many executions, sub-flows, effects or callers at once.

#include <numeric>

#include "test/flows/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Wide : Fixture {
  static constexpr int width = 300;
  static constexpr int sum_of_inputs = width * (width - 1) / 2;

  Wide() {
    child.start_step("wait")
        .wait_for([](Context&, int input) { return input < 0 ? inbox.one() : Wait{}; })
        .execute(echo);
  }

  /// The first step starts so many of `part`, with inputs from 0 up.
  void fan_out(Decision decision = dead_end()) {
    for (int input = 0; input < width; ++input) decision.and_go_to(part, input);
    first.execute(answer(decision));
  }

  std::size_t children_in(const Client& client, FlowState state) const {
    return got(client.list_flows({.type = "child", .state = state, .limit = 2 * std::size_t{width}}))
        .runs.size();
  }

  Flow<int, int> child{"child"};
  Step<int> part = flow.step<int>("part").execute(rest);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(wide_runs, Wide)

BOOST_AUTO_TEST_CASE(no_update_of_one_attribute_by_many_steps_is_lost) {
  part.execute([](Context& context, int input) {
    context.update(total, [input](std::optional<int> sum) { return sum.value_or(0) + input; });
    return complete(input);
  });
  fan_out();
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_TEST(run.outcome().get(60s).outputs.size() == std::size_t{width});
  BOOST_TEST(got(run.get(total)).value_or(0) == sum_of_inputs);
}

BOOST_AUTO_TEST_CASE(one_wait_for_many_sub_flows_has_the_result_of_each) {
  first
      .wait_for([&](Context&) {
        std::vector<Wait> all;
        all.reserve(width);
        for (int input = 0; input < width; ++input) all.push_back(sub_flow(child, input));
        return all_of(all);
      })
      .execute([&](Context& context) {
        int matches = 0;
        for (int input = 0; input < width; ++input)
          matches += context.sub_flow_result(child, input) == input ? 1 : 0;
        return complete(matches);
      });
  const Host host{options(), flow, child};
  BOOST_TEST(start(host).result().get(60s) == width);
}

BOOST_AUTO_TEST_CASE(the_sub_flows_that_are_still_live_are_cancelled_with_their_parent_after_a_restart) {
  part.wait_for([&](Context&, int input) { return sub_flow(child, input % 3 == 0 ? input : -1); })
      .execute(rest);
  fan_out();
  {
    const Host host{options(), flow, child};
    const Handle parent = start(host);
    parent.wait_for(part, width / 3).get(60s);
    BOOST_REQUIRE(waits(parent, 2 * width / 3));
  }
  const Host host{options(), flow, child};
  const Handle run = host.flow(flow, "run");
  got(run.cancel());
  BOOST_TEST(run.outcome().get(60s).state == FlowState::cancelled);
  BOOST_TEST(children_in(host, FlowState::completed) == std::size_t{width / 3});
  BOOST_TEST(children_in(host, FlowState::cancelled) == std::size_t{2 * width / 3});
}

BOOST_AUTO_TEST_CASE(calls_that_are_delivered_together_keep_their_order_and_are_refused_one_by_one) {
  first.execute([&](Context& context) {
    context.publish(child, "one", inbox, 0);
    context.start(child, "one", -1);
    for (int message = 0; message < width; ++message) context.publish(child, "one", other, message);
    context.start(child, "one", -1);
    context.publish(child, "one", other, width);
    return dead_end();
  });
  const Host host{options(), flow, child};
  BOOST_REQUIRE(records(start(host), "call-refused", 2));
  Ints sent(width + 1);
  std::iota(sent.begin(), sent.end(), 0);
  BOOST_TEST(soon([&] { return values_of(got(host.flow(child, "one").pending(other))) == sent; }));
}

BOOST_AUTO_TEST_CASE(every_refusal_is_reported_when_many_runs_send_to_many_shards) {
  first.execute(
      [&](Context& context) { return context.publish(child, context.run_id(), inbox, 0), dead_end(); });
  const Host host{options(), flow};
  std::vector<Handle> runs;
  for (int id = 0; id < width; ++id) runs.emplace_back(host.flow(flow, std::to_string(id))).start(0);
  for (const Handle& run : runs) BOOST_REQUIRE(records(run, "call-refused"));
}

BOOST_AUTO_TEST_CASE(cancelling_a_step_again_finds_the_executions_that_were_started_since) {
  const auto sweep = flow.step<int>("sweep");
  part.wait_for(until(inbox.one())).execute(echo);
  sweep.execute([=, part = part](Context&, int left) {
    return (left == 0 ? complete(0) : go_to(sweep, left - 1).and_go_to(part, 1)).cancelling(part);
  });
  fan_out(go_to(sweep, 3));
  const Host host{options(), flow};
  const Handle run = start(host);
  BOOST_TEST(got(run.result()) == 0);
  BOOST_TEST(entries(run, "step-cancelled").size() == std::size_t{width + 3});
}

BOOST_AUTO_TEST_CASE(a_run_that_stays_in_memory_heeds_its_timers_and_holds_up_no_drain) {
  part.wait_for([](Context&, int input) { return input == 0 ? timer(1s) : inbox.one(); }).execute(rest);
  fan_out();
  Host host{options(), flow};
  const Handle run = start(host);
  BOOST_REQUIRE(waits(run, width));
  // Well short of the end of its stay, which would wake it too.
  clock->advance(2s);
  got(run.wait_for(part));
  BOOST_TEST(host.drain(patience));
}

BOOST_AUTO_TEST_CASE(each_of_many_callers_of_one_run_gets_its_own_answer) {
  first.execute(rest);
  flow.rpc(ask, [](Context& context, int input) { return add_to_total(context, input), input; });
  const Host host{options(), flow};
  const Handle run = start(host);
  std::vector<Future<int>> answers;
  answers.reserve(width);
  for (int input = 0; input < width; ++input) answers.push_back(run.call(ask, input));
  for (int input = 0; const Future<int>& reply : answers) BOOST_REQUIRE(reply.get(60s) == input++);
  BOOST_TEST(got(run.get(total)).value_or(0) == sum_of_inputs);
}

BOOST_AUTO_TEST_SUITE_END()
