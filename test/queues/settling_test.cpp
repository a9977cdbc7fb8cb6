#include <future>

#include "test/queues/fixture.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(settling)

ON_EACH_STORE(a_handler_that_returns_has_its_message_acknowledged_and_deleted) {
  const std::string id = site.put(7);
  site.collect();
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 1));
  BOOST_TEST(site.seen.all() == Ints{7});
  BOOST_TEST(site.stats().depth() == 0U);
  BOOST_TEST(contains(refusal<NotFound>(site.queue().peek(id)), id));
}

ON_EACH_STORE(the_context_describes_the_message_and_the_delivery) {
  const Time before = site.now();
  const std::string id = site.put(7, {.group = "g", .key = "k", .attributes = {{"trace", "t"}, {"", ""}}});
  site.hold();
  const MessageContext first = site.held(0);
  BOOST_TEST(first.id() == id);
  BOOST_TEST(first.idempotency_key() == id);
  BOOST_TEST(first.group() == "g");
  BOOST_TEST(first.key() == "k");
  BOOST_CHECK((first.attributes() == MessageAttributes{{"trace", "t"}, {"", ""}}));
  BOOST_CHECK(before <= first.enqueued() && first.enqueued() <= site.now());
  BOOST_TEST(first.delivery() == 1);
  BOOST_TEST(!first.auto_acknowledge());

  got(first.nack(0s));
  BOOST_TEST(site.held(1).id() == id);
  BOOST_TEST(site.held(1).delivery() == 2);
}

ON_EACH_STORE(an_empty_payload_differs_from_an_absent_one) {
  got(site.queue().enqueue(Envelope{""}));
  got(site.queue().enqueue(Envelope{std::nullopt}));
  site.runtime().consume(jobs, [&site](MessageContext& context) {
    site.seen.add((context.payload() ? 10 : 20) + (context.auto_acknowledge() ? 1 : 0));
  });
  BOOST_TEST(site.sees(2));
  BOOST_TEST(site.seen.all() == (Ints{11, 21}));
}

ON_EACH_STORE(acknowledgements_from_many_threads_share_one_result) {
  site.put(1);
  site.hold();
  const MessageContext context = site.held(0);
  std::vector<std::future<void>> threads(8);
  for (auto& thread : threads) thread = std::async(std::launch::async, [&] { got(context.acknowledge()); });
  for (auto& thread : threads) thread.get();
  got(context.acknowledge());
  BOOST_TEST(site.stats().acknowledged == 1U);
}

ON_EACH_STORE(the_first_settlement_wins) {
  site.put_all(2);
  site.hold();
  got(site.held(0).acknowledge());
  BOOST_TEST(contains(refusal<AcknowledgementError>(site.held(0).nack()), "settled already"));
  BOOST_TEST(contains(refusal<AcknowledgementError>(site.held(0).extend(1s)), "settled already"));
  got(site.held(1).nack(1h));
  BOOST_TEST(contains(refusal<AcknowledgementError>(site.held(1).acknowledge()), "settled already"));
  BOOST_TEST(site.stats().delayed == 1U);
}

ON_EACH_STORE(a_message_stays_acknowledged_when_its_handler_then_fails) {
  site.put(1);
  const Consumer consumer = site.runtime().consume(jobs, [](MessageContext& context) {
    context.acknowledge();
    throw std::runtime_error{"too late"};
  });
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 1));
  got(consumer.drain());
  BOOST_TEST(site.stats().failures + site.stats().depth() == 0U);
}

ON_EACH_STORE(a_failed_delivery_is_repeated_after_the_retry_policys_wait) {
  const std::string id = site.put(1, {.priority = 2});
  const auto failing = [&site](MessageContext& context) {
    site.times.add(site.now());
    throw std::runtime_error{"failure " + std::to_string(context.delivery())};
  };
  site.runtime().consume(jobs, failing, {.retry = {.attempts = 3, .delay = 40ms, .backoff = 3, .jitter = 0}});
  BOOST_REQUIRE(site.in_time([&] { return site.stats().dead == 1; }));

  const std::vector<Time> times = site.times.all();
  BOOST_REQUIRE_EQUAL(times.size(), 3U);
  BOOST_CHECK(times[1] - times[0] >= 40ms && times[2] - times[1] >= 120ms);
  const MessageInfo dead = site.peek(id);
  BOOST_TEST(dead.state == MessageState::dead);
  BOOST_TEST(dead.deliveries == 3);
  BOOST_TEST(dead.priority == 2);
  BOOST_TEST(dead.last_error == "failure 3");
  BOOST_CHECK(dead.time >= times[2]);
  BOOST_TEST(site.stats().failures == 3U);
  BOOST_TEST(site.stats().deaths == 1U);
}

ON_EACH_STORE(a_message_has_ten_deliveries_unless_it_names_its_own_number) {
  site.put(10);
  site.put(1, {.max_deliveries = 1});
  site.put(12, {.max_deliveries = 12});
  const auto failing = [&site](int payload) {
    site.seen.add(payload);
    throw std::runtime_error{"no"};
  };
  site.runtime().consume(jobs, failing, {.retry = {.delay = 0s}});
  BOOST_TEST(site.reaches(&QueueStats::dead, 3));
  for (const int payload : {1, 10, 12}) BOOST_TEST(std::ranges::count(site.seen.all(), payload) == payload);
}

