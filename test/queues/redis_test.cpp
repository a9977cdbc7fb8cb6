// What only a server can do: fill up, go away, and count its commands.

#include <future>

#include "test/queues/fixture.hpp"
#include "test/support/redis_deployments.hpp"

namespace weir::test {

BOOST_AUTO_TEST_SUITE(redis)

struct OwnServer {
  int scripts_run() const {
    const std::string statistics = server.command({"INFO", "commandstats"});
    const std::string_view label = "cmdstat_evalsha:calls=";
    const std::size_t at = statistics.find(label);
    return at == std::string::npos ? 0 : std::stoi(statistics.substr(at + label.size()));
  }

  /// Waits until no script has run for a while, and gives the count.
  int settle_down() const {
    int count = scripts_run();
    // Several rounds, as one may be quiet only because the machine stood still.
    for (int quiet = 0; quiet < 3;) {
      std::this_thread::sleep_for(250ms);
      const int before = std::exchange(count, scripts_run());
      quiet = count == before ? quiet + 1 : 0;
    }
    return count;
  }

  /// Its deadline is so short that opening may miss it on a busy machine.
  std::unique_ptr<Runtime> impatient() {
    RuntimeOptions options = site.options();
    options.deadline = 4s;
    for (;;) {
      try {
        return std::make_unique<Runtime>(options);
      } catch (const OutcomeUnknown&) {
        continue;
      }
    }
  }

  RedisServer server;
  Site site{server.url()};
};

BOOST_FIXTURE_TEST_CASE(an_idle_consumer_sends_nothing_until_a_message_comes, OwnServer) {
  site.put(0, {.delay = 1h});
  site.runtime().consume(jobs, [this](int) {
    site.seen.add(scripts_run());
    site.gate.pass();
  });
  const int before = settle_down();
  std::this_thread::sleep_for(1100ms);
  BOOST_TEST(scripts_run() <= before + 1);
  const int idle = scripts_run();
  site.put(1);
  BOOST_REQUIRE(site.sees(1));
  BOOST_TEST(site.seen.all()[0] - idle <= 3);
  site.gate.open();
}

BOOST_FIXTURE_TEST_CASE(single_enqueues_share_commits, OwnServer) {
  site.put(0);
  const int before = settle_down();
  server.freeze();
  std::vector<Future<Enqueued>> stored;
  for (const int payload : numbers(0, 1000)) stored.push_back(site.runtime().enqueue(jobs, payload));
  server.thaw();
  for (const Future<Enqueued>& one : stored) got(one);
  BOOST_TEST(scripts_run() - before <= 3);
}

BOOST_FIXTURE_TEST_CASE(a_full_server_refuses_enqueues_and_still_drains, OwnServer) {
  site.put_all(20, {.group = "g"});
  site.put_all(180);
  server.command({"CONFIG", "SET", "maxmemory", "1"});
  BOOST_CHECK_THROW(site.put(1), StoreFull);
  BOOST_CHECK_THROW(site.put(1, {.group = "g", .deduplicate = "k"}), StoreFull);
  BOOST_TEST(site.stats().depth() == 200U);
  const auto handler = [](MessageContext& context, int payload) {
    if (payload == 5 && context.delivery() == 1) throw std::runtime_error{"once"};
  };
  site.runtime().consume(jobs, handler, {.retry = at_once(2)});
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 200));
}

BOOST_FIXTURE_TEST_CASE(a_drained_queue_leaves_only_its_counters, OwnServer) {
  got(site.queue().configure({.max_in_flight_per_key = 2, .key_breaker = KeyBreaker{}}));
  const std::string large(2 * limits::inline_payload_size, 'x');
  site.put_all(20, {.group = "g", .key = "k", .attributes = {{"large", large}}});
  site.put_all(20, {.key = "k"});
  site.put(1, {.deduplicate = "until done"});
  site.put(1, {.deduplicate = "window", .window = 10ms});
  site.put(1, {.attributes = {{"large", large}}});
  site.collect({.concurrency = 4});
  got(site.queue().drained());
  const std::string key = "weir:{queue:jobs}";
  BOOST_TEST(eventually([&] { return server.command({"HLEN", key + "r:"}) == "2"; }));
  BOOST_TEST(server.command({"KEYS", key + "i:*"}) == "");
}

