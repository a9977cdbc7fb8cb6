#include "test/processors/fixture.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(reshaping, OneLog)

BOOST_AUTO_TEST_CASE(a_segment_has_halves_and_a_whole_up_to_the_widest_mask) {
  BOOST_CHECK((Segment{1, 3}.split() == std::pair{Segment{1, 7}, Segment{5, 7}}));
  BOOST_CHECK((Segment{5, 7}.merged() == Segment{1, 3} && Segment{1, 7}.merged() == Segment{1, 3}));
  BOOST_CHECK((Segment{0, 0x3FFFFFFF}.split().second == Segment{0x40000000, 0x7FFFFFFF}));
  BOOST_CHECK_THROW((Segment{0, 0x7FFFFFFF}.split()), WrongState);
  BOOST_CHECK_THROW(Segment{}.merged(), WrongState);
}

BOOST_AUTO_TEST_CASE(a_stopped_processor_is_split_and_merged_by_the_caller) {
  append(10);
  const Processor processor = collect();
  got(processor.caught_up());
  got(processor.stop());
  BOOST_TEST(contains(refusal<WrongState>(by_name().merge(0)), "nothing to be merged with"));
  BOOST_TEST((got(by_name().split(0)) && got(by_name().split(1))));
  BOOST_TEST(segments() == "0/1 1/3 3/3");
  BOOST_TEST((stored(2) == 10 && segment(2).owner.empty()));
  BOOST_TEST(contains(refusal<WrongState>(by_name().merge(0)), "split further"));
  BOOST_TEST(contains(refusal<NotFound>(by_name().split(2)), "no segment 2"));
  BOOST_TEST(got(by_name().merge(3)));
  BOOST_TEST(segments() == "0/1 1/1");
  BOOST_CHECK_THROW(got(by_name().scale(0)), InvalidArgument);
  BOOST_CHECK_THROW(got(by_name().scale(limits::segments.most + 1)), LimitExceeded);
}

BOOST_AUTO_TEST_CASE(a_split_waits_for_the_batch_that_is_running) {
  append(4);
  const auto stall = [&](int value) {
    gate.hold({});
    seen.add(value);
  };
  const Processor processor = process(stall, {.segments = 1, .progress = progress::at_intervals(1h)});
  BOOST_REQUIRE(gate.reached());
  const Future<bool> split = by_name().split(0);
  BOOST_REQUIRE(eventually([&] { return status().pending_changes == 1; }));
  BOOST_TEST(segments() == "0/0");
  gate.open();
  BOOST_TEST(got(split));
  BOOST_REQUIRE(eventually([&] { return seen.size() >= 4; }));
  got(processor.pause());
  BOOST_TEST(seen.sorted() == numbers(1, 5));
}

