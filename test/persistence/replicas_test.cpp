#include <weir/store_admin.hpp>

#include "test/persistence/fixtures.hpp"
#include "test/persistence/proxy.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct WithReplica : ReplicatedRedis {
  WithReplica() : ReplicatedRedis{1} {}

  bool comes_to_wait() const { return log.come_to_hold("0 of the 1 required replicas"); }

  RedisServer& replica = servers().back();
  const std::string url = primary().url();
  const LogLines log;
  const Opened s{url, {.log = log.sink()}};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(replicas)

BOOST_AUTO_TEST_CASE(the_number_is_fixed_at_first_use) {
  ReplicatedRedis redis{0};
  const std::string early = redis.primary().url() + "?prefix=early:";
  const std::string late = redis.primary().url() + "?prefix=late:";
  BOOST_CHECK(!describe_store(early).required_replicas);
  BOOST_TEST(redis.primary().command({"DBSIZE"}) == "0");
  open_store(early);
  {
    const RedisServer first;
    const RedisServer second;
    redis.attach(first);
    redis.attach(second);
    open_store(early);
    open_store(late);
    BOOST_TEST(describe_store(late).primaries.at(0).replicas == 2U);
  }
  BOOST_TEST(redis.primary().comes_to_say({"INFO"}, "connected_slaves:0"));
  open_store(late);
  BOOST_TEST(describe_store(early).required_replicas.value() == 0U);
  BOOST_TEST(describe_store(late).required_replicas.value() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_write_is_acknowledged_only_once_a_replica_holds_it, WithReplica) {
  replica.freeze();
  const auto result = s.store->commit(append("a"));
  BOOST_TEST(comes_to_wait());
  BOOST_TEST(!result.ready());
  replica.thaw();
  BOOST_TEST(result.get().status == applied);
  BOOST_TEST(replica.command({"XLEN", "weir:{scope}l:log"}) == "1");
}

BOOST_FIXTURE_TEST_CASE(a_repeated_commit_waits_for_the_replica_too, WithReplica) {
  Proxy proxy{primary()};
  const Opened remote{proxy.url(), {.log = log.sink()}};
  replica.freeze();
  proxy.lose_reply_to("repeated");
  const auto result = remote.store->commit(append("repeated"));
  BOOST_TEST(eventually([&] { return proxy.is_cut(); }));
  proxy.mend();
  BOOST_TEST(comes_to_wait());
  BOOST_TEST(!result.ready());
  replica.thaw();
  BOOST_TEST(result.get().status == applied);
  BOOST_TEST(s.log("log") == "repeated");
}

BOOST_FIXTURE_TEST_CASE(a_take_that_waits_for_the_replica_is_not_repeated, WithReplica) {
  s.write({SetScore{"index", "a", 1}, SetScore{"index", "b", 2}});
  replica.freeze();
  const auto taken = s.store->take(scope, "index", 1, 1h);
  BOOST_TEST(comes_to_wait());
  replica.thaw();
  BOOST_TEST(taken.get().at(0).name == "a");
  BOOST_TEST(s.page({.max = 2}) == "b=2");
}

BOOST_FIXTURE_TEST_CASE(a_log_shows_only_entries_that_the_replica_holds_even_in_a_full_store, WithReplica) {
  const Opened writer{url};
  replica.freeze();
  writer.store->commit({.scope = scope, .writes = {Append{"log", "a"}, Put{"record", "1"}}});
  // Records are read at once, so that an operator can look at a store that waits.
  BOOST_TEST(eventually([&] { return s.value("record") == "1"; }));
  primary().command({"CONFIG", "SET", "maxmemory", "1"});
  const auto entries = s.store->read(scope, "log", {}, 1);
  BOOST_TEST(comes_to_wait());
  BOOST_TEST(!entries.ready());
  replica.thaw();
  BOOST_TEST(entries.get().size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(work_waits_for_a_lost_replica_until_an_operator_lowers_the_number, WithReplica) {
  replica.kill();
  const auto result = s.store->commit(append("a"));
  BOOST_TEST(log.come_to_hold("weir store --replicas"));
  BOOST_TEST(!result.ready());
  require_replicas(url, 0);
  BOOST_TEST(result.get().status == applied);
  BOOST_TEST(s.log("log") == "a");
}

BOOST_FIXTURE_TEST_CASE(a_write_that_has_passed_its_deadline_holds_up_no_read, WithReplica) {
  const Opened impatient = open_impatient(url);
  replica.kill();
  BOOST_CHECK_THROW(impatient.write({Put{"a", "1"}}), OutcomeUnknown);
  BOOST_TEST(eventually(
      [&] { return message_of<OutcomeUnknown>([&] { impatient.value("a"); }) == "nothing was thrown"; }));
}

BOOST_FIXTURE_TEST_CASE(a_running_store_follows_a_raise_but_none_beyond_the_replicas_present, WithReplica) {
  BOOST_TEST(contains(message_of<InvalidArgument>([&] { require_replicas(url, 2); }), "1 of 2 replicas"));
  const RedisServer second;
  attach(second);
  require_replicas(url, 2);
  second.freeze();
  const std::jthread writer{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) (void)s.store->commit(append("a")).wait_for(100ms);
  }};
  BOOST_TEST(log.come_to_hold("1 of the 2 required replicas"));
}

BOOST_FIXTURE_TEST_CASE(a_store_that_lost_the_number_gets_it_back_from_a_running_process, WithReplica) {
  replica.kill();
  primary().command({"DEL", "weir:replicas"});
  primary().command({"CLIENT", "KILL", "TYPE", "normal"});
  s.store->now().get();
  BOOST_TEST(describe_store(url).required_replicas.value() == 1U);
}

BOOST_AUTO_TEST_CASE(sqlite_has_no_replicas) {
  const StoreIn<File> s;
  BOOST_TEST(describe_store(s.url).kind == "sqlite");
  BOOST_CHECK_THROW(require_replicas(s.url, 1), InvalidArgument);
}

BOOST_AUTO_TEST_SUITE_END()
