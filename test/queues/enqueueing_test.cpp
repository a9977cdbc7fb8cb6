#include <future>
#include <map>
#include <random>

#include "test/queues/fixture.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(enqueueing)

ON_EACH_STORE(messages_go_by_priority_and_then_in_the_order_of_their_enqueueing) {
  for (const int payload : numbers(0, 3000)) site.runtime().enqueue(jobs, payload);
  site.put(9000, {.priority = 9});
  site.put(-1, {.priority = 4});
  site.put(-2, {.priority = 0});
  site.collect();
  BOOST_TEST(site.sees(3003));
  Ints expected = numbers(-2, 3000);
  expected.push_back(9000);
  BOOST_TEST(site.seen.all() == expected);
}

ON_EACH_STORE(a_message_is_never_delivered_before_it_is_due) {
  site.collect();
  const Time start = site.now();
  site.put(3, {.delay = forever});
  site.put(2, {.due = start + 300ms});
  site.put(1, {.delay = 100ms, .priority = 0});
  BOOST_REQUIRE(site.in_time([&] { return site.seen.size() == 2; }));
  for (std::size_t at = 0; at < 2; ++at)
    BOOST_CHECK(site.times.all()[at] >= start + (site.seen.all()[at] == 1 ? 100ms : 300ms));
  BOOST_TEST(site.stats().delayed == 1U);
}

ON_EACH_STORE(a_due_time_that_has_passed_means_now) {
  site.put(1);
  site.put(2, {.due = site.now() - 24h});
  site.collect();
  BOOST_TEST(site.sees(2));
  BOOST_TEST(site.seen.all() == (Ints{1, 2}));
}

ON_EACH_STORE(options_out_of_range_are_refused_and_nothing_is_stored) {
  const std::string overlong(limits::name_size.most + 1, 'k');
  for (const EnqueueOptions& options :
       {EnqueueOptions{.delay = -1s}, EnqueueOptions{.delay = 1s, .due = site.now()},
        EnqueueOptions{.priority = -1}, EnqueueOptions{.priority = 10}, EnqueueOptions{.group = overlong},
        EnqueueOptions{.key = overlong}, EnqueueOptions{.deduplicate = overlong},
        EnqueueOptions{.window = 1s}, EnqueueOptions{.deduplicate = "k", .debounce = true},
        EnqueueOptions{.max_deliveries = 0}}) {
    BOOST_CHECK_THROW(site.put(1, options), InvalidArgument);
  }
  BOOST_TEST(site.stats().depth() == 0U);
}

ON_EACH_STORE(the_largest_message_arrives_whole_and_one_byte_more_is_refused) {
  const std::string largest(limits::message_size.most - 2, 'x');
  BOOST_TEST(
      contains(refusal<LimitExceeded>(site.runtime().enqueue(texts, largest, {.attributes = {{"a", "bc"}}})),
               "message size"));
  const QueueHandle queue = site.runtime().queue(texts.name());
  BOOST_TEST(got(queue.stats()).depth() == 0U);

  const std::string id = got(site.runtime().enqueue(texts, largest, {.attributes = {{"a", "b"}}})).id;
  BOOST_TEST(got(queue.list(MessageState::ready)).messages.at(0).abridged);
  BOOST_CHECK(got(queue.peek(id)).payload == largest);
  const Consumer consumer =
      site.runtime().consume(texts, [&](MessageContext& context, const std::string& payload) {
        site.seen.add(payload == largest && context.attributes().at("a") == "b" ? 1 : 0);
      });
  BOOST_TEST(site.sees(1));
  got(consumer.drain());
  BOOST_TEST(site.seen.all() == Ints{1});
}

