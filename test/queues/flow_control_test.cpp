#include "controllers/queue/pace.hpp"
#include "test/queues/fixture.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(flow_control)

ON_EACH_STORE(slow_messages_spread_over_all_consumers_up_to_their_concurrency) {
  site.put_all(20);
  const auto slow = [&site](MessageContext& context) { site.gate.pass(context.stop_token()); };
  site.runtime().consume(jobs, slow, {.concurrency = 3});
  site.other().consume(jobs, slow, {.concurrency = 2});
  BOOST_REQUIRE(site.gate.reached(5));
  BOOST_TEST(site.stats().in_flight == 5U);
  site.gate.open();
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 20));
}

ON_EACH_STORE(what_was_taken_ahead_goes_back_in_its_place_when_a_handler_turns_slow) {
  site.put_all(3000);
  site.runtime().consume(jobs, [&site](MessageContext& context, int payload) {
    if (payload == 2000) site.gate.pass(context.stop_token());
    site.seen.add(context.delivery() == 1 ? payload : -1);
  });
  BOOST_REQUIRE(site.gate.reached());
  BOOST_TEST(site.in_time([&] { return site.stats().in_flight == 1; }));
  site.gate.open();
  BOOST_TEST(site.sees(3000));
  BOOST_TEST(site.seen.all() == numbers(0, 3000));
}

BOOST_AUTO_TEST_CASE(a_consumer_takes_ahead_what_its_handlers_start_in_five_milliseconds) {
  const auto ahead_after = [](std::size_t handled, Duration busy) {
    queue::Pace pace;
    pace.record(handled, busy);
    return pace.ahead();
  };
  BOOST_TEST(ahead_after(0, 0s) == 0U);
  BOOST_TEST(ahead_after(10, 1s) == 0U);
  BOOST_TEST(ahead_after(1001, 100ms) == 50U);
  BOOST_TEST(ahead_after(2, 1us) == 2U);
  BOOST_TEST(ahead_after(1'000'000, 1ms) == 2 * limits::messages_per_commit);
}

ON_EACH_STORE(a_limit_on_messages_in_flight_binds_all_consumers_together) {
  got(site.queue().configure({.max_in_flight = 3}));
  site.put_all(10);
  site.hold({.concurrency = 2});
  site.hold({.concurrency = 8});
  site.held(2);
  BOOST_TEST(site.stats().in_flight == 3U);
  for (std::size_t done = 0; done < 10; ++done) {
    BOOST_TEST(site.stats().in_flight <= 3U);
    got(site.held(done).acknowledge());
  }
}

ON_EACH_STORE(a_rate_limit_holds_for_every_window_and_counts_redeliveries) {
  got(site.queue().configure({.rate = Rate{3, 150ms}}));
  site.put_all(5);
  Collected<Time> handed_out;
  const auto handler = [&](MessageContext& context) {
    handed_out.add(site.peek(context.id()).time);
    site.seen.add(context.delivery());
    if (context.delivery() == 1) throw std::runtime_error{"once"};
  };
  const Consumer first =
      site.runtime().consume(jobs, handler, {.concurrency = 8, .retry = at_once(2), .visibility = 24h});
  const Consumer second =
      site.other().consume(jobs, handler, {.concurrency = 8, .retry = at_once(2), .visibility = 24h});
  BOOST_REQUIRE(site.in_time([&] { return site.stats().acknowledged == 5; }));
  const std::vector<Time> times = handed_out.sorted();
  BOOST_REQUIRE_EQUAL(times.size(), 10U);
  for (std::size_t at = 3; at < times.size(); ++at) BOOST_CHECK(times[at] - times[at - 3] >= 150ms);
}

ON_EACH_STORE(a_handler_can_suspend_the_queue) {
  site.put_all(2);
  site.runtime().consume(jobs, [&site](MessageContext& context, int payload) {
    site.times.add(site.now());
    if (payload == 0) context.suspend_queue(200ms);
  });
  BOOST_REQUIRE(site.in_time([&] { return site.times.size() == 2; }));
  BOOST_CHECK(site.times.all()[1] - site.times.all()[0] >= 200ms);
}

ON_EACH_STORE(a_pause_stops_deliveries_everywhere_but_not_enqueues_or_handlers) {
  site.put(1);
  site.hold();
  const MessageContext running = site.held(0);
  got(site.other().queue(jobs.name()).pause());
  site.put(2);
  got(running.acknowledge());
  BOOST_TEST(site.stats().paused);
  BOOST_TEST(site.stats().ready == 1U);
  got(site.other().queue(jobs.name()).resume());
  BOOST_TEST(site.sees(2));
}

ON_EACH_STORE(one_consumer_can_be_paused) {
  const Consumer consumer = site.collect();
  consumer.pause();
  site.put(1);
  site.other().consume(jobs, [](int) {}).drain().get();
  BOOST_TEST(site.seen.size() == 0U);
  site.put(2);
  consumer.resume();
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 2));
}

