#include "controllers/spread/shares.hpp"
#include "persistence/store.hpp"
#include "test/processors/fixture.hpp"

namespace weir::test {

BOOST_FIXTURE_TEST_SUITE(claims, OneLog)

BOOST_AUTO_TEST_CASE(shares_are_even_within_capacities_and_add_up) {
  for (const std::size_t leases : {0, 1, 16, 100}) {
    std::vector<spread::Bidder> bidders{{"small", 1}};
    for (const int count : numbers(1, 51)) {
      bidders.push_back({"n" + std::to_string(count), 1000});
      std::vector<std::size_t> dealt;
      int leaders = 0;
      for (const spread::Bidder& bidder : bidders) {
        const spread::Share share = spread::share_of(bidder.name, bidders, leases, "group");
        dealt.push_back(share.leases);
        leaders += share.leads ? 1 : 0;
      }
      const auto [least, most] = std::minmax_element(dealt.begin() + 1, dealt.end());
      BOOST_REQUIRE(std::accumulate(dealt.begin(), dealt.end(), std::size_t{0}) == leases);
      BOOST_REQUIRE(*most - *least <= 1 && dealt[0] <= 1 && leaders == 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(segments_spread_evenly_as_instances_come_and_go_and_nothing_is_repeated) {
  const auto note = [&](EventContext& context, int value) {
    add_up(context, value);
    seen.add(value);
  };
  const Processor first = process(note, {.segments = 6});
  BOOST_REQUIRE(comes_to_hold(first, 6));
  append(2000);
  const Processor second = join(note);
  const Processor third = join(note);
  append(2000);
  BOOST_REQUIRE(comes_to_hold(first, 2) && comes_to_hold(second, 2) && comes_to_hold(third, 2));
  third.set_max_segments(0);
  BOOST_REQUIRE(comes_to_hold(first, 3) && comes_to_hold(second, 3) && comes_to_hold(third, 0));
  append(2000);
  others.clear();
  got(first.caught_up());
  BOOST_TEST(seen.sorted() == numbers(1, 6001));
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(a_claim_is_renewed_through_a_long_batch_until_its_timeout) {
  RuntimeOptions brief = options();
  brief.lease = 10s;
  Runtime host{brief};
  append(1);
  const auto stall = [&](EventContext& context, int value) {
    add_up(context, value);
    gate.hold({});
  };
  host.process("p", numbers_log, stall, {.segments = 1, .timeout = 20s, .error_delay = 1min});
  BOOST_REQUIRE(gate.reached());
  const auto store = store::open_store(brief.store, {.clock = clock});
  for (int renewal = 0; renewal < 7; ++renewal) {
    clock->advance(2.5s);
    BOOST_REQUIRE(eventually([&] {
      const store::LeaseState lease = got(store->inspect("log:numbers", "1:ps0"));
      return lease.expires - lease.now == 10s;
    }));
  }
  BOOST_TEST(segment().failures == 0U);
  clock->advance(2.5s);
  BOOST_REQUIRE(comes_to_fail());
  BOOST_TEST(segment().error == "a batch took more than 20 s");
  gate.open();
  host.shutdown();
  BOOST_TEST((stored() == 0 && got(by_name().entries(sums)).empty()));
}

BOOST_AUTO_TEST_CASE(a_holder_whose_claim_expired_and_was_taken_writes_nothing) {
  // The first runtime's clock stands still, as if it were frozen.
  append("k", 2);
  const Processor frozen = process([&](EventContext& context, int value) {
    add_up(context, 1000 * value);
    gate.hold({});
  });
  BOOST_REQUIRE(gate.reached());
  RuntimeOptions ahead = options();
  const auto later_clock = std::make_shared<ManualClock>();
  later_clock->advance(ahead.lease + 1h);
  ahead.clock = later_clock;
  Runtime other{ahead};
  got(other.process("p", numbers_log, add_up).caught_up());
  frozen.set_max_segments(0);
  gate.open();
  BOOST_REQUIRE(comes_to_hold(frozen, 0));
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(no_batch_begins_once_a_lease_has_passed_without_a_renewal) {
  RedisServer redis;
  RuntimeOptions on_redis = options();
  on_redis.store = redis.url();
  on_redis.lease = 1h;
  Runtime host{on_redis};
  got(host.log(numbers_log).append({{"k", 1}, {"k", 2}}));
  const auto stall = [&](EventContext& context, int value) {
    seen.add(value);
    if (broken) gate.pass(context.stop_token());
  };
  const Processor processor =
      host.process("p", numbers_log, stall, {.segments = 1, .batch_size = 1, .timeout = 9h});
  BOOST_REQUIRE(gate.reached());
  redis.freeze();
  broken = false;
  clock->advance(1h);
  BOOST_TEST(!eventually([&] { return seen.size() > 1; }, 1s));
  redis.thaw();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{1, 1, 2}));
}

BOOST_AUTO_TEST_CASE(events_that_the_store_lost_are_not_taken_for_those_that_replace_them) {
  const RedisServer redis;
  Runtime host{{.store = redis.url(), .log = options().log}};
  got(host.append(numbers_log, "k", 1000));
  const auto stall = [&](EventContext& context, int value) {
    add_up(context, value);
    gate.hold({});
  };
  const Processor processor = host.process("p", numbers_log, stall, {.segments = 1, .error_delay = 1ms});
  BOOST_REQUIRE(gate.reached());
  const Time lost_at = got(host.log(numbers_log).read()).at(0).time;
  BOOST_REQUIRE(eventually([&] { return std::chrono::system_clock::now() > lost_at + 2ms; }));
  redis.command({"DEL", "weir:{log:numbers}l:events"});
  redis.command({"HDEL", "weir:{log:numbers}r:", "end"});
  got(host.log(numbers_log).append({{"k", 1}, {"k", 2}}));
  gate.open();
  got(processor.caught_up());
  BOOST_TEST(got(processor.get(sums, "k")).value() == 3);
}

BOOST_AUTO_TEST_CASE(a_release_ends_the_batch_persists_tells_the_listener_and_gives_up_the_claim) {
  append(1);
  Collected<std::string> heard;
  const auto listen = [&](SegmentNotice notice, Segment) {
    if (notice != SegmentNotice::released) return;
    heard.add(std::to_string(stored()) + (segment().owner.empty() ? " free" : " held"));
    throw Error{"the listener fails"};
  };
  const Processor processor =
      process([&](int) { gate.hold({}); },
              {.segments = 1, .progress = progress::at_intervals(1h), .listener = listen});
  BOOST_REQUIRE(gate.reached());
  const Future<void> paused = processor.pause();
  BOOST_CHECK_THROW(processor.resume(), WrongState);
  gate.open();
  got(paused);
  BOOST_TEST(heard.all() == Texts{"1 held"});
  BOOST_TEST(segment().owner.empty());
}

BOOST_AUTO_TEST_CASE(a_listener_that_is_stuck_does_not_prevent_a_release) {
  const auto listen = [&](SegmentNotice notice, Segment) {
    if (notice == SegmentNotice::released) gate.hold({});
  };
  const Processor processor = collect({.segments = 1, .listener = listen});
  BOOST_REQUIRE(comes_to_hold(processor, 1));
  const Future<void> paused = processor.pause();
  BOOST_REQUIRE(gate.reached());
  clock->advance(options().lease / 4);
  got(paused);
  gate.open();
}

BOOST_AUTO_TEST_CASE(an_operators_release_bans_the_segment_there_until_it_lapses_or_is_claimed) {
  const Processor first = collect({.segments = 2});
  BOOST_REQUIRE(comes_to_hold(first, 2));
  BOOST_TEST(got(by_name().release(1, 1h)));
  BOOST_TEST((first.held().size() == 1 && segment(1).owner.empty()));
  BOOST_TEST(!got(by_name().release(1)));
  BOOST_TEST(got(first.claim(1)));
  BOOST_TEST(got(by_name().release(1, 7s)));
  clock->advance(7s);
  BOOST_REQUIRE(comes_to_hold(first, 2));

  const Processor second = join([](int) {});
  BOOST_REQUIRE(comes_to_hold(first, 1) && comes_to_hold(second, 1));
  const std::uint32_t id = first.held().at(0).segment.id;
  BOOST_TEST(!got(second.claim(id)));
  BOOST_TEST(got(by_name().release(id, 1h)));
  BOOST_REQUIRE(comes_to_hold(second, 2));
  BOOST_TEST(contains(refusal<NotFound>(by_name().release(2)), "no segment 2"));
}

BOOST_AUTO_TEST_CASE(stopping_keeps_the_events_that_were_handled_and_can_be_repeated_and_undone) {
  append("k", 5);
  const auto stall_at_3 = [&](EventContext& context, int value) {
    add_up(context, value);
    if (value == 3 && broken) gate.hold(context.stop_token());
    seen.add(value);
  };
  const Processor processor = process(stall_at_3);
  processor.resume();
  BOOST_REQUIRE(gate.reached());
  got(processor.stop());
  got(processor.stop());
  BOOST_TEST((stored() == 2 && segment().failures == 0));
  broken = false;
  processor.resume();
  got(processor.caught_up());
  BOOST_TEST(seen.all() == (Ints{1, 2, 3, 3, 4, 5}));
  BOOST_TEST(sums_are_exact());
}

BOOST_AUTO_TEST_CASE(a_stop_answers_by_its_limit_while_the_store_is_away) {
  RedisServer redis;
  Runtime host{{.store = redis.url(), .log = options().log}};
  const Processor processor = host.process("p", numbers_log, add_up);
  BOOST_REQUIRE(comes_to_hold(processor, 16));
  redis.kill();
  got(processor.stop(50ms));
  host.shutdown(50ms);
  BOOST_CHECK_THROW(processor.resume(), Error);
}

BOOST_AUTO_TEST_CASE(work_goes_on_by_itself_after_an_outage) {
  RedisServer redis;
  Runtime host{{.store = redis.url(), .lease = 300ms, .log = options().log}};
  const Processor processor = host.process("p", numbers_log, add_up, {.segments = 4});
  for (int round = 0; round < 3; ++round) {
    got(host.log(numbers_log).append(std::vector<Event<int>>(5000, {"k", 1})));
    redis.restart();
  }
  got(processor.caught_up());
  BOOST_TEST(got(processor.get(sums, "k")).value() == 15'000);
}

BOOST_AUTO_TEST_CASE(a_running_processor_that_the_store_has_lost_is_created_again) {
  RedisServer redis;
  Runtime host{{.store = redis.url(), .lease = 300ms, .log = options().log}};
  const Processor processor = host.process("p", numbers_log, add_up, {.segments = 2});
  BOOST_REQUIRE(comes_to_hold(processor, 2));
  redis.command({"EVAL", "redis.call('DEL', unpack(redis.call('KEYS', 'weir:{*')))", "0"});
  got(host.append(numbers_log, "k", 7));
  BOOST_REQUIRE(eventually([&] { return got(host.processors()) == Texts{"p"}; }));
  BOOST_TEST(eventually([&] {
    try {
      return got(processor.get(sums, "k")) == 7;
    } catch (const NotFound&) {
      return false;
    }
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
