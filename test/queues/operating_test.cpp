#include "test/queues/fixture.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(operating)

/// Rejects every message that there is, and stops.
void kill_all(Site& site) {
  const Consumer consumer = site.runtime().consume(jobs, [](int) { throw PermanentError{"killed"}; });
  got(site.queue().drained());
  got(consumer.drain());
}

Ints payloads_in(Site& site, MessageState state, std::size_t page_size) {
  Ints payloads;
  std::string next;
  do {
    const MessagePage page = got(site.queue().list(state, page_size, next));
    for (const MessageInfo& message : page.messages)
      payloads.push_back(Codec<int>::decode(message.payload.value()));
    next = page.next;
  } while (!next.empty());
  return payloads;
}

ON_EACH_STORE(each_message_is_counted_and_listed_in_one_state) {
  site.put(40, {.attributes = {{"a", "b"}}});
  kill_all(site);
  site.put(30);
  const Consumer consumer = site.hold();
  site.held(0);
  consumer.pause();
  got(site.queue().pause());
  site.put(20, {.delay = 1h});
  for (const int payload : {2, 3}) site.put(payload, {.group = "g"});
  site.put(1, {.priority = 0});

  const QueueStats stats = site.stats();
  BOOST_TEST((std::vector{stats.ready, stats.delayed, stats.in_flight, stats.dead, stats.held_back} ==
              std::vector<std::uint64_t>{3, 1, 1, 1, 1}));
  for (const std::size_t page_size : {1, 2, 50})
    BOOST_TEST(payloads_in(site, MessageState::ready, page_size) == (Ints{1, 2, 3}));
  BOOST_TEST(payloads_in(site, MessageState::delayed, 1) == Ints{20});
  BOOST_TEST(payloads_in(site, MessageState::in_flight, 1) == Ints{30});
  BOOST_TEST(got(site.queue().list(MessageState::dead)).messages.at(0).attributes.at("a") == "b");
  BOOST_TEST(site.in_time([&] { return site.stats().oldest_ready_age >= 20ms; }));
  BOOST_CHECK_THROW(got(site.queue().list(MessageState::ready, 1, "nonsense")), InvalidArgument);
  BOOST_TEST(got(site.runtime().queues()) == Texts{"jobs"});
}

ON_EACH_STORE(a_redrive_keeps_id_and_priority_and_clears_the_deliveries) {
  const std::string dead = site.put(1, {.priority = 2, .deduplicate = "k"});
  const std::string other = site.put(2);
  kill_all(site);
  const std::string alive = site.put(3, {.delay = 1h, .deduplicate = "k"});
  BOOST_TEST(got(site.queue().redrive({dead, dead, alive, "unknown", "#controls"})) == 1U);
  const MessageInfo again = site.peek(dead);
  BOOST_TEST(again.state == MessageState::ready);
  BOOST_TEST(again.priority == 2);
  BOOST_TEST(again.deliveries == 0);
  BOOST_TEST(site.peek(alive).state == MessageState::delayed);
  BOOST_TEST(site.peek(other).state == MessageState::dead);
}

ON_EACH_STORE(a_redrive_of_all_covers_only_those_that_were_dead_when_it_began) {
  site.put_all(2500);
  site.runtime().consume(jobs, [](int) { throw PermanentError{"again"}; });
  BOOST_REQUIRE(site.reaches(&QueueStats::dead, 2500));
  BOOST_TEST(got(site.queue().redrive_all()) == 2500U);
  BOOST_TEST(site.reaches(&QueueStats::deaths, 5000));
}

ON_EACH_STORE(a_redrive_at_a_rate_spreads_the_messages_out_and_keeps_a_groups_order) {
  site.put_all(4, {.group = "g"});
  kill_all(site);
  const Time start = site.now();
  BOOST_TEST(got(site.queue().redrive_all(Rate{2, 100ms})) == 4U);
  site.collect({.concurrency = 4});
  BOOST_REQUIRE(site.in_time([&] { return site.seen.size() == 4; }));
  BOOST_TEST(site.seen.all() == numbers(0, 4));
  BOOST_CHECK(site.times.all()[3] >= start + 150ms);
}

ON_EACH_STORE(a_purge_deletes_the_messages_of_one_state) {
  site.put_all(3);
  kill_all(site);
  site.put_all(2500, {.group = "g"});
  site.put_all(5, {.delay = 1h});
  BOOST_TEST(got(site.queue().purge(MessageState::ready)) == 2500U);
  BOOST_TEST(site.stats().depth() == 5U);
  BOOST_TEST(got(site.queue().purge(MessageState::delayed)) == 5U);
  BOOST_TEST(got(site.queue().purge(MessageState::dead)) == 3U);
  BOOST_TEST(site.stats().depth() + site.stats().dead == 0U);
  BOOST_TEST(!site.peek(site.put(1, {.group = "g"})).held_back);
}

ON_EACH_STORE(dead_messages_stay_unless_a_retention_is_set) {
  site.put_all(3);
  kill_all(site);
  site.collect();
  site.advance(24h * 365);
  BOOST_TEST(site.nothing_else_comes());
  BOOST_TEST(site.stats().dead == 3U);
  got(site.queue().reconfigure([](QueueSettings& settings) { settings.keep_dead = 50ms; }));
  BOOST_TEST(site.in_time([&] { return site.stats().dead == 0; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
