#include "test/queues/fixture.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(leases)

/// Takes the one message that there is, lets its lease run out, and stops.
MessageContext leave_to_expire(Site& site, std::size_t delivery) {
  const Consumer consumer = site.hold();
  const MessageContext context = site.held(delivery);
  consumer.pause();
  BOOST_REQUIRE(site.comes_to_expire(context));
  return context;
}

ON_EACH_STORE(a_delivery_hides_its_message_for_thirty_seconds) {
  const Time before = site.now();
  const std::string id = site.put(1);
  site.hold();
  site.held(0);
  const MessageInfo hidden = site.peek(id);
  BOOST_TEST(hidden.state == MessageState::in_flight);
  BOOST_TEST(hidden.deliveries == 1);
  BOOST_CHECK(hidden.time >= before + 30s && hidden.time <= site.now() + 30s);
}

ON_EACH_STORE(an_unsettled_message_comes_back_until_its_deliveries_are_used_up) {
  const std::string id = site.put(1);
  const auto forgetful = [&site](MessageContext& context) {
    context.cancel_auto_acknowledge();
    site.seen.add(context.delivery());
  };
  site.runtime().consume(jobs, forgetful, {.retry = {.attempts = 3}, .visibility = 200ms});
  BOOST_REQUIRE(site.in_time([&] { return site.stats().dead == 1; }));
  BOOST_TEST(site.seen.size() <= 3U);
  BOOST_TEST(site.peek(id).deliveries == 3);
  BOOST_TEST(contains(site.peek(id).last_error, "lease ran out"));
  BOOST_TEST(site.stats().expiries == 3U);
}

ON_EACH_STORE(a_receipt_is_worthless_once_its_message_has_been_reclaimed) {
  const std::string id = site.put(1);
  const MessageContext acknowledging = leave_to_expire(site, 0);
  const MessageContext nacking = leave_to_expire(site, 1);
  const MessageContext extending = leave_to_expire(site, 2);
  site.hold();
  const MessageContext current = site.held(3);
  const Time lease_end = site.peek(id).time;

  BOOST_TEST(contains(refusal<LeaseLost>(acknowledging.acknowledge()), "lease lost"));
  BOOST_TEST(contains(refusal<LeaseLost>(nacking.nack(0s)), "lease lost"));
  BOOST_TEST(contains(refusal<LeaseLost>(extending.extend(1h)), "lease lost"));
  BOOST_TEST(extending.stop_reason() == StopReason::lease_lost);
  BOOST_CHECK(site.peek(id).time == lease_end);
  BOOST_TEST(current.delivery() == 4);
  got(current.acknowledge());
}

ON_EACH_STORE(the_reclaiming_of_one_message_leaves_the_receipts_of_others_valid) {
  site.put(1);
  const Consumer first = site.hold();
  const MessageContext kept = site.held(0);
  first.pause();
  site.put(2);
  leave_to_expire(site, 1);
  got(kept.acknowledge());
  BOOST_TEST(site.stats().acknowledged == 1U);
}

ON_EACH_STORE(a_consumer_with_no_room_still_reclaims) {
  site.put(1);
  site.runtime().consume(jobs, [&site](MessageContext& context) { site.gate.pass(context.stop_token()); },
                         {.visibility = 24h});
  BOOST_REQUIRE(site.gate.reached());
  const std::string id = site.put(2);
  BOOST_REQUIRE_EQUAL(site.take_and_die(700ms), id);
  BOOST_REQUIRE(site.in_time([&] { return site.stats().expiries == 1; }));
  BOOST_TEST(site.peek(id).state == MessageState::ready);
  BOOST_TEST(site.peek(id).deliveries == 1);
  BOOST_TEST(site.stats().in_flight == 1U);
}

ON_EACH_STORE(a_lease_is_renewed_while_every_handler_thread_is_busy) {
  const std::string id = site.put(1);
  site.runtime().consume(jobs, [&site](int) { site.gate.pass(); }, {.visibility = 16s});
  BOOST_REQUIRE(site.gate.reached());
  const Time first_end = site.peek(id).time;
  site.advance(8s);
  BOOST_TEST(eventually([&] { return site.peek(id).time >= first_end + 1s; }));
  site.gate.open();
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 1));
  BOOST_TEST(site.stats().expiries == 0U);
}

