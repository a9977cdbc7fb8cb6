#include <future>

#include <weir/limits.hpp>

#include "persistence/redis/decoder.hpp"
#include "persistence/redis/encoder.hpp"
#include "persistence/redis/handshake.hpp"
#include "test/persistence/fixtures.hpp"
#include "test/persistence/proxy.hpp"

using namespace weir;
using namespace weir::test;

namespace {

/// One store behind an unreliable network, and one that reaches the same server directly.
struct Network {
  RedisServer server;
  Proxy proxy{server};
  Opened remote{proxy.url()};
  Opened direct{server.url()};

  /// Calls made from a continuation, on the store's thread, are all ready when it forms the next batch.
  std::vector<Future<CommitResult>> commit_as_one_batch(const std::vector<Commit>& commits) {
    proxy.cut();
    const auto sent = remote.store->now().then([&](Time) {
      std::vector<Future<CommitResult>> results;
      results.reserve(commits.size());
      for (const Commit& commit : commits) results.push_back(remote.store->commit(commit));
      return results;
    });
    proxy.mend();
    return sent.get();
  }

  void wait_for_loss() {
    BOOST_REQUIRE(eventually([this] { return proxy.is_cut(); }));
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(redis_outage)

BOOST_FIXTURE_TEST_CASE(commits_that_are_ready_together_share_a_round_trip_up_to_the_limits, Network) {
  const auto round_trips = [&](std::size_t count, std::size_t size) {
    server.command({"CONFIG", "RESETSTAT"});
    std::vector<Commit> commits(count, append(std::string(size, 'v')));
    commits.back().scope = "another";
    BOOST_TEST(commit_as_one_batch(commits).back().get().status == applied);
    const std::string statistics = server.command({"INFO", "commandstats"});
    const std::string_view label = "cmdstat_evalsha:calls=";
    // One was for the call whose continuation made the commits.
    return std::stoi(statistics.substr(statistics.find(label) + label.size())) - 1;
  };
  BOOST_TEST(round_trips(limits::batch_calls, 1) == 1);
  BOOST_TEST(round_trips(limits::batch_calls + 1, 1) == 2);
  BOOST_TEST(round_trips(2, limits::batch_size / 2 - 100) == 1);
  BOOST_TEST(round_trips(2, limits::batch_size / 2) == 2);
}

BOOST_FIXTURE_TEST_CASE(a_transfer_whose_reply_is_lost_gives_the_members_that_it_still_holds, Network) {
  direct.write({SetScore{"from", "a", 1}, SetScore{"from", "b", 2}, SetScore{"from", "c", 3}});
  proxy.lose_reply_to("transfer");
  const auto moved = remote.store->transfer({scope, {}, {"from"}, "index", 2, 1h});
  wait_for_loss();
  direct.write({SetScore{"index", "a", 5}});
  proxy.mend();
  BOOST_TEST(moved.get().members == std::vector<std::string>{"b"});
  BOOST_TEST(text(direct.store->range(scope, "from", {}).get()) == "c=3");
}

BOOST_FIXTURE_TEST_CASE(commits_whose_reply_is_lost_get_their_first_answers_even_after_a_restart, Network) {
  proxy.lose_reply_to("second");
  Commit first = append("first", {RecordIs{"a", {}}});
  first.writes.insert(first.writes.end(), {Put{"a", "1"}, SetScore{"index", "m", 0, true}});
  const auto results = commit_as_one_batch(
      {first, append("refused", {RecordExists{"a"}, RecordExists{"b"}}), append("second")});
  wait_for_loss();
  server.restart();
  direct.write({Put{"b", "lets the refused commit pass"}});
  proxy.mend();

  BOOST_TEST(results[0].get().status == applied);
  BOOST_TEST(direct.page() == text({{"m", millis(results[0].get().time)}}));
  BOOST_TEST(results[1].get().status == guard_failed);
  BOOST_TEST(results[1].get().failed_guard == 1U);
  BOOST_TEST(results[2].get().status == applied);
  BOOST_TEST(direct.log("log") == "first second");
}

BOOST_FIXTURE_TEST_CASE(a_release_whose_reply_is_lost_is_applied_though_the_lease_has_moved_on, Network) {
  Commit last = append("farewell");
  last.owner = {
      .lease = "lease", .fence = remote.acquire("one").fence.value(), .sequence = 1, .release = true};
  proxy.lose_reply_to("farewell");
  const auto result = remote.store->commit(last);
  wait_for_loss();
  BOOST_CHECK(direct.acquire("two").fence);
  proxy.mend();
  BOOST_TEST(result.get().status == applied);
  BOOST_TEST(direct.log("log") == "farewell");
  BOOST_TEST(direct.inspect().holder == "two");
}

BOOST_FIXTURE_TEST_CASE(an_acquire_whose_reply_is_lost_gets_the_same_grant, Network) {
  direct.acquire("crashed", 0s);
  proxy.lose_reply_to("successor");
  const auto grant = remote.store->acquire(scope, "lease", "successor", 1h, {});
  wait_for_loss();
  const Time expires = direct.inspect().expires;
  proxy.mend();
  BOOST_TEST(grant.get().took_over);
  BOOST_CHECK(grant.get().state.expires == expires);
  BOOST_TEST(remote.write_as({"lease", grant.get().fence.value(), 1}) == applied);
}

BOOST_FIXTURE_TEST_CASE(a_request_that_arrives_after_its_repeat_does_nothing, Network) {
  proxy.delay_request("belated");
  BOOST_TEST(remote.store->commit(append("belated", {RecordExists{"a"}})).get().status == guard_failed);
  remote.write({Put{"a", "1"}});
  proxy.deliver_delayed();
  BOOST_TEST(direct.log("log") == "");
}

BOOST_FIXTURE_TEST_CASE(a_watch_wakes_for_what_was_appended_while_it_was_cut_off, Network) {
  const Wakes wakes{*remote.store, "log"};
  proxy.cut();
  direct.write({Append{"log", "a"}});
  proxy.mend();
  BOOST_TEST(eventually([&] { return wakes.count() >= 2; }));
  direct.write({Append{"log", "b"}});
  BOOST_TEST(eventually([&] { return wakes.count() >= 3; }));
}

BOOST_FIXTURE_TEST_CASE(a_commit_is_not_repeated_once_its_mark_may_have_expired, StoreIn<Redis>) {
  const Signal stop;
  const RedisUrl address = parse_url(url).value();
  redis::Connection connection{address.servers.at(0), nullptr, stop};
  const redis::Sender sender{address.prefix, "sender", redis::prepare(connection, address, false)};
  Call call{.id = 1, .request = append("x"), .batch = 1};
  const Millis past = millis(store->now().get()) - 1;
  const redis::Reply reply = connection.call(redis::encode(std::array{&call}, sender, past));
  const Answer answer = redis::decode(call.request, redis::element(*reply, 1), url);
  BOOST_CHECK_THROW(std::rethrow_exception(std::get<std::exception_ptr>(answer)), OutcomeUnknown);
  BOOST_TEST(log("log") == "");
}

BOOST_FIXTURE_TEST_CASE(every_commit_is_applied_once_and_in_order_however_often_redis_is_killed,
                        StoreIn<Redis>) {
  std::vector<Future<CommitResult>> results;
  std::string expected = "start";
  write({Append{"log", expected}});
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 2000; ++i) {
      const std::string value = std::to_string(results.size());
      results.push_back(store->commit(append(value)));
      expected += ' ' + value;
    }
    results[results.size() - 2000].get();
    server.restart();
  }
  BOOST_TEST(std::ranges::all_of(results, [](const auto& result) { return result.get().status == applied; }));
  BOOST_CHECK(log("log") == expected);
}

BOOST_AUTO_TEST_CASE(an_owner_learns_of_the_commits_that_a_relaxed_server_lost) {
  RedisServer forgetful{{"--appendonly", "no"}};
  const Opened s{forgetful.url() + "?durability=relaxed"};
  const Fence fence = s.acquire("one").fence.value();
  forgetful.command({"SAVE"});
  BOOST_TEST(s.write_as({"lease", fence, 1}) == applied);
  forgetful.restart();
  BOOST_TEST(s.write_as({"lease", fence, 2}) == gap);
}

BOOST_FIXTURE_TEST_CASE(a_lease_that_ran_out_in_an_outage_is_left_to_its_holder_for_a_period,
                        StoreIn<Redis>) {
  const Fence fence = Opened{url}.acquire("one", 0s).fence.value();
  server.freeze();
  const auto grant = store->now().then([&](Time) { return store->acquire(scope, "lease", "two", 3s, {}); });
  // In many parts, as the store cannot count a time in which this process stood still before it called.
  for (int part = 0; part < 25; ++part) BOOST_REQUIRE(!grant.wait_for(100ms));
  server.thaw();
  BOOST_CHECK(!grant.get().fence);
  BOOST_CHECK(store->acquire(scope, "free", "two", 3s, {}).get().fence);
  BOOST_TEST(write_as({"lease", fence, 1}) == applied);
  BOOST_TEST(eventually([&] { return acquire("two", 3s).took_over; }));
}

BOOST_FIXTURE_TEST_CASE(a_flushed_script_is_loaded_again, StoreIn<Redis>) {
  server.command({"SCRIPT", "FLUSH"});
  store->commit(append("a"));
  store->commit(append("b"));
  BOOST_TEST(log("log") == "a b");
}

BOOST_FIXTURE_TEST_CASE(a_frozen_server_fails_calls_by_their_deadline_but_an_owner_waits, Redis) {
  Commit owned = append("owned");
  owned.owner = {"lease", Opened{url}.acquire("one").fence.value(), 1};
  const Opened s = open_impatient(url);
  server.freeze();
  const auto result = s.store->commit(owned);
  BOOST_CHECK_THROW(s.write({Append{"log", "never sent"}}), OutcomeUnknown);
  BOOST_CHECK_THROW(s.value("a"), OutcomeUnknown);
  BOOST_TEST(!result.ready());
  server.thaw();
  BOOST_TEST(result.get().status == applied);
}

BOOST_FIXTURE_TEST_CASE(closing_does_not_wait_for_a_frozen_server, StoreIn<Redis>) {
  const Wakes wakes{*store, "log"};
  server.freeze();
  // Too large for the socket's buffers, so that the store is left in the middle of sending.
  const auto result =
      store->commit({scope, Ownership{"lease", "fence"}, {}, {Put{"a", std::string(16 << 20, 'v')}}});
  store->close();
  BOOST_CHECK_THROW(result.get(), ShutDown);
}

BOOST_FIXTURE_TEST_CASE(opening_waits_for_an_absent_server_until_the_deadline, Network) {
  proxy.cut();
  BOOST_TEST(contains(message_of<OutcomeUnknown>([&] { open_store(proxy.url(), {.deadline = 50ms}); }),
                      proxy.url()));
  const LogLines log;
  auto opening = std::async(std::launch::async, [&] { return Opened{proxy.url(), {.log = log.sink()}}; });
  BOOST_TEST(log.come_to_hold("waiting for the store"));
  proxy.mend();
  BOOST_TEST(opening.get().value("a") == "absent");
  BOOST_TEST(log.come_to_hold("is back"));
}

BOOST_FIXTURE_TEST_CASE(work_waits_while_a_reconnection_finds_unsafe_settings, Redis) {
  const LogLines log;
  const Opened s{url, {.log = log.sink()}};
  server.command({"CONFIG", "SET", "appendfsync", "everysec"});
  server.command({"CLIENT", "KILL", "TYPE", "normal"});
  const auto result = s.store->commit(append("a"));
  BOOST_TEST(log.come_to_hold("appendfsync is everysec"));
  BOOST_TEST(!result.ready());
  server.command({"CONFIG", "SET", "appendfsync", "always"});
  BOOST_TEST(result.get().status == applied);
}

BOOST_FIXTURE_TEST_CASE(work_waits_while_the_server_takes_no_writes, Redis) {
  const LogLines log;
  const Opened s{url, {.log = log.sink()}};
  server.command({"CONFIG", "SET", "min-replicas-to-write", "1"});
  const auto result = s.store->commit(append("a"));
  BOOST_TEST(log.come_to_hold("NOREPLICAS"));
  server.command({"CONFIG", "SET", "min-replicas-to-write", "0"});
  BOOST_TEST(result.get().status == applied);
  BOOST_TEST(s.log("log") == "a");
}

BOOST_AUTO_TEST_SUITE_END()