BOOST_FIXTURE_TEST_CASE(a_damaged_record_holds_up_neither_its_group_nor_its_key, OwnServer) {
  const std::string id = site.put(1, {.group = "g", .deduplicate = "k"});
  const std::string vanished = site.put(2, {.group = "g"});
  site.put(3, {.group = "g"});
  server.command({"HSET", "weir:{queue:jobs}r:", id, "\xff\xff"});
  server.command({"HDEL", "weir:{queue:jobs}r:", vanished});
  site.collect({.visibility = 500ms});
  got(site.queue().drained());
  BOOST_TEST(site.seen.all().at(0) == 3);
  BOOST_TEST(contains(site.peek(id).last_error, "cannot be decoded"));
  BOOST_TEST(site.put(4, {.group = "g", .deduplicate = "k"}) != id);
  BOOST_TEST(site.sees(2));
}

BOOST_FIXTURE_TEST_CASE(an_enqueue_whose_outcome_is_unknown_gives_its_id, OwnServer) {
  const std::unique_ptr<Runtime> runtime = impatient();
  BOOST_REQUIRE(
      eventually([&] { return !got(runtime->enqueue_all(jobs, {jobs.message(0)})).front().error; }));
  // A try that missed its deadline may have been stored too.
  const std::uint64_t before = site.stats().ready;
  server.freeze();
  std::string id;
  try {
    got(runtime->enqueue(jobs, 7));
  } catch (const EnqueueUnknown& unknown) {
    id = unknown.id;
    BOOST_TEST(contains(unknown.what(), id));
  }
  server.thaw();
  BOOST_REQUIRE(site.reaches(&QueueStats::ready, before + 1));
  BOOST_TEST(Codec<int>::decode(site.peek(id).payload.value()) == 7);
}

BOOST_FIXTURE_TEST_CASE(a_failed_acknowledgement_can_be_tried_again_even_if_it_took_effect, OwnServer) {
  const std::unique_ptr<Runtime> runtime = impatient();
  site.put(1);
  Collected<MessageContext> contexts;
  const Consumer consumer = runtime->consume(jobs, [&](MessageContext& context) {
    context.cancel_auto_acknowledge();
    contexts.add(context);
  });
  BOOST_REQUIRE(eventually([&] { return contexts.size() == 1; }));
  consumer.pause();
  settle_down();
  server.freeze();
  BOOST_TEST(contains(refusal<AcknowledgementError>(contexts.all()[0].acknowledge()), "did not answer"));
  server.thaw();
  BOOST_TEST(
      eventually([&] { return refusal<Error>(contexts.all()[0].acknowledge()) == "nothing was thrown"; }));
  BOOST_TEST(site.stats().acknowledged == 1U);
}

BOOST_FIXTURE_TEST_CASE(an_automatic_acknowledgement_is_retried_without_another_call, OwnServer) {
  const std::unique_ptr<Runtime> runtime = impatient();
  site.put(1);
  runtime->consume(jobs, [this](int) { site.gate.pass(); });
  BOOST_REQUIRE(site.gate.reached());
  server.kill();
  site.gate.open();
  for (int deadlines = 0; deadlines < 2; ++deadlines)
    BOOST_CHECK_THROW(got(runtime->queues()), OutcomeUnknown);
  server.restart();
  BOOST_TEST(site.reaches(&QueueStats::acknowledged, 1));
  BOOST_TEST(site.stats().expiries == 0U);
}

