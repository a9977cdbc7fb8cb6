#include <weir/store_admin.hpp>

#include "test/persistence/fixtures.hpp"
#include "test/persistence/load.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Watched : SentinelRedis {
  Watched() : SentinelRedis{1} {}

  RedisServer& first = servers().front();
  RedisServer& second = servers().back();
};

}  // namespace

BOOST_AUTO_TEST_SUITE(sentinel)

BOOST_FIXTURE_TEST_CASE(every_commit_is_applied_once_when_the_primary_is_killed_under_load, Watched) {
  Load load{url(), {"owned", "unowned"}};
  BOOST_TEST(load.goes_on());
  sentinels().front().kill();
  first.kill();
  fail_over();
  first.restart();
  attach(first);
  BOOST_TEST(load.goes_on());
  load.finish_and_check();
  BOOST_TEST(describe_store(url()).primaries.at(0).address == second.address());
}

BOOST_FIXTURE_TEST_CASE(a_deposed_primary_that_still_takes_writes_gets_none_acknowledged, Watched) {
  Load load{url(), {"owned", "unowned"}};
  BOOST_TEST(load.goes_on());
  fail_over();
  BOOST_TEST(second.comes_to_say({"CLIENT", "LIST"}, "cmd=wait"));
  attach(first);
  BOOST_TEST(load.goes_on());
  load.finish_and_check();
}

BOOST_FIXTURE_TEST_CASE(calls_and_watches_leave_a_frozen_primary, Watched) {
  require_replicas(url(), 0);
  BOOST_TEST(second.comes_to_say({"GET", "weir:replicas"}, "0"));
  const Opened writer{url()};
  const Opened idle{url()};
  const Wakes wakes{*idle.store, "log"};
  first.freeze();
  const auto result = writer.store->commit(append("a"));
  fail_over();
  BOOST_TEST(result.get().status == applied);
  BOOST_TEST(eventually([&] { return wakes.count() > 1; }));
  BOOST_TEST(idle.log("log") == "a");
}

BOOST_FIXTURE_TEST_CASE(owners_learn_of_what_a_failover_rolled_back, Watched) {
  const Opened s{url()};
  const Fence kept = s.acquire("one").fence.value();
  s.write_as({"lease", kept, 1}, {Append{"log", "kept"}});
  require_replicas(url(), 0);
  BOOST_TEST(second.comes_to_say({"GET", "weir:replicas"}, "0"));
  // A password that the primary does not take keeps the replica from coming back.
  second.command({"CONFIG", "SET", "masterauth", "wrong"});
  second.command({"CLIENT", "KILL", "TYPE", "master"});
  BOOST_TEST(s.write_as({"lease", kept, 2}, {Append{"log", "lost"}}) == applied);
  const Fence lost = s.store->acquire(scope, "later", "one", 1h, {}).get().fence.value();
  first.kill();
  fail_over();

  BOOST_TEST(s.write_as({"lease", kept, 3}, {Append{"log", "after a gap"}}) == gap);
  BOOST_TEST(s.write_as({.lease = "lease", .fence = kept, .renew_for = 1h, .follows = 2}) == gap);
  BOOST_TEST(s.write_as({"later", lost, 1}, {Append{"log", "under a lost grant"}}) == fenced);
  BOOST_TEST(s.log("log") == "kept");
}

BOOST_FIXTURE_TEST_CASE(a_wrong_url_or_password_is_refused_with_its_cause, Watched) {
  const RedisServer& one = sentinels().front();
  const std::string alone = "redis+sentinel://" + one.address();
  BOOST_TEST(contains(refusal(alone + "/other"), "no primary named 'other'"));
  BOOST_TEST(contains(refusal(one.url()), "it is a Sentinel"));
  BOOST_TEST(contains(refusal("redis+sentinel://" + first.address() + "/main"), "is not a Sentinel"));
  BOOST_TEST(contains(refusal("redis://" + first.address() + ',' + second.address()), "not in a Cluster"));
  one.command({"ACL", "SETUSER", "default", ">right"});
  BOOST_TEST(contains(refusal(alone + "/main"), "`sentinel_password`"));
  BOOST_TEST(refusal(alone + "/main?sentinel_password=secret") ==
             "the store " + alone + "/main is refused: the Sentinels' user name or password is wrong");
  BOOST_TEST(first.command({"DBSIZE"}) == "0");
  BOOST_TEST(Opened{alone + "/main/3?sentinel_password=right"}.write({Put{"a", "1"}}) == applied);
}

BOOST_AUTO_TEST_CASE(sentinels_and_their_servers_are_reached_over_tls) {
  const Certificates certificates;
  SentinelRedis redis{1, &certificates};
  BOOST_TEST(Opened{redis.url()}.write({Put{"a", "1"}}) == applied);
  redis.primary().kill();
  redis.fail_over();
  BOOST_TEST(Opened{redis.url()}.value("a") == "1");
}

BOOST_AUTO_TEST_SUITE_END()