BOOST_AUTO_TEST_CASE(scaling_across_instances_skips_and_repeats_nothing) {
  const auto note = [&](EventContext& context, int value) {
    add_up(context, value);
    seen.add(value);
  };
  const Processor first = process(note, {.segments = 2, .batch_size = 16});
  const Processor second = join(note, {.batch_size = 16});
  for (const std::size_t count : {7, 3, 12, 1, 2}) {
    append(1000, 50);
    BOOST_REQUIRE(got(by_name().scale(count)));
    BOOST_TEST(status().segments.size() == count);
  }
  got(second.stop());
  got(first.caught_up());
  BOOST_TEST(seen.sorted() == numbers(1, 5001));
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(a_merge_first_runs_the_lagging_half_up_to_the_other_and_no_further) {
  append(100);
  const auto stall = [&](int value) {
    if (!broken) gate.hold({});
    seen.add(value);
  };
  const Processor processor = process(stall, {.segments = 2, .max_segments = 1});
  BOOST_REQUIRE(eventually([&] { return !processor.held().empty() && processor.held()[0].caught_up; }));
  got(processor.stop());
  append(100);
  BOOST_TEST(!got(by_name().merge(1)));
  BOOST_TEST(status().pending_changes == 1U);

  broken = false;
  processor.resume();
  BOOST_REQUIRE(gate.reached());
  BOOST_TEST(processor.held().at(0).merging);
  gate.open();
  got(processor.caught_up());
  BOOST_TEST(segments() == "0/0");
  BOOST_TEST(seen.sorted() == numbers(1, 201));
}

BOOST_AUTO_TEST_CASE(a_merge_with_a_half_that_is_stuck_is_refused_and_frees_the_other) {
  append(odd_key);
  append(even_key);
  const auto fail_first = [](int value) {
    if (value == 1) throw Error{"stuck"};
  };
  process(fail_first, {.segments = 2});
  BOOST_REQUIRE(comes_to_fail(1, 1) && comes_to_store(2));
  BOOST_TEST(contains(refusal<WrongState>(by_name().merge(0)), "segment 1 is stuck"));
  append(even_key);
  BOOST_TEST(comes_to_store(3));
  BOOST_TEST(stored(1) == 0U);
}

BOOST_AUTO_TEST_CASE(a_reset_needs_a_stopped_processor_that_permits_it_and_a_hook_that_succeeds) {
  append(3);
  const auto hook = [&](const auto&) { throw Error{"the hook fails"}; };
  const Processor processor = collect({.segments = 1, .on_reset = hook});
  got(processor.caught_up());
  BOOST_TEST(contains(refusal<WrongState>(processor.reset()), "must be stopped"));
  got(processor.stop());
  BOOST_TEST(refusal<Error>(processor.reset()) == "the hook fails");
  got(collect({.resettable = false}).stop());
  BOOST_TEST(contains(refusal<WrongState>(by_name().reset()), "does not permit"));
  BOOST_TEST((stored() == 3 && segment().owner.empty()));
}

BOOST_AUTO_TEST_CASE(the_reset_hook_is_called_once_before_any_event_wherever_the_reset_came_from) {
  append(1);
  Collected<std::string> calls;
  const auto hook = [&](const std::optional<std::string>& context) { calls.add(context.value_or("none")); };
  const Processor processor = process([&](int) { calls.add("event"); }, {.on_reset = hook});
  const auto run_once = [&] {
    processor.resume();
    got(processor.caught_up());
    got(processor.stop());
  };
  run_once();
  got(processor.reset());
  run_once();
  got(by_name().reset({.context = "by name"}));
  run_once();
  run_once();
  BOOST_TEST(calls.all() == (Texts{"event", "none", "event", "by name", "event"}));
}

BOOST_AUTO_TEST_CASE(only_a_reset_to_the_beginning_clears_state_and_others_must_be_told_to_keep_it) {
  append("k", 4);
  const Processor processor = process(add_up);
  const auto sum_after = [&](const ResetOptions& reset) {
    got(processor.stop());
    got(processor.reset(reset));
    processor.resume();
    got(processor.caught_up());
    return got(processor.get(sums, "k")).value_or(0);
  };
  got(processor.caught_up());
  BOOST_TEST(sum_after({}) == 10);
  BOOST_CHECK_THROW(sum_after({.to = LogStart::after({2})}), WrongState);
  BOOST_TEST(sum_after({.to = LogStart::after({2}), .keep_state = true}) == 17);
  got(processor.stop());
  append("k", 2);
  BOOST_TEST(sum_after({.to = LogStart::end()}) == 17);
  BOOST_TEST(!segment().replay_until);
  got(processor.stop());
  got(processor.reset());
  BOOST_TEST(got(processor.entries(sums)).empty());
}

BOOST_AUTO_TEST_CASE(state_that_a_reset_cannot_rebuild_is_cleared_only_when_that_is_asked_for) {
  append("k", 4);
  const Processor processor = process(add_up);
  got(processor.caught_up());
  got(processor.stop());
  got(runtime.log(numbers_log).trim({.through = Token{1}}));
  BOOST_TEST(contains(refusal<WrongState>(processor.reset()), "the log has been trimmed"));
  BOOST_TEST(sums_are_exact());
  got(processor.reset({.clear_state = true}));
  BOOST_TEST(got(processor.entries(sums)).empty());
}

BOOST_AUTO_TEST_CASE(a_reset_hook_that_fails_is_called_again_after_a_wait) {
  append(1);
  std::atomic<int> calls = 0;
  const auto hook = [&](const auto&) {
    if (++calls == 1) throw Error{"not now"};
  };
  const Processor processor = collect({.segments = 1, .error_delay = 7s, .on_reset = hook});
  got(processor.stop());
  got(by_name().reset());
  processor.resume();
  BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(7s); }));
  BOOST_TEST((!processor.caught_up().wait_for(50ms) && calls == 1));
  clock->advance(7s);
  got(processor.caught_up());
  got(processor.stop());
}

BOOST_AUTO_TEST_CASE(each_event_is_a_replay_if_its_key_had_been_passed_whatever_became_of_the_segments) {
  append(even_key);
  append(odd_key);
  append(even_key);
  Collected<std::string> flags;
  const auto stick_odd = [&](EventContext& context, int value) {
    if (broken && value == 2) throw Error{"stuck"};
    if (!broken) flags.add(context.is_replay() ? context.reset_context().value() : "live");
  };
  const Processor processor = process(stick_odd, {.segments = 2});
  BOOST_REQUIRE(comes_to_store(3) && comes_to_fail(1, 1));
  got(processor.stop());
  got(processor.reset({.context = "first"}));
  got(processor.reset({.context = "again"}));
  BOOST_TEST(segment().replay_until.value() == Token{3});
  BOOST_REQUIRE(got(by_name().merge(0)));
  append(even_key);
  broken = false;
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(flags.all() == (Texts{"again", "live", "again", "live"}));
}

BOOST_AUTO_TEST_CASE(a_handler_may_miss_replays_and_a_listener_hears_them_begin_and_end) {
  append(3);
  const auto listen = [&](SegmentNotice notice, Segment) {
    if (notice == SegmentNotice::replay_began) seen.add(-1);
    if (notice == SegmentNotice::replay_ended) seen.add(-2);
  };
  const Processor processor = collect({.segments = 1, .replays = false, .listener = listen});
  got(processor.caught_up());
  got(processor.stop());
  got(processor.reset());
  append(1);
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{1, 2, 3, -1, -2, 4}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