BOOST_AUTO_TEST_CASE(a_renewal_never_shortens_an_extended_lease) {
  Site site;
  const std::string id = site.put(1);
  site.runtime().consume(jobs, [&site](MessageContext& context) {
    context.extend(100s).get();
    site.gate.pass();
  });
  BOOST_REQUIRE(site.gate.reached());
  const Time start = site.now();
  site.advance(60s);
  site.put(2);
  BOOST_CHECK(site.peek(id).time == start + 100s);
  site.advance(25s);
  BOOST_TEST(eventually([&] { return site.peek(id).time == start + 115s; }));
  site.gate.open();
}

ON_EACH_STORE(a_timeout_raises_the_token_and_is_a_failure) {
  const std::string id = site.put(1);
  const auto slow = [&site](MessageContext& context) {
    site.gate.hold(context.stop_token());
    site.seen.add(static_cast<int>(context.stop_reason()));
  };
  site.runtime().consume(jobs, slow, {.timeout = 50ms, .retry = {.attempts = 1}});
  BOOST_REQUIRE(site.in_time([&] { return site.stats().dead == 1; }));
  BOOST_TEST(site.seen.all() == Ints{static_cast<int>(StopReason::timed_out)});
  BOOST_TEST(contains(site.peek(id).last_error, "timed out"));
}

ON_EACH_STORE(a_release_after_a_timeout_is_a_failure_too) {
  site.put(1);
  const auto polite = [&site](MessageContext& context) {
    site.gate.hold(context.stop_token());
    context.release();
  };
  site.runtime().consume(jobs, polite, {.timeout = 20ms, .retry = at_once(2)});
  BOOST_TEST(site.in_time([&] { return site.stats().dead == 1; }));
}

ON_EACH_STORE(a_message_on_its_last_delivery_never_waits_for_a_handler) {
  site.put_all(1000);
  site.put_all(20, {.max_deliveries = 1});
  Collected<std::uint64_t> in_flight;
  const auto handler = [&, count = 0](MessageContext& context) mutable {
    if (++count <= 1000) return;
    context.acknowledge().get();
    in_flight.add(site.stats().in_flight);
  };
  const Consumer consumer = site.runtime().consume(jobs, handler);
  BOOST_TEST(eventually([&] { return in_flight.size() == 20; }));
  got(consumer.drain());
  BOOST_TEST(in_flight.all() == std::vector<std::uint64_t>(20, 0));
}

ON_EACH_STORE(a_handler_that_ignores_its_timeout_loses_its_lease) {
  site.put(1);
  site.runtime().consume(jobs, [&site](int) { site.gate.pass(); }, {.timeout = 10ms, .visibility = 300ms});
  BOOST_REQUIRE(site.gate.reached());
  BOOST_TEST(site.in_time([&] { return site.stats().expiries >= 1; }));
  site.gate.open();
}

ON_EACH_STORE(a_message_that_expired_twice_is_handled_alone) {
  site.put(0);
  leave_to_expire(site, 0);
  leave_to_expire(site, 1);
  for (const int payload : {1, 2, 3}) site.put(payload);
  Collected<std::uint64_t> in_flight_beside;
  const auto handler = [&](int payload) {
    if (payload == 0) in_flight_beside.add(site.stats().in_flight - 1);
  };
  const Consumer consumer = site.runtime().consume(jobs, handler, {.concurrency = 8});
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 4));
  got(consumer.drain());
  BOOST_TEST(in_flight_beside.all() == std::vector<std::uint64_t>{0});
}

