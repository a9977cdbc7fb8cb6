#include "test/testing/fixture.hpp"

using namespace weir;
using namespace weir::test;
using namespace weir::testing;

BOOST_FIXTURE_TEST_SUITE(lone_handlers, Virtual)

BOOST_AUTO_TEST_CASE(a_step_shows_its_decision_writes_and_effects_and_the_next_does_not_run) {
  std::atomic<bool> went_on = false;
  Flow<int, int> flow{"flow"};
  const auto next = flow.step<std::string>("next").execute([&](Context&) {
    went_on = true;
    return complete(0);
  });
  const auto add = flow.start_step("add").execute([=](Context& context, int amount) {
    context.set(tally, context.get(tally).value() + amount);
    context.enqueue(mail, amount);
    return go_to(next, "on");
  });
  const TriedStep tried = try_step(runtime, flow, add, 2, InitialState{}.set(tally, 40));
  BOOST_TEST(tried.goes_to(next).value() == "on");
  BOOST_TEST(!tried.goes_to(add));
  BOOST_TEST(!tried.output<int>());
  BOOST_TEST(tried.get(tally).value() == 42);
  BOOST_TEST(runtime.queue(mail.name()).stats().get().ready == 1U);
  BOOST_TEST(!went_on);
}

BOOST_AUTO_TEST_CASE(a_wait_takes_the_given_messages_or_else_its_timer) {
  const auto flow = approval_flow(month);
  const StepName<int> step{"wait"};
  BOOST_TEST(try_step(runtime, flow, step, 0, InitialState{}.publish(approvals, 7)).output<int>().value() ==
             7);
  BOOST_TEST(try_step(runtime, flow, step).output<int>().value() == -1);
  BOOST_CHECK_THROW(try_step(runtime, flow, StepName<int>{"other"}), NotFound);
  BOOST_CHECK_THROW(try_step(runtime, flow, StepName<std::string>{"wait"}), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(a_step_that_throws_has_one_attempt_and_writes_nothing) {
  std::atomic<int> calls = 0;
  Flow<> flow{"flow"};
  const auto step = flow.start_step("step").execute([&](Context& context) -> Decision {
    context.set(tally, ++calls);
    throw std::out_of_range{"too far"};
  });
  const TriedStep tried = try_step(runtime, flow, step);
  BOOST_TEST((!tried.decision && tried.failure.value().is<std::out_of_range>()));
  BOOST_TEST(!tried.get(tally));
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(a_message_shows_how_it_was_settled) {
  const auto handler = [](MessageContext& context, const std::string& wish) {
    if (wish == "throw") throw std::out_of_range{"too far"};
    if (wish == "reject") context.reject("no");
    if (wish == "release") context.release();
    if (wish == "keep") context.cancel_auto_acknowledge();
    if (wish == "sleep") context.sleep_for(1min);
  };
  const auto tried = [&](const std::string& wish) { return try_message(runtime, handler, wish); };
  BOOST_TEST(tried("sleep").acknowledged());
  BOOST_TEST((tried("throw").state == MessageState::delayed));
  BOOST_TEST(tried("throw").failure.value().is<std::out_of_range>());
  BOOST_TEST((tried("reject").state == MessageState::dead));
  BOOST_TEST((tried("release").state == MessageState::ready));
  BOOST_TEST((tried("keep").state == MessageState::in_flight));
}

BOOST_AUTO_TEST_CASE(events_show_the_keyed_state_and_which_of_them_failed) {
  const auto handler = [](EventContext& context, int cents) {
    if (cents < 0) throw Error{"negative"};
    context.set(balance, context.key(), context.get(balance, context.key()).value_or(0) + cents);
  };
  const TriedEvents tried = try_events<int>(runtime, handler, {{"a", 1}, {"b", -1}, {"a", 2}});
  BOOST_TEST(tried.get(balance, "a").value() == 3);
  BOOST_TEST(!tried.get(balance, "b"));
  BOOST_REQUIRE(tried.failed.size() == 1);
  BOOST_TEST(contains(tried.failed.front().cause.value(), "negative"));
}

BOOST_AUTO_TEST_CASE(a_task_shows_what_it_emits_without_its_neighbours) {
  Collected<std::string> printed;
  Pipeline pipeline{"pipeline", {.params = {{"UNIT", "m"}}}};
  const auto label = [](TaskContext& context, int number) {
    if (number < 0) throw std::out_of_range{"negative"};
    return std::to_string(number) + context.param("UNIT");
  };
  pipeline.source<int>("count", [](Sink<int>& out) { out.put(9); })
      .map("label", label, {.retry = {.attempts = 5}})
      .sink("print", printed.adder());

  BOOST_TEST(try_task<int>(runtime, pipeline, "count").emitted == std::vector{9});
  BOOST_TEST(try_task<std::string>(runtime, pipeline, "label", std::vector{1, 2}).emitted ==
             (std::vector<std::string>{"1m", "2m"}));
  const Failure failure =
      try_task<std::string>(runtime, pipeline, "label", std::vector{-1}).outcome.failures.at(0);
  BOOST_TEST((failure.is<std::out_of_range>() && failure.attempts == 1));
  BOOST_TEST(try_task(runtime, pipeline, "print", std::vector<std::string>{"x"}).outcome.completed());
  BOOST_TEST(printed.all() == std::vector<std::string>{"x"});

  BOOST_CHECK_THROW(try_task<int>(runtime, pipeline, "label", std::vector{1}), InvalidPipeline);
  BOOST_CHECK_THROW(try_task<std::string>(runtime, pipeline, "label"), InvalidPipeline);
  BOOST_CHECK_THROW(try_task(runtime, pipeline, "other"), NotFound);
}

BOOST_AUTO_TEST_CASE(a_batchlet_shows_its_exit_status) {
  Job job{"nightly"};
  job.step("first").batchlet("other");
  job.batchlet("load", [](StepContext& context) {
    return context.property("table") + context.job().params().at("day");
  });
  const StepExecution step = try_batchlet(runtime, job, "load", {{"table", "T"}}, {{"day", "1"}});
  BOOST_TEST((step.batch_status == BatchStatus::completed));
  BOOST_TEST(step.exit_status == "T1");
  BOOST_TEST((try_batchlet(runtime, job, "load").batch_status == BatchStatus::failed));
  BOOST_CHECK_THROW(try_batchlet(runtime, job, "other"), InvalidJob);
}

BOOST_AUTO_TEST_SUITE_END()