BOOST_AUTO_TEST_CASE(an_expired_lease_that_nobody_reclaimed_still_works_after_an_outage) {
  RedisServer server;
  Gate gate;
  // Its clock stands still, so that it has no cause to look at the queue.
  Runtime runtime{{.store = server.url(),
                   .log = [](LogLevel, std::string_view) {},
                   .clock = std::make_shared<ManualClock>()}};
  const std::string id = got(runtime.enqueue(jobs, 1)).id;
  const Consumer consumer = runtime.consume(jobs, [&](int) { gate.pass(); });
  BOOST_REQUIRE(gate.reached());
  consumer.pause();
  BOOST_REQUIRE(server.command({"ZADD", "weir:{queue:jobs}i:flight", "XX", "CH", "1", id}) == "1");
  server.kill();
  gate.open();
  server.restart();
  got(runtime.queue(jobs.name()).drained());
  const QueueStats stats = got(runtime.queue(jobs.name()).stats());
  BOOST_TEST(stats.acknowledged == 1U);
  BOOST_TEST(stats.expiries == 0U);
}

BOOST_AUTO_TEST_CASE(a_delivery_whose_taking_the_store_has_lost_settles_nothing) {
  RedisServer server;
  Gate gate;
  Runtime runtime{{.store = server.url()}};
  const QueueHandle queue = runtime.queue(jobs.name());
  const std::string id = got(runtime.enqueue(jobs, 1, {.group = "g"})).id;
  const Promise<void> settled;
  runtime.consume(jobs, [&](MessageContext& context) {
    gate.pass();
    settled.follow(context.acknowledge());
  });
  BOOST_REQUIRE(gate.reached());
  got(queue.pause());
  const std::string indexes = "weir:{queue:" + jobs.name() + "}i:";
  BOOST_REQUIRE(server.command({"ZREM", indexes + "flight", id}) == "1");
  server.command({"ZADD", indexes + "line:5", "0", id});
  gate.open();
  BOOST_CHECK_THROW(got(settled.future()), LeaseLost);
  got(queue.resume());
  got(queue.drained());
  BOOST_TEST(got(queue.stats()).acknowledged == 1U);
}

BOOST_AUTO_TEST_CASE(a_duplicate_is_answered_only_once_a_replica_holds_the_first) {
  ReplicatedRedis redis{0};
  const RedisServer replica;
  redis.attach(replica);
  const Client one{{.store = redis.primary().url()}};
  const Client other{{.store = redis.primary().url()}};
  got(other.enqueue(jobs, 0));
  got(one.enqueue(jobs, 0));
  replica.freeze();
  const Future<Enqueued> first = one.enqueue(jobs, 1, {.deduplicate = "once"});
  BOOST_REQUIRE(redis.primary().comes_to_say({"HKEYS", "weir:{queue:" + jobs.name() + "}r:"}, "unique:once"));
  const Future<Enqueued> second = other.enqueue(jobs, 1, {.deduplicate = "once"});
  BOOST_TEST(!second.wait_for(200ms));
  replica.thaw();
  BOOST_TEST(got(second).id == got(first).id);
}

BOOST_AUTO_TEST_CASE(a_stop_ends_five_seconds_after_its_grace_even_without_the_store) {
  RedisServer server;
  const auto clock = std::make_shared<ManualClock>();
  Gate gate;
  Runtime runtime{{.store = server.url(), .log = [](LogLevel, std::string_view) {}, .clock = clock}};
  got(runtime.enqueue(jobs, 1));
  const Consumer consumer =
      runtime.consume(jobs, [&](MessageContext& context) { gate.pass(context.stop_token()); });
  BOOST_REQUIRE(gate.reached());
  server.kill();
  const Future<void> stopped = consumer.stop();
  BOOST_TEST(eventually(
      [&] {
        clock->advance(1s);
        return stopped.ready();
      },
      10s));
}

BOOST_FIXTURE_TEST_CASE(a_rejection_that_failed_is_repeated_at_the_return_and_not_acknowledged, OwnServer) {
  const std::unique_ptr<Runtime> runtime = impatient();
  const std::string id = site.put(1);
  Gate returning;
  runtime->consume(jobs, [&](MessageContext& context) {
    site.gate.pass();
    site.log.add(refusal<AcknowledgementError>(context.reject("not for us")));
    returning.pass();
  });
  BOOST_REQUIRE(site.gate.reached());
  server.kill();
  site.gate.open();
  BOOST_REQUIRE(returning.reached());
  server.restart();
  returning.open();
  BOOST_TEST(site.reaches(&QueueStats::dead, 1));
  BOOST_TEST(site.peek(id).last_error == "not for us");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