ON_EACH_STORE(a_stop_acknowledges_a_handler_that_did_not_look_and_releases_one_that_did) {
  const std::string attentive = site.put(0);
  site.put(1);
  const auto handler = [&site](MessageContext& context, int payload) {
    site.gate.hold(payload == 0 ? context.stop_token() : std::stop_token{});
    if (payload == 0) site.seen.add(static_cast<int>(context.stop_reason()));
  };
  const Consumer consumer = site.runtime().consume(jobs, handler, {.concurrency = 2});
  BOOST_REQUIRE(site.gate.reached(2));
  const Future<void> stopped = consumer.stop();
  BOOST_REQUIRE(site.sees(1));
  BOOST_TEST(!stopped.ready());
  site.gate.open();
  got(stopped);
  got(consumer.stop());
  BOOST_TEST(site.seen.all() == Ints{static_cast<int>(StopReason::shutdown)});
  BOOST_TEST(site.stats().acknowledged == 1U);
  BOOST_TEST(site.peek(attentive).state == MessageState::ready);
  BOOST_TEST(site.peek(attentive).deliveries == 0);
  BOOST_CHECK_THROW(consumer.pause(), ShutDown);
}

ON_EACH_STORE(a_stop_honours_acknowledgements_until_its_grace_has_passed) {
  site.put_all(2);
  const Consumer patient = site.hold();
  site.held(1);
  const Future<void> stopped = patient.stop();
  got(site.held(0).acknowledge());
  got(site.held(1).release());
  got(stopped);

  const Consumer hasty = site.hold({.stop_timeout = 50ms});
  const MessageContext late = site.held(2);
  const Future<void> given_up = hasty.stop();
  // No faster than real time, or the five seconds for the last settlements could pass during one commit.
  BOOST_REQUIRE(site.in_time([&] { return given_up.wait_for(5ms); }));
  BOOST_TEST(contains(refusal<LeaseLost>(late.acknowledge()), "lease lost"));
  BOOST_TEST(site.peek(late.id()).state == MessageState::ready);
  BOOST_TEST(site.peek(late.id()).deliveries == 0);
}

ON_EACH_STORE(a_shutdown_interrupts_a_sleeping_handler_and_hands_its_message_over) {
  const std::string id = site.put(1);
  site.other().consume(jobs, [&site](MessageContext& context) {
    site.seen.add(0);
    context.sleep_for(24h);
  });
  BOOST_REQUIRE(site.sees(1));
  BOOST_TEST(site.other().shutdown().abandoned.empty());
  BOOST_TEST(site.peek(id).state == MessageState::ready);
  BOOST_TEST(site.peek(id).deliveries == 0);
  BOOST_CHECK_THROW(site.other().consume(jobs, [](int) {}), ShutDown);
}

ON_EACH_STORE(a_drain_lets_handlers_finish_and_takes_no_more) {
  site.put_all(3);
  site.runtime().consume(jobs, [&site](MessageContext& context) { site.gate.pass(context.stop_token()); });
  BOOST_REQUIRE(site.gate.reached());
  BOOST_TEST(!site.runtime().drain(0s));
  site.gate.open();
  BOOST_TEST(site.runtime().drain(30s));
  BOOST_TEST(site.stats().acknowledged == 1U);
  BOOST_TEST(site.stats().ready == 2U);
}

ON_EACH_STORE(deleting_a_message_in_flight_stops_its_handler_and_prevents_its_return) {
  const std::string id = site.put(1, {.group = "g"});
  site.put(2, {.group = "g"});
  const auto handler = [&site](MessageContext& context, int payload) {
    if (payload == 2) return site.seen.add(2);
    site.gate.hold(context.stop_token());
    site.seen.add(static_cast<int>(context.stop_reason()));
    throw std::runtime_error{"cut short"};
  };
  site.runtime().consume(jobs, handler, {.concurrency = 2, .retry = at_once(5)});
  BOOST_REQUIRE(site.gate.reached());
  BOOST_TEST(got(site.other().queue(jobs.name()).remove({id})) == 1U);
  got(site.queue().drained());
  BOOST_TEST(site.seen.all() == (Ints{static_cast<int>(StopReason::cancelled), 2}));
  BOOST_TEST(site.stats().dead == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
