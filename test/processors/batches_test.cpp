#include "test/processors/fixture.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(batches, OneLog)

BOOST_AUTO_TEST_CASE(the_hash_is_crc_32_and_segments_own_each_key_once) {
  BOOST_TEST(key_hash("123456789") == 0xCBF43926U);
  collect({.segments = 3});
  BOOST_TEST(segments() == "0/3 1/1 2/3");
  const std::vector<SegmentStatus> all = status().segments;
  for (const int number : numbers(0, 100)) {
    const auto owns = [&](const SegmentStatus& one) { return one.segment.owns(std::to_string(number)); };
    BOOST_REQUIRE_EQUAL(std::ranges::count_if(all, owns), 1);
  }
}

BOOST_AUTO_TEST_CASE(of_instances_that_race_to_create_the_segments_one_wins) {
  Runtime other{options()};
  std::jthread racer{[&] { other.process("p", numbers_log, [](int) {}, {.segments = 2}); }};
  collect({.segments = 5});
  racer.join();
  const std::string made = segments();
  BOOST_TEST((made == "0/1 1/1" || made == "0/7 1/3 2/3 3/3 4/7"));
  BOOST_TEST(contains(thrown<Conflict>([&] { collect(); }), "hosted already"));
  join([](int) {}, {.segments = 9, .start = LogStart::end()});
  BOOST_TEST(segments() == made);
}

BOOST_AUTO_TEST_CASE(a_new_processor_begins_where_it_is_told_to) {
  append(3);
  clock->advance(1h);
  append(2);
  const auto seen_from = [&](const std::string& name, LogStart start) {
    Collected<int> values;
    const Processor processor = runtime.process(name, numbers_log, values.adder(), {.start = start});
    got(processor.caught_up());
    got(processor.stop());
    return values.sorted();
  };
  BOOST_TEST(seen_from("beginning", {}) == numbers(1, 6));
  BOOST_TEST(seen_from("end", LogStart::end()).empty());
  BOOST_TEST(seen_from("token", LogStart::after({4})) == Ints{5});
  BOOST_TEST(seen_from("time", LogStart::at(clock->wall())) == (Ints{4, 5}));
}

BOOST_AUTO_TEST_CASE(options_and_names_that_are_not_valid_are_refused) {
  BOOST_CHECK_THROW(collect({.segments = 0}), InvalidArgument);
  BOOST_CHECK_THROW(collect({.segments = limits::segments.most + 1}), LimitExceeded);
  BOOST_CHECK_THROW(collect({.batch_size = 0}), InvalidArgument);
  BOOST_CHECK_THROW(collect({.batch_size = limits::events_per_batch.most + 1}), LimitExceeded);
  BOOST_CHECK_THROW(collect({.progress = progress::deferred(), .on_error = OnError::dead_letter}),
                    InvalidArgument);
  BOOST_CHECK_THROW(collect({.start = LogStart::after({1})}), InvalidArgument);
  BOOST_TEST(got(runtime.processors()).empty());
  BOOST_TEST(contains(refusal<NotFound>(by_name().status()), R"(no processor named "p")"));

  collect(
      {.segments = limits::segments.most, .batch_size = limits::events_per_batch.most, .max_segments = 0});
  BOOST_TEST(status().segments.size() == limits::segments.most);
  BOOST_TEST(
      contains(thrown<Conflict>([&] { runtime.process("p", Log<int>{"other"}, [](int) {}); }), "numbers"));
}