ON_EACH_STORE(a_queues_own_limits_bind_a_process_that_has_not_heard_of_them) {
  const QueueHandle queue = site.runtime().queue(texts.name());
  got(queue.enqueue(Envelope{"first"}));
  got(site.other().queue(texts.name()).configure({.max_size = 3, .max_depth = 3}));
  const std::vector<Enqueued> results =
      got(queue.enqueue_all({Envelope{"abc"}, Envelope{"abcd"}, Envelope{"a", {.priority = 77}},
                             Envelope{"b", {.delay = 1h}}, Envelope{"c"}}));
  const auto error = [&](std::size_t at) { return Failure::from(results.at(at).error); };
  BOOST_TEST((!results[0].error && !results[3].error));
  BOOST_TEST(error(1).is<LimitExceeded>());
  BOOST_TEST(error(2).is<InvalidArgument>());
  BOOST_TEST(error(4).is<QueueFull>());
  BOOST_TEST(contains(refusal<QueueFull>(queue.enqueue(Envelope{"d"})), "queue full"));
  BOOST_TEST(got(queue.stats()).depth() == 3U);

  got(site.other().queue(texts.name()).configure({}));
  got(queue.enqueue(Envelope{"long enough"}));
}

ON_EACH_STORE(a_group_has_one_message_in_flight_in_order_and_holds_up_no_other) {
  site.put(1, {.priority = 7, .group = "a"});
  site.put(2, {.priority = 0, .group = "a"});
  site.put(3, {.group = "a"});
  site.put(10, {.delay = 1h, .group = "b"});
  site.put(11, {.group = "b"});
  site.put(20);
  site.hold({.concurrency = 1});
  BOOST_TEST(site.sees(2));
  BOOST_TEST(site.nothing_else_comes());
  BOOST_TEST(site.seen.all() == (Ints{20, 1, -1}));
  BOOST_TEST(site.stats().held_back == 3U);

  got(site.held(1).nack(0s));
  got(site.held(3).reject("dies"));
  got(site.held(4).acknowledge());
  got(site.held(5).acknowledge());
  BOOST_TEST(site.seen.all() == (Ints{20, 1, -1, 1, 2, 3}));
}

ON_EACH_STORE(a_delayed_message_keeps_its_due_time_when_it_becomes_the_head) {
  const std::string head = site.put(1, {.group = "a"});
  const std::string next = site.put(2, {.delay = 1h, .group = "a"});
  const Time due = site.peek(next).time;
  got(site.queue().remove({head}));
  BOOST_TEST(!site.peek(next).held_back);
  BOOST_CHECK(site.peek(next).time == due);
}

ON_EACH_STORE(any_message_of_a_group_can_be_deleted) {
  Texts ids;
  for (const int payload : numbers(0, 7)) ids.push_back(site.put(payload, {.group = "a"}));
  BOOST_TEST(got(site.queue().remove({ids[3], ids[0], ids[6], ids[4]})) == 4U);
  site.put(7, {.group = "a"});
  site.collect({.concurrency = 4});
  got(site.queue().drained());
  BOOST_TEST(site.seen.all() == (Ints{1, 2, 5, 7}));
}

ON_EACH_STORE(groups_keep_their_order_under_racing_producers_consumers_and_failures) {
  constexpr int each = 300;
  constexpr int groups = 5;
  const auto handler = [&site](MessageContext& context, int payload) {
    if (payload % 7 == 0 && context.delivery() == 1) throw std::runtime_error{"once"};
    site.seen.add(payload);
  };
  const auto produce = [&](Runtime* runtime, int first) {
    runtime->consume(jobs, handler, {.concurrency = 3, .retry = at_once(3)});
    for (const int payload : numbers(first, first + each)) {
      const auto stored = runtime->enqueue(jobs, payload, {.group = std::to_string(payload % groups)});
      if (payload % 10 == 9) got(stored);
    }
  };
  auto beside = std::async(std::launch::async, produce, &site.other(), each);
  produce(&site.runtime(), 0);
  beside.get();
  BOOST_REQUIRE(site.reaches(&QueueStats::acknowledged, std::uint64_t{2} * each));

  std::map<std::pair<int, int>, Ints> by_producer_and_group;
  for (const int payload : site.seen.all())
    by_producer_and_group[{payload / each, payload % groups}].push_back(payload);
  for (const auto& [which, payloads] : by_producer_and_group) BOOST_TEST(std::ranges::is_sorted(payloads));
  BOOST_TEST(site.seen.sorted() == numbers(0, 2 * each));
}