ON_EACH_STORE(errors_choose_their_wait_or_end_the_retries) {
  const std::string later = site.put(0);
  site.put(1);
  site.put(2);
  const auto failing = [](int payload) {
    if (payload == 0) throw RetryAfter{"busy", 5h};
    if (payload == 1) throw PermanentError{"hopeless"};
    throw std::logic_error{"ignored"};
  };
  site.runtime().consume(jobs, failing, {.retry = {.ignore = {errors_of_type<std::logic_error>()}}});
  BOOST_TEST(site.reaches(&QueueStats::failures, 3));
  BOOST_TEST(site.stats().dead == 2U);
  BOOST_CHECK(site.peek(later).time > site.now() + 4h);
}

ON_EACH_STORE(an_own_policy_decides_on_retries) {
  struct Twice : CallPolicy {
    Verdict after(const CallResult& result) override {
      return result.attempt < 2 ? Verdict::retry_after(0s) : Verdict::give_up();
    }
  };
  const std::string id = site.put(1);
  site.runtime().consume(jobs, [](int) { throw std::runtime_error{"no"}; },
                         {.retry = {.attempts = 1}, .policy = [] { return std::make_unique<Twice>(); }});
  BOOST_TEST(site.reaches(&QueueStats::dead, 1));
  BOOST_TEST(site.peek(id).deliveries == 2);
}

ON_EACH_STORE(a_handler_can_nack_reject_and_release) {
  const std::string id = site.put(1);
  site.hold({.retry = after_a_day});
  got(site.held(0).release());
  BOOST_TEST(site.held(1).delivery() == 1);
  got(site.held(1).nack());
  BOOST_TEST(site.peek(id).state == MessageState::delayed);
  BOOST_CHECK(site.peek(id).time > site.now() + 59min);

  const std::string rejected = site.put(2);
  got(site.held(2).reject("not for us"));
  BOOST_TEST(site.peek(rejected).state == MessageState::dead);
  BOOST_TEST(site.peek(rejected).last_error == "not for us");

  const std::string last = site.put(3, {.max_deliveries = 1});
  got(site.held(3).nack(0s));
  BOOST_TEST(site.peek(last).state == MessageState::dead);
}

ON_EACH_STORE(a_message_that_cannot_be_decoded_is_dead_at_once_with_the_reason) {
  const std::string garbled = got(site.queue().enqueue(Envelope{"\xff\xff\xff"})).id;
  const std::string absent = got(site.queue().enqueue(Envelope{std::nullopt})).id;
  site.put(1);
  site.collect();
  BOOST_TEST(site.reaches(&QueueStats::dead, 2));
  BOOST_TEST(site.sees(1));
  BOOST_TEST(contains(site.peek(garbled).last_error, "cannot be decoded"));
  BOOST_TEST(site.peek(garbled).deliveries == 1);
  BOOST_TEST(site.peek(garbled).payload.value() == "\xff\xff\xff");
  BOOST_TEST(contains(site.peek(absent).last_error, "no payload"));
}

ON_EACH_STORE(a_handler_that_returns_a_future_runs_until_that_is_set) {
  site.put_all(200);
  const std::vector<Promise<void>> promises(200);
  std::atomic<int> begun = 0;
  // The closure and the payload are promised to live until the future is set.
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-*-coroutine*)
  const auto handler = [&](const int& payload) -> Future<void> {
    const Future<void> released = promises.at(static_cast<std::size_t>(payload)).future();
    ++begun;
    co_await released;
    site.seen.add(payload);
  };
  const Consumer consumer =
      site.runtime().consume(jobs, handler, {.concurrency = 200, .retry = {.attempts = 1}});
  BOOST_REQUIRE(eventually([&] { return begun == 200; }));
  BOOST_TEST(site.stats().in_flight == 200U);
  promises.front().set_error(std::make_exception_ptr(std::runtime_error{"no"}));
  for (const Promise<void>& promise : promises) promise.set_value();
  got(consumer.drain());
  BOOST_TEST(site.stats().acknowledged == 199U);
  BOOST_TEST(site.stats().dead == 1U);
  BOOST_TEST(site.seen.sorted() == numbers(1, 200));
}

ON_EACH_STORE(a_handler_with_state_is_never_called_concurrently) {
  site.put_all(50);
  const auto counting = [&site, count = 0](int) mutable { site.seen.add(count++); };
  BOOST_CHECK_THROW(site.runtime().consume(jobs, counting, {.concurrency = 2}), InvalidArgument);
  const Consumer alone = site.runtime().consume(jobs, counting);
  BOOST_TEST(site.sees(50));
  BOOST_TEST(site.seen.all() == numbers(0, 50));
  got(alone.drain());

  site.put_all(50);
  site.runtime().consume(jobs, per_worker([counting] { return counting; }), {.concurrency = 4});
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 100));
}

BOOST_AUTO_TEST_CASE(options_out_of_range_are_refused) {
  Site site;
  const auto most = static_cast<int>(limits::concurrency.most);
  site.collect({.concurrency = most});
  BOOST_CHECK_THROW(site.collect({.concurrency = most + 1}), LimitExceeded);
  for (const ConsumerOptions& options :
       {ConsumerOptions{.concurrency = 0}, ConsumerOptions{.timeout = 0s},
        ConsumerOptions{.retry = {.attempts = 0}}, ConsumerOptions{.visibility = 0s},
        ConsumerOptions{.stop_timeout = -1s}}) {
    BOOST_CHECK_THROW(site.collect(options), InvalidArgument);
  }
  BOOST_CHECK_THROW(site.runtime().queue(""), InvalidArgument);
  BOOST_CHECK_THROW(site.runtime().queue(std::string(limits::name_size.most + 1, 'q')), LimitExceeded);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