BOOST_AUTO_TEST_CASE(events_of_one_key_are_handled_in_order_and_state_is_exact) {
  append(20'000, 100);
  const AttributeMap<int> last{"last"};
  const auto in_order = [&](EventContext& context, int value) {
    if (context.get(last, context.key()).value_or(0) >= value) seen.add(value);
    context.set(last, context.key(), value);
    add_up(context, value);
  };
  got(process(in_order, {}).caught_up());
  BOOST_TEST(seen.all().empty());
  BOOST_TEST(sums_are_exact());
  BOOST_TEST(got(by_name().get(sums, "k7")).value() == expected["k7"]);
  BOOST_TEST(!got(by_name().get(sums, "unknown")));
  BOOST_TEST(got(by_name().entries(sums, "k10", 2)).begin()->first == "k11");
}

BOOST_AUTO_TEST_CASE(the_sequencing_policy_gives_the_key) {
  got(runtime.append(numbers_log, "own", 15, {{"tenant", "t"}}));
  got(runtime.append(numbers_log, "", 26));
  const auto keys_under = [&](const Sequencing& sequencing) {
    Collected<std::string> keys;
    const auto note = [&](EventContext& context, int) {
      keys.add(context.key() + '<' + context.event().key);
    };
    const Processor processor =
        runtime.process(sequencing.name, numbers_log, note, {.sequencing = sequencing});
    got(processor.caught_up());
    got(processor.stop());
    return keys.sorted();
  };
  BOOST_TEST(keys_under(Sequencing::by_key()) == (Texts{"#2<", "own<own"}));
  BOOST_TEST(keys_under(Sequencing::serial()) == (Texts{"all<", "all<own"}));
  BOOST_TEST(keys_under(Sequencing::none()) == (Texts{"#1<own", "#2<"}));
  BOOST_TEST(keys_under(Sequencing::by_metadata("tenant")) == (Texts{"#2<", "t<own"}));
  BOOST_TEST(keys_under(Sequencing::by<int>("tens", [](int value) { return std::to_string(value / 10); })) ==
             (Texts{"1<own", "2<"}));
}

BOOST_AUTO_TEST_CASE(another_sequencing_is_refused_until_a_reset) {
  got(collect().stop());
  BOOST_TEST(
      contains(thrown<Conflict>([&] { collect({.sequencing = Sequencing::serial()}); }), "must be reset"));
  got(by_name().reset());
  append(3);
  got(collect({.sequencing = Sequencing::serial()}).caught_up());
  BOOST_TEST(seen.all() == numbers(1, 4));
}

BOOST_AUTO_TEST_CASE(a_batch_has_at_most_its_size_and_does_not_wait_to_fill) {
  append(7);
  const auto note_end = [&](EventContext& context, int value) {
    seen.add(context.token() == Token{std::uint64_t(value)} ? static_cast<int>(context.batch_end().position)
                                                            : -1);
  };
  got(process(note_end, {.segments = 1, .batch_size = 3}).caught_up());
  BOOST_TEST(seen.all() == (Ints{3, 3, 3, 6, 6, 6, 7}));
}

BOOST_AUTO_TEST_CASE(segments_run_in_parallel_until_a_full_buffer_pauses_the_read) {
  constexpr int events = 4 * limits::log_page_events;
  append(odd_key);
  append(events);
  const auto stall_odd = [&](EventContext& context, int value) {
    if (context.segment().id == 1) return gate.pass(context.stop_token());
    if (value % 1000 < 10) seen.add(value);
  };
  const Processor processor = process(stall_odd, {.segments = 2});
  BOOST_REQUIRE(gate.reached());
  BOOST_REQUIRE(eventually([&] { return seen.size() > 0; }));
  BOOST_TEST(!processor.caught_up().wait_for(200ms));
  BOOST_TEST(processor.held().at(0).position.position < events / 2U);
  gate.open();
  got(processor.caught_up());
}

BOOST_AUTO_TEST_CASE(gaining_a_segment_that_is_further_back_repeats_nothing_for_the_rest) {
  append(3000);
  const Processor processor = collect({.segments = 2, .max_segments = 1});
  BOOST_REQUIRE(eventually([&] { return !processor.held().empty() && processor.held()[0].caught_up; }));
  append(1000);
  processor.set_max_segments(2);
  got(processor.caught_up());
  BOOST_TEST(seen.sorted() == numbers(1, 4001));
}

BOOST_AUTO_TEST_CASE(writes_and_effects_commit_with_the_token_or_not_at_all) {
  const Log<int> copies{"copies"};
  const Queue<int> mail{"mail"};
  Flow<int, int> flow{"echo"};
  flow.start_step("echo").execute([&](Context&, int value) { return complete(value); });
  runtime.host(flow);
  append("k", 3);
  const auto write_all = [&](EventContext& context, int value) {
    add_up(context, value);
    context.append(copies, context.key(), value);
    context.enqueue(mail, value);
    context.start(flow, std::to_string(value), value);
    if (value == 3 && broken) throw Error{"broken"};
  };
  const Processor processor = process(write_all);
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(stored() == 0U);
  BOOST_TEST(got(processor.entries(sums)).empty());
  BOOST_TEST(got(runtime.log(copies).status()).end == Token{});

  broken = false;
  wait_out(1s);
  got(processor.caught_up());
  BOOST_TEST(sums_are_exact());
  BOOST_TEST(got(runtime.log(copies).status()).end == Token{3});
  BOOST_TEST(got(runtime.queue("mail").stats()).ready == 3U);
  BOOST_TEST(got(runtime.flow(flow, "2").result()) == 2);
  BOOST_TEST(status().refusals == 0U);
}

BOOST_AUTO_TEST_CASE(an_effect_that_is_refused_shows_in_the_status) {
  const Flow<int, int> flow{"once"};
  append(2);
  got(process([&](EventContext& context, int value) { context.start(flow, "same", value); }).caught_up());
  BOOST_TEST(status().refusals == 1U);
  BOOST_TEST(contains(status().last_refusal, "started before"));
}

BOOST_AUTO_TEST_CASE(batches_that_were_whole_commit_though_a_later_one_fails) {
  append("k", 10);
  const auto fail_at_8 = [](EventContext& context, int value) {
    add_up(context, value);
    if (value == 8) throw Error{"eight"};
  };
  process(fail_at_8, {.segments = 1, .batch_size = 2});
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(stored() == 6U);
  BOOST_TEST(got(by_name().get(sums, "k")).value() == 21);
}

BOOST_AUTO_TEST_CASE(state_is_exact_when_it_outgrows_memory_and_one_commit) {
  const AttributeMap<std::string> padding{"padding"};
  append(600, 300);
  const auto pad = [&](EventContext& context, int value) {
    add_up(context, value);
    context.get(padding, context.key()) ? context.erase(padding, context.key())
                                        : context.set(padding, context.key(), std::string(300'000, 'x'));
  };
  got(process(pad).caught_up());
  BOOST_TEST(sums_are_exact());
  BOOST_TEST(got(by_name().entries(padding)).empty());
}

BOOST_AUTO_TEST_CASE(a_context_reaches_only_its_own_key_and_only_during_its_call) {
  append(1);
  Collected<EventContext> kept;
  Collected<std::string> errors;
  const auto stray = [&](EventContext& context, int) {
    errors.add(thrown<InvalidArgument>([&] { context.set(sums, "other", 1); }));
    errors.add(thrown<WrongState>([&] { context.defer(); }));
    kept.add(context);
  };
  got(process(stray).caught_up());
  BOOST_TEST(contains(errors.all().at(0), R"(cannot reach the entry "other")"));
  BOOST_TEST(contains(errors.all().at(1), "no checkpoint handle"));
  const EventContext context = kept.all().at(0);
  BOOST_TEST(context.key() == "k1");
  BOOST_TEST(context.idempotency_key().ends_with("/1"));
  BOOST_CHECK_THROW(context.get(sums, "k1"), WrongState);
}

BOOST_AUTO_TEST_CASE(a_handler_may_be_a_coroutine) {
  append(5);
  const auto later_on = [](const Runtime* client, EventContext context, int value) -> Future<void> {
    co_await client->processors();
    add_up(context, value);
  };
  got(process([&](EventContext& context, int value) {
        return later_on(&runtime, context, value);
      }).caught_up());
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(status_gives_owner_position_and_lag) {
  append(3);
  const Processor processor = process([&](EventContext& context, int value) {
    if (value > 3) gate.pass(context.stop_token());
  });
  got(processor.caught_up());
  BOOST_REQUIRE(eventually([&] { return processor.held().at(0).caught_up; }));
  BOOST_TEST(processor.held().at(0).position == Token{3});
  BOOST_TEST(status().instances == Texts{segment().owner});
  BOOST_TEST((segment().lag == 0 && segment().lag_age == 0s));

  append(2);
  BOOST_REQUIRE(gate.reached());
  clock->advance(4s);
  BOOST_TEST(!processor.held().at(0).caught_up);
  BOOST_TEST((segment().lag == 2 && segment().lag_age == 4s));
  gate.open();
  got(processor.stop());
  BOOST_TEST((processor.held().empty() && segment().owner.empty() && status().instances.empty()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
