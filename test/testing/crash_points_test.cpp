#include <set>

#include "test/testing/fixture.hpp"

using namespace weir;
using namespace weir::test;
using testing::CrashPoint;
using testing::World;

namespace {

/// Charges, waits a month, and mails its input.
Flow<int, int> charging_flow(Collected<std::string>& charges) {
  Flow<int, int> flow{"charging"};
  const auto notify = flow.step<int>("notify");
  flow.start_step("charge").execute([=, &charges](Context& context, int cents) {
    charges.add(context.idempotency_key());
    context.set(tally, context.get(tally).value_or(0) + cents);
    return go_to(notify, cents);
  });
  notify.wait_for([](Context&) { return timer(month); }).execute([](Context& context, int cents) {
    context.enqueue(mail, cents);
    return complete(context.get(tally).value());
  });
  return flow;
}

int charge_to_the_end(testing::Runtime& runtime, const Flow<int, int>& flow) {
  runtime.host(flow);
  runtime.flow(flow, "run").start(5).get();
  return runtime.wait(runtime.flow(flow, "run").result());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(crash_points)

BOOST_AUTO_TEST_CASE(a_restart_goes_on_at_once_and_a_timer_keeps_its_due_time) {
  const auto flow = approval_flow(month);
  Virtual first;
  first.runtime.host(flow);
  first.runtime.flow(flow, "run").start(0).get();
  const Future<int> pending = first.runtime.flow(flow, "run").result();
  first.runtime.advance(24h);
  BOOST_CHECK_THROW(testing::Runtime{first.runtime.world()}, WrongState);
  first.runtime.crash();
  BOOST_CHECK_THROW(pending.get(), ShutDown);
  BOOST_CHECK_THROW(first.runtime.advance(1s), ShutDown);

  testing::Runtime second{first.runtime.world()};
  second.host(flow);
  BOOST_TEST(second.wait(second.flow(flow, "run").result()) == -1);
  BOOST_TEST(first.elapsed() == month_seconds);
}

BOOST_AUTO_TEST_CASE(the_store_has_the_fatal_commit_only_after_it_and_the_caller_never_hears) {
  for (const bool stored : {false, true}) {
    const World world;
    {
      testing::Runtime runtime{world};
      runtime.enqueue(mail, 1).get();
      runtime.settle();
      BOOST_CHECK_THROW(world.crash_at({world.commits()}), InvalidArgument);
      world.crash_at({world.commits() + 1, stored});
      BOOST_CHECK_THROW(runtime.enqueue(mail, 2).get(), ShutDown);
      BOOST_TEST(runtime.crashed());
    }
    BOOST_TEST(testing::Runtime{world}.queue(mail.name()).stats().get().ready == (stored ? 2U : 1U));
  }
}

BOOST_AUTO_TEST_CASE(a_flow_writes_and_posts_once_whichever_commit_it_crashes_at) {
  std::size_t most_charges = 0;
  const int crashes = testing::crash_at_each_commit([&](const World& world, CrashPoint point) {
    BOOST_TEST_INFO_SCOPE(to_string(point));
    Collected<std::string> charges;
    const auto flow = charging_flow(charges);
    world.run([&](testing::Runtime& runtime) {
      BOOST_TEST(charge_to_the_end(runtime, flow) == 5);
      const QueueStats posted = runtime.wait(runtime.queue(mail.name()).stats());
      BOOST_TEST(posted.ready == 1U);
    });
    const std::vector<std::string> keys = charges.all();
    BOOST_TEST(std::set(keys.begin(), keys.end()).size() == 1U);
    most_charges = std::max(most_charges, keys.size());
  });
  BOOST_TEST(crashes >= 8);
  BOOST_TEST(most_charges == 2U);
}

BOOST_AUTO_TEST_CASE(what_a_scenario_throws_names_the_point) {
  const auto scenario = [](const World& world, CrashPoint /*point*/) {
    Collected<std::string> charges;
    world.run([&](testing::Runtime& runtime) { charge_to_the_end(runtime, charging_flow(charges)); });
    if (charges.size() > 1) throw std::logic_error{"charged twice"};
  };
  const std::string message = thrown<Error>([&] { testing::crash_at_each_commit(scenario); });
  BOOST_TEST(message.starts_with("with a crash before commit "), message);
  BOOST_TEST(message.ends_with(": charged twice"), message);
}

BOOST_AUTO_TEST_CASE(a_scenario_that_does_not_use_its_world_is_an_error) {
  const auto scenario = [](const World&, CrashPoint) { testing::Runtime{}.enqueue(mail, 1).get(); };
  BOOST_CHECK_THROW(testing::crash_at_each_commit(scenario), WrongState);
}

BOOST_AUTO_TEST_CASE(a_hosted_pipeline_and_a_job_end_whichever_commit_they_crash_at) {
  Job job{"job"};
  job.step("only").batchlet("work");
  job.batchlet("work", [](StepContext&) { return "DONE"; });
  Pipeline pipeline{"pipeline"};
  pipeline.nest("second", job).needs(pipeline.task("first", [](TaskContext& context) {
    context.sleep_for(1h);
  }));
  const int crashes = testing::crash_at_each_commit([&](const World& world, CrashPoint point) {
    BOOST_TEST_INFO_SCOPE(to_string(point));
    const Time began = world.now();
    world.run([&](testing::Runtime& runtime) {
      runtime.host(pipeline);
      runtime.start("pipeline", "run").get();
      const Outcome outcome = runtime.wait(runtime.result("run"));
      BOOST_TEST(outcome.completed());
    });
    BOOST_TEST((world.now() - began < 3h));
  });
  BOOST_TEST(crashes >= 8);
}

BOOST_AUTO_TEST_CASE(no_message_or_event_is_lost_whichever_commit_they_crash_at) {
  const int crashes = testing::crash_at_each_commit([&](const World& world, CrashPoint point) {
    BOOST_TEST_INFO_SCOPE(to_string(point));
    std::atomic<int> deliveries = 0;
    world.run([&](testing::Runtime& runtime) {
      if (runtime.log(payments).read().get().empty()) runtime.append(payments, "key", 3).get();
      const auto add = [](EventContext& context, int cents) {
        context.set(balance, "key", context.get(balance, "key").value_or(0) + cents);
        context.enqueue(mail, cents);
      };
      const Processor sums = runtime.process("sums", payments, add, {.segments = 1});
      runtime.consume(mail, [&](int) { ++deliveries; });
      runtime.wait(sums.caught_up());
      runtime.wait(runtime.queue(mail.name()).drained());
      const std::optional<int> sum = runtime.wait(sums.get(balance, "key"));
      BOOST_TEST(sum.value_or(0) == 3);
    });
    BOOST_TEST((deliveries == 1 || deliveries == 2));
  });
  BOOST_TEST(crashes >= 8);
}

BOOST_AUTO_TEST_SUITE_END()