ON_EACH_STORE(a_deduplication_key_lives_until_its_message_is_done_dead_or_deleted) {
  const auto again = [&] { return got(site.runtime().enqueue(jobs, 1, {.deduplicate = "k"})); };
  site.hold();
  const Enqueued first = again();
  site.held(0);
  const Enqueued duplicate = again();
  BOOST_TEST((!first.duplicate && duplicate.duplicate && duplicate.id == first.id));
  BOOST_TEST(!got(site.runtime().enqueue(texts, "", {.deduplicate = "k"})).duplicate);

  got(site.held(0).acknowledge());
  BOOST_TEST(!again().duplicate);
  got(site.held(1).reject("dies"));
  got(site.queue().pause());
  const Enqueued third = again();
  BOOST_TEST(!third.duplicate);
  // The dead one gave the key up, and neither its redrive nor its deletion touches it again.
  BOOST_TEST(got(site.queue().redrive_all()) == 1U);
  BOOST_TEST(got(site.queue().remove({site.held(1).id()})) == 1U);
  BOOST_TEST(again().duplicate);
  got(site.queue().remove({third.id}));
  BOOST_TEST(!again().duplicate);
  BOOST_TEST(site.stats().duplicates == 2U);
}

ON_EACH_STORE(duplicates_within_one_batch_are_found) {
  const Envelope message = jobs.message(1, {.deduplicate = "k"});
  const std::vector<Enqueued> results = got(site.queue().enqueue_all({message, message}));
  BOOST_TEST((results[1].duplicate && results[1].id == results[0].id));
  BOOST_TEST(site.stats().ready == 1U);
}

ON_EACH_STORE(a_window_outlasts_its_message_and_duplicates_do_not_prolong_it) {
  site.collect();
  const std::string id = site.put(1, {.deduplicate = "long", .window = 1h});
  BOOST_REQUIRE(site.reaches(&QueueStats::acknowledged, 1));
  BOOST_TEST(site.put(1, {.deduplicate = "long", .window = 1h}) == id);

  const Time start = site.now();
  const std::string first = site.put(2, {.deduplicate = "short", .window = 200ms});
  BOOST_TEST(site.in_time([&] { return site.put(2, {.deduplicate = "short", .window = 200ms}) != first; }));
  BOOST_CHECK(site.now() >= start + 200ms);
}

ON_EACH_STORE(a_debounced_message_is_replaced_while_it_is_delayed) {
  const std::string id = site.put(1, {.delay = 1h, .deduplicate = "k", .debounce = true});
  BOOST_TEST(site.put(2, {.delay = 2h, .deduplicate = "k", .debounce = true}) == id);
  BOOST_CHECK(site.peek(id).time > site.now() + 1h);
  BOOST_TEST(site.put(3, {.delay = 1ms, .deduplicate = "k", .debounce = true}) == id);
  site.hold();
  BOOST_REQUIRE(site.in_time([&] { return site.seen.size() == 1; }));
  BOOST_TEST(site.seen.all() == Ints{3});

  const std::string next = site.put(4, {.delay = 1h, .deduplicate = "k", .debounce = true});
  BOOST_TEST(next != id);
  got(site.held(0).acknowledge());
  BOOST_TEST(site.put(5, {.delay = 1h, .deduplicate = "k", .debounce = true}) == next);
}

ON_EACH_STORE(a_step_enqueues_exactly_once_and_only_if_it_commits) {
  got(site.queue().configure({.max_depth = 1}));
  Flow<int, int> flow{"sender"};
  flow.start_step("send").retry(at_once(2)).execute([](Context& context, int count) {
    for (const int payload : numbers(0, count))
      context.enqueue(jobs, context.attempt() * 1000 + payload, {.group = "g"});
    if (context.attempt() == 1) throw std::runtime_error{"not yet"};
    return complete(count);
  });
  site.runtime().host(flow);
  got(site.runtime().flow(flow, "one").start(300));
  BOOST_TEST(site.reaches(&QueueStats::ready, 300));
  site.collect();
  got(site.queue().drained());
  BOOST_TEST(site.seen.all() == numbers(2000, 2300));
}

Future<std::string> enqueue_from_a_coroutine(Runtime* runtime) {
  co_return (co_await runtime->enqueue(jobs, 1,
                                       {.delay = 1h, .group = "a group whose name is too long to be inline"}))
      .id;
}

BOOST_AUTO_TEST_CASE(an_enqueue_with_options_can_be_awaited) {
  Site site;
  BOOST_TEST(site.peek(got(enqueue_from_a_coroutine(&site.runtime()))).state == MessageState::delayed);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