ON_EACH_STORE(an_open_breaker_stops_a_consumers_intake_and_uses_up_no_deliveries) {
  site.put_all(10);
  const auto handler = [&site](MessageContext& context) {
    site.times.add(site.now());
    site.seen.add(context.delivery());
    if (site.seen.size() <= 3) throw std::runtime_error{"down"};
  };
  site.runtime().consume(jobs, handler,
                         {.retry = after_a_day, .breaker = {.failures = 2, .open_for = 150ms}});
  BOOST_REQUIRE(site.in_time([&] { return site.stats().acknowledged == 7; }));
  const std::vector<Time> times = site.times.all();
  BOOST_CHECK(times[2] - times[1] >= 149ms && times[3] - times[2] >= 149ms);
  BOOST_TEST(site.seen.all() == Ints(10, 1));
}

ON_EACH_STORE(a_key_gets_no_more_than_its_share_and_holds_up_no_other) {
  got(site.queue().configure({.max_in_flight_per_key = 2}));
  site.put_all(500, {.key = "greedy"});
  site.put(1000, {.key = "modest"});
  site.put(2000);
  site.hold({.concurrency = 4});
  BOOST_REQUIRE(site.sees(4));
  BOOST_TEST(site.seen.sorted() == (Ints{0, 1, 1000, 2000}));
  BOOST_TEST(site.stats().held_back == 498U);
  BOOST_TEST(site.stats().ready == 498U);

  for (const std::size_t at : {0, 1, 2, 3}) got(site.held(at).acknowledge());
  BOOST_REQUIRE(site.sees(6));
  BOOST_TEST(site.seen.sorted() == (Ints{0, 1, 2, 3, 1000, 2000}));
  BOOST_TEST(site.held(5).delivery() == 1);
  BOOST_TEST(got(site.queue().purge(MessageState::ready)) == 496U);
  for (const std::size_t at : {4, 5}) got(site.held(at).acknowledge());
  BOOST_TEST(site.stats().depth() == 0U);
}

ON_EACH_STORE(a_keys_share_is_freed_when_a_lease_runs_out) {
  got(site.queue().configure({.max_in_flight_per_key = 1}));
  site.put(0, {.key = "k", .max_deliveries = 1});
  site.put(1, {.key = "k"});
  site.hold({.concurrency = 2});
  BOOST_REQUIRE(site.comes_to_expire(site.held(0)));
  BOOST_TEST(site.in_time([&] { return site.seen.size() == 2; }));
}

ON_EACH_STORE(a_keys_breaker_binds_all_nodes_and_holds_back_that_key_alone) {
  got(site.queue().configure({.key_breaker = KeyBreaker{2, 1h}}));
  site.put_all(50, {.key = "down"});
  site.put(1000, {.key = "up"});
  const auto handler = [&site](MessageContext& context, int payload) {
    site.seen.add(payload);
    if (context.key() == "down") throw std::runtime_error{"down"};
  };
  const Consumer first = site.runtime().consume(jobs, handler, {.retry = after_a_day});
  BOOST_REQUIRE(site.reaches(&QueueStats::acknowledged, 1));
  got(first.drain());
  BOOST_TEST(site.seen.all() == (Ints{0, 1, 1000}));

  site.other().consume(jobs, handler);
  site.put(50, {.key = "down"});
  BOOST_TEST(site.nothing_else_comes());
  BOOST_TEST(site.stats().held_back == 49U);
}

ON_EACH_STORE(a_keys_breaker_lets_one_trial_through_and_closes_if_that_succeeds) {
  got(site.queue().configure({.key_breaker = KeyBreaker{1, 150ms}}));
  site.put_all(20, {.key = "k"});
  const auto handler = [&site](int) {
    site.times.add(site.now());
    if (site.times.size() <= 2) throw std::runtime_error{"down"};
  };
  site.runtime().consume(jobs, handler, {.retry = after_a_day});
  BOOST_REQUIRE(site.in_time([&] { return site.stats().acknowledged == 18; }));
  const std::vector<Time> times = site.times.all();
  BOOST_CHECK(times[1] - times[0] >= 150ms && times[2] - times[1] >= 150ms);
  BOOST_TEST(site.stats().held_back == 0U);
}

BOOST_AUTO_TEST_CASE(settings_out_of_range_are_refused) {
  Site site;
  const auto most = static_cast<int>(limits::rate_count.most);
  got(site.queue().configure({.rate = Rate{most, 1s}}));
  for (const QueueSettings& settings :
       {QueueSettings{.max_size = 0}, QueueSettings{.max_size = limits::message_size.most + 1},
        QueueSettings{.max_depth = 0}, QueueSettings{.max_in_flight = -1}, QueueSettings{.rate = Rate{0, 1s}},
        QueueSettings{.rate = Rate{most + 1, 1s}}, QueueSettings{.rate = Rate{1, 0s}},
        QueueSettings{.max_in_flight_per_key = 0}, QueueSettings{.key_breaker = KeyBreaker{0, 1s}},
        QueueSettings{.keep_dead = -1s}}) {
    BOOST_CHECK_THROW(got(site.queue().configure(settings)), InvalidArgument);
  }
  BOOST_TEST(site.stats().settings.rate.value().count == most);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
