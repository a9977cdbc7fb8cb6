#include "test/processors/fixture.hpp"

namespace weir::test {
namespace {

const LogSourceOptions to_the_end{.processor = "p", .drain = true};

int value_of(const Event<int>& event) { return event.value; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pipelines, OneLog)

BOOST_AUTO_TEST_CASE(a_pipeline_goes_from_log_to_log_and_each_run_takes_what_is_new) {
  const Log<int> doubles{"doubles"};
  Pipeline pipeline{"doubling"};
  pipeline.from_log("read", numbers_log, {.segments = 4, .drain = true})
      .to_log("write", doubles,
              [](const Event<int>& event) { return Event<int>{event.key, 2 * event.value}; });
  for (const int count : {3000, 0, 5}) {
    if (count > 0) append(count);
    BOOST_REQUIRE(got(runtime.run(pipeline).result()).completed());
  }
  Sums doubled;
  for (const Event<int>& event : got(runtime.log(doubles).read({}, 9000)))
    doubled[event.key] += event.value / 2;
  BOOST_CHECK(doubled == expected);
  BOOST_TEST(got(runtime.processors()) == Texts{"doubling/read"});
}

BOOST_AUTO_TEST_CASE(the_position_passes_an_event_only_when_all_that_came_from_it_and_before_it_is_handled) {
  append(4);
  Pipeline pipeline{"fanning"};
  const auto parts =
      pipeline.from_log("read", numbers_log, {.processor = "p"})
          .flat_map("split", [](const Event<int>& event) { return Ints{event.value, -event.value}; },
                    {.stateless = true});
  parts.sink("quick", [](int) {}, {.stateless = true});
  parts.sink("slow",
             [&](TaskContext& context, int value) {
               value == -2 ? gate.pass(context.stop_token()) : seen.add(value);
             },
             {.workers = 2, .stateless = true});
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(eventually([&] { return seen.size() == 7; }) && comes_to_store(1));
  gate.open();
  BOOST_TEST(comes_to_store(4));
  append(1);
  BOOST_TEST(comes_to_store(5));
  got(run.cancel());
  got(run.result());
  BOOST_TEST(eventually([&] { return segment().owner.empty(); }));
}

BOOST_AUTO_TEST_CASE(an_item_that_fails_for_good_is_not_passed_and_comes_again_in_the_next_run) {
  append(5);
  Pipeline pipeline{"failing"};
  const auto fail_at_3 = [&](const Event<int>& event) {
    if (event.value == 3 && broken) throw Error{"three"};
    seen.add(event.value);
  };
  pipeline.from_log("read", numbers_log, to_the_end).sink("use", fail_at_3, {.stateless = true});
  BOOST_TEST(!got(runtime.run(pipeline).result()).completed());
  BOOST_REQUIRE(eventually([&] { return segment().owner.empty(); }));
  BOOST_TEST((stored() == 2 && segment().failures == 0));
  broken = false;
  BOOST_TEST(got(runtime.run(pipeline).result()).completed());
  BOOST_TEST((seen.all() == numbers(1, 6) && stored() == 5));
}

BOOST_AUTO_TEST_CASE(an_event_that_cannot_be_decoded_fails_the_source) {
  append(1);
  got(runtime.append("numbers", "k", "not a number"));
  Pipeline pipeline{"decoding"};
  pipeline.from_log("read", numbers_log, to_the_end)
      .sink("use", [](const Event<int>&) {}, {.stateless = true});
  BOOST_TEST(contains(got(runtime.run(pipeline).result()).failures.at(0).message, "event 2 failed"));
  BOOST_TEST(stored() < 2U);
}

BOOST_AUTO_TEST_CASE(a_worker_may_hold_any_number_of_items_until_it_completes) {
  constexpr int count = 3 * limits::unfinished_items;
  append(count);
  Pipeline pipeline{"holding"};
  const auto count_all = [&](Source<Event<int>>& in) {
    int taken = 0;
    for ([[maybe_unused]] const Event<int>& event : in) ++taken;
    seen.add(taken);
    seen.add(static_cast<int>(stored()));
  };
  pipeline.from_log("read", numbers_log, to_the_end).consume("count", count_all, {.stateless = true});
  BOOST_TEST(got(runtime.run(pipeline).result()).completed());
  BOOST_TEST((seen.all() == Ints{count, 0} && stored() == count));
}

BOOST_AUTO_TEST_CASE(a_task_with_state_needs_a_hook_which_keeps_it_exact_across_attempts) {
  append(3000);
  int sum = 0;
  const auto add = [&](int value) {
    if (value == 3001 && broken.exchange(false)) throw Error{"once"};
    sum += value;
  };
  const auto declare = [&](const TaskOptions& adding) {
    Pipeline pipeline{"adding"};
    pipeline.from_log("read", numbers_log, to_the_end)
        .map("value", value_of, {.stateless = true})
        .sink("add", add, adding);
    return pipeline;
  };
  BOOST_TEST(contains(thrown<InvalidPipeline>([&] { declare({}).graph(); }), R"("add")"));

  append(1000);
  const Pipeline pipeline =
      declare({.hook = checkpoint_hook([&] { return sum; },
                                       [&](std::optional<int> saved) { sum = saved.value_or(0); })});
  BOOST_TEST(!got(runtime.run(pipeline, "run").result()).completed());
  BOOST_TEST(got(runtime.run(pipeline, "run").result()).completed());
  BOOST_TEST((sum == 4000 * 4001 / 2 && stored() == 4000));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
