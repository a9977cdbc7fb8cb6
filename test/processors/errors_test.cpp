#include "persistence/store.hpp"
#include "test/processors/fixture.hpp"

namespace weir::test {
namespace {

struct Failing {
  /// The values at which the handler throws, after it has added them up.
  std::atomic<int> first_bad = 0;
  std::atomic<int> last_bad = 0;
};

struct WithLetters : Failing, OneLog {
  auto failing() {
    return [this](EventContext& context, int value) {
      add_up(context, value);
      if (value >= first_bad && value <= last_bad) throw Error{"bad " + std::to_string(value)};
      seen.add(value);
    };
  }

  Processor fail_between(int first, int last,
                         const ProcessorOptions& given = {.segments = 1, .on_error = OnError::dead_letter}) {
    first_bad = first;
    last_bad = last;
    return process(failing(), given);
  }

  Ints letters_of(const std::string& key) const {
    Ints values;
    for (const EventLetter& letter : got(by_name().letters(key)))
      values.push_back(Codec<int>::decode(letter.event.value));
    return values;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(errors, WithLetters)

BOOST_AUTO_TEST_CASE(a_failing_segment_alone_waits_twice_as_long_each_time_in_every_process) {
  append(odd_key);
  append(even_key);
  const Processor processor = fail_between(1, 1, {.segments = 2});
  join(failing());
  for (std::uint32_t failures = 0; const int seconds : {1, 2, 4, 8, 16, 32, 60, 60}) {
    BOOST_REQUIRE(comes_to_fail(++failures, 1));
    BOOST_TEST(segment(1).error == "event 1 failed: bad 1");
    const std::chrono::seconds wait{seconds};
    BOOST_REQUIRE(segment(1).retry_at == clock->wall() + wait);
    if (failures == 8) last_bad = 0;
    wait_out(wait);
  }
  BOOST_REQUIRE(comes_to_store(2, 1) && comes_to_store(2, 0));
  BOOST_TEST((segment(1).failures == 0 && segment(1).error.empty() && !segment(1).retry_at));
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(an_event_that_cannot_be_decoded_holds_up_its_segment) {
  got(runtime.append("numbers", "k", "not a number"));
  collect();
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST((segment().error.starts_with("event 1 failed") && stored() == 0));
}

BOOST_AUTO_TEST_CASE(an_event_whose_key_cannot_be_found_is_parked_under_its_own) {
  got(runtime.append("numbers", "own", "not a number"));
  const Sequencing sequencing = Sequencing::by<int>("value", [](int value) { return std::to_string(value); });
  const Processor processor = collect({.sequencing = sequencing, .on_error = OnError::dead_letter});
  got(processor.caught_up());
  BOOST_TEST(got(processor.parked_keys()) == Texts{"own"});
  BOOST_TEST(!got(processor.retry_letters("own")));
}

BOOST_AUTO_TEST_CASE(a_damaged_entry_or_record_halts_what_needs_it_until_a_reset) {
  const RedisServer redis;
  Runtime host{{.store = redis.url(), .log = options().log}};
  got(host.append(numbers_log, "k", 1));
  redis.command({"XADD", "weir:{log:numbers}l:events", "2-1", "", "damage"});
  redis.command({"HSET", "weir:{log:numbers}r:", "end", "2"});
  got(host.append(numbers_log, "k", 3));
  const Processor processor = host.process("p", numbers_log, seen.adder(), {.segments = 1});
  const auto error = [&] { return got(processor.status()).segments.at(0).error; };
  BOOST_REQUIRE(eventually([&] { return contains(error(), "entry at position 2 is damaged"); }));
  got(processor.stop());
  redis.command({"HSET", "weir:{log:numbers}r:", "1:ps0", "damage"});
  BOOST_TEST(contains(error(), "record is missing or damaged"));
  got(processor.reset({.to = LogStart::after({2})}));
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{1, 3}));
}

BOOST_AUTO_TEST_CASE(a_segment_whose_holders_keep_dying_says_so_and_waits) {
  append(1);
  got(collect({.segments = 1, .max_segments = 0}).stop());
  const auto store = store::open_store(options().store, {.clock = clock});
  const auto stall = [&](EventContext& context, int) { gate.pass(context.stop_token()); };
  const auto take_over = [&] {
    got(store->acquire("log:numbers", "1:ps0", "dead", 1s, {}));
    clock->advance(1s);
    return process(stall);
  };
  const Processor first = take_over();
  BOOST_REQUIRE(gate.reached());
  got(first.stop());
  take_over();
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(contains(segment().error, "2 processes in a row have died"));
}

BOOST_AUTO_TEST_CASE(a_reset_keeps_the_letters_of_a_handler_that_misses_replays) {
  append("k");
  const Processor processor = fail_between(1, 1, {.on_error = OnError::dead_letter, .replays = false});
  got(processor.caught_up());
  got(processor.stop());
  got(processor.reset());
  BOOST_TEST(letters_of("k") == Ints{1});
}

BOOST_AUTO_TEST_CASE(skipping_logs_the_event_and_drops_its_writes) {
  append("k", 3);
  got(fail_between(2, 2, {.on_error = OnError::skip}).caught_up());
  BOOST_TEST(got(by_name().get(sums, "k")).value() == 4);
  BOOST_TEST(contains(log.all().at(0), "event 2 failed: bad 2; it is skipped"));
}

BOOST_AUTO_TEST_CASE(an_event_that_is_skipped_after_it_was_deferred_holds_nothing_back) {
  append(2);
  const auto defer_and_fail = [](EventContext& context, int) {
    const Deferral work = context.defer();
    throw Error{"bad"};
  };
  got(process(defer_and_fail, {.progress = progress::deferred(), .on_error = OnError::skip}).caught_up());
}

BOOST_AUTO_TEST_CASE(a_failed_event_is_parked_with_the_later_ones_of_its_key_while_others_go_on) {
  append("a", 2);
  append("b");
  const Processor processor = fail_between(2, 2);
  got(processor.caught_up());
  got(processor.stop());
  append("a");
  append("b");
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{1, 3, 5}));
  BOOST_TEST(got(processor.get(sums, "a")).value() == 1);
  BOOST_TEST((letters_of("a") == Ints{2, 4} && segment().parked == 2));
  const std::vector<EventLetter> letters = got(processor.letters("a"));
  BOOST_TEST((letters[0].cause == "bad 2" && !letters[1].cause && letters[1].event.token == Token{4}));
  BOOST_CHECK(letters[0].parked == clock->wall() && letters[0].last_tried == clock->wall());
}

BOOST_AUTO_TEST_CASE(a_policy_may_drop_a_letter_or_add_diagnostics_and_a_long_cause_is_cut) {
  append(2);
  const auto policy = [](EventLetter& letter, const Failure& failure) {
    letter.diagnostics["size"] = std::to_string(failure.message.size());
    return letter.key == "k1" ? LetterVerdict::drop : LetterVerdict::park;
  };
  got(process([](int) { throw Error{std::string(2000, 'x')}; },
              {.on_error = OnError::dead_letter, .letter_policy = policy})
          .caught_up());
  BOOST_TEST(got(by_name().parked_keys()) == Texts{"k2"});
  const EventLetter letter = got(by_name().letters("k2")).at(0);
  BOOST_TEST((letter.cause->size() == limits::letter_cause_size && letter.diagnostics.at("size") == "2000"));
}

BOOST_AUTO_TEST_CASE(one_letter_too_many_for_a_key_stalls_the_segment_until_a_retry) {
  append("k", limits::letters_per_key.most);
  got(fail_between(1, 1).caught_up());
  append("k");
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST((contains(segment().error, "letters per key") && stored() == limits::letters_per_key.most));
  last_bad = 0;
  BOOST_TEST(got(by_name().retry_letters("k")));
  got(by_name().caught_up());
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(one_key_too_many_among_all_segments_stalls_its_own) {
  constexpr int most = limits::parked_keys.most;
  append(most, most);
  const Processor processor = fail_between(1, 9999, {.segments = 2, .on_error = OnError::dead_letter});
  got(processor.caught_up());
  const std::string extra = "one more";
  const std::size_t index = key_hash(extra) % 2;
  append(extra);
  BOOST_REQUIRE(comes_to_fail(1, index));
  BOOST_TEST((contains(segment(index).error, "parked keys") && stored(index) == most));
  BOOST_TEST(got(processor.discard_letters("k0")));
  wait_out(1s);
  got(processor.caught_up());
  BOOST_TEST(letters_of(extra) == Ints{most + 1});
}

BOOST_AUTO_TEST_CASE(a_retry_goes_in_order_and_ends_at_the_first_failure) {
  append("k", 4);
  const Processor processor = fail_between(1, 3);
  got(processor.caught_up());
  clock->advance(1min);
  first_bad = 3;
  BOOST_TEST(!got(by_name().retry_letters("k")));
  BOOST_TEST(letters_of("k") == (Ints{3, 4}));
  const EventLetter head = got(processor.letters("k", 1)).at(0);
  BOOST_TEST((head.cause == "bad 3" && head.last_tried == head.parked + 1min));
  last_bad = 0;
  BOOST_TEST(got(by_name().retry_letters("k")));
  BOOST_TEST(!got(by_name().retry_letters("k")));
  BOOST_TEST((seen.all() == numbers(1, 5) && sums_are_exact()));
}

BOOST_AUTO_TEST_CASE(the_next_retry_is_of_the_least_recently_tried_key_that_passes_the_filter) {
  const Processor processor = fail_between(1, 3);
  for (const char* key : {"c", "b", "a"}) {
    append(key);
    got(processor.caught_up());
    clock->advance(1s);
  }
  BOOST_TEST(!got(processor.retry_next_letters()));
  BOOST_TEST(got(processor.parked_keys()) == (Texts{"b", "a", "c"}));
  last_bad = 0;
  BOOST_TEST(got(processor.retry_next_letters([](const EventLetter& first) { return first.key != "b"; })));
  BOOST_TEST(seen.all() == Ints{3});
  got(processor.stop());
  BOOST_TEST(contains(refusal<WrongState>(processor.retry_next_letters()), "must be running"));
}

BOOST_AUTO_TEST_CASE(an_event_that_arrives_during_a_retry_follows_the_letters_and_callers_take_turns) {
  append("k", 2);
  const auto stall = [&](int value) {
    if (broken) throw Error{"broken"};
    gate.hold({});
    seen.add(value);
  };
  const Processor processor = process(stall, {.segments = 1, .on_error = OnError::dead_letter});
  got(processor.caught_up());
  broken = false;
  const Future<bool> retries[] = {processor.retry_letters("k"), processor.retry_letters("k")};
  BOOST_REQUIRE(gate.reached());
  append("k");
  gate.open();
  BOOST_TEST((got(retries[0]) && got(retries[1])));
  got(processor.caught_up());
  BOOST_TEST(seen.all() == numbers(1, 4));
}

BOOST_AUTO_TEST_CASE(letters_outlast_splits_and_merges_can_be_deleted_and_go_at_a_reset_that_repeats_them) {
  append(odd_key, 5);
  const Processor processor = fail_between(1, 1);
  got(processor.caught_up());
  BOOST_REQUIRE(got(processor.scale(4)) && got(processor.scale(2)));
  append(odd_key);
  got(processor.caught_up());
  BOOST_TEST((letters_of(odd_key) == numbers(1, 7) && segment(1).parked == 6));
  BOOST_TEST(got(processor.discard_letters(odd_key, Token{2})));
  BOOST_TEST(!got(processor.discard_letters(odd_key, Token{2})));
  got(processor.stop());
  got(processor.reset({.to = LogStart::after({4})}));
  BOOST_TEST(letters_of(odd_key) == (Ints{1, 3, 4}));
  BOOST_TEST(got(processor.discard_letters(odd_key)));
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{5, 6}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
