#include <map>
#include <random>

#include <weir/store_admin.hpp>

#include "persistence/flow/shard_layout.hpp"
#include "persistence/redis/keys.hpp"
#include "test/persistence/fixtures.hpp"
#include "test/persistence/load.hpp"

using namespace weir;
using namespace weir::test;

namespace {

std::vector<Scope> shard_scopes(const std::string& type) {
  std::vector<Scope> scopes;
  scopes.reserve(flow::ShardLayout::shard_count);
  for (std::size_t shard = 0; shard < flow::ShardLayout::shard_count; ++shard)
    scopes.push_back(flow::ShardLayout{type, shard}.scope());
  return scopes;
}

struct Clustered : RedisCluster {
  explicit Clustered(int primaries = 3, int replicas_each = 0) : RedisCluster{primaries, replicas_each} {}

  RedisServer& home(const Scope& of = scope) const { return primary_of(redis::slot_of(of)); }
  RedisServer& elsewhere() { return &home() == &nodes()[0] ? nodes()[1] : nodes()[0]; }

  /// Another scope than `scope`, with the same primary or not.
  Scope neighbour(bool same_primary) const {
    for (int number = 0;; ++number) {
      const Scope candidate = std::to_string(number);
      if ((&home(candidate) == &home()) == same_primary) return candidate;
    }
  }

  const int slot = redis::slot_of(scope);
};

}  // namespace

BOOST_AUTO_TEST_SUITE(cluster)

BOOST_AUTO_TEST_CASE(the_shards_of_any_flow_type_spread_evenly_over_any_number_of_primaries) {
  for (const std::string type : {"order", "", "a-1:b-2", "{%}"}) {
    for (int primaries = 2; primaries <= 32; ++primaries) {
      std::vector<int> shards(primaries);
      for (const Scope& in : shard_scopes(type)) ++shards[redis::slot_of(in) * primaries / redis::slot_count];
      BOOST_TEST(std::ranges::max(shards) - std::ranges::min(shards) <= 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(scopes_that_resemble_shards_have_keys_of_their_own) {
  const std::vector<Scope> scopes{"a-1",  "a-01", "a-1:",  "a:-1",     "a-1:b", "a:b-1", "a-16", "a-0",
                                  "a--0", "-1",   "a-1-1", "a%01aqkj", "a",     "a-",    ""};
  std::set<std::string> keys;
  for (const Scope& in : scopes) keys.insert(redis::make_key("", in, redis::Kind::records, ""));
  BOOST_TEST(keys.size() == scopes.size());
  BOOST_TEST(redis::make_key("weir:", "flow-7:order", redis::Kind::log, "inbox") ==
             "weir:{flow:order%07bckq}l:inbox");
}

BOOST_FIXTURE_TEST_CASE(a_cluster_is_found_from_any_live_node_and_checked_as_a_whole, Clustered) {
  nodes()[2].command({"CONFIG", "SET", "appendfsync", "everysec"});
  BOOST_TEST(contains(refusal(url()), nodes()[2].address() + ") is refused: it could lose"));
  nodes()[2].command({"CONFIG", "SET", "appendfsync", "always"});
  BOOST_TEST(contains(refusal(url() + "/1"), "no databases"));
  for (const RedisServer& node : nodes()) BOOST_TEST(node.command({"DBSIZE"}) == "0");

  RedisServer dead;
  dead.kill();
  const Opened s{dead.url() + ',' + nodes()[1].address()};
  for (const Scope& in : shard_scopes("order"))
    s.store->commit({.scope = in, .writes = {Put{"a", "1"}}}).get();
  for (const RedisServer& node : nodes()) {
    BOOST_TEST(std::ranges::count(node.command({"KEYS", "*}r:"}), '\n') >= 5);
    BOOST_TEST(!node.command({"INFO", "errorstats"}).contains("MOVED"));
  }
  BOOST_TEST(describe_store(url()).kind == "cluster");
  BOOST_TEST(describe_store(url()).primaries.size() == 3U);

  primary_of(slot_of("weir:format")).command({"SET", "weir:format", "2"});
  BOOST_TEST(contains(refusal(url()), "format version 2"));
}

BOOST_FIXTURE_TEST_CASE(a_slot_on_its_way_holds_up_its_own_writes_and_nothing_else, Clustered) {
  const LogLines lines;
  const Opened s{url(), {.log = lines.sink()}};
  const Opened reader{url()};
  const Wakes wakes{*reader.store, "log"};
  s.write({Put{"a", "1"}, Append{"log", "before"}});
  RedisServer& from = home();
  RedisServer& to = elsewhere();
  const Scope nearby = neighbour(true);
  begin_move(slot, to);
  BOOST_TEST(move_keys(slot, to, 1) == 1);

  const auto first = s.store->commit(append("first"));
  BOOST_TEST(lines.come_to_hold("is being moved"));
  const auto second = s.store->commit(append("second"));
  BOOST_TEST(s.store->commit({.scope = nearby, .writes = {Put{"a", "1"}}}).get().status == applied);
  BOOST_TEST(contains(from.command({"INFO", "errorstats"}), "TRYAGAIN"));
  move_keys(slot, to, 100);
  BOOST_TEST(reader.value("a") + reader.log("log") == "1before");
  BOOST_TEST(contains(from.command({"INFO", "errorstats"}), "ASK"));
  BOOST_TEST(!first.ready());

  finish_move(slot, to);
  BOOST_TEST(second.get().status == applied);
  BOOST_TEST(reader.log("log") == "before first second");
  BOOST_TEST(to.comes_to_say({"PUBSUB", "SHARDCHANNELS"}, "weir:{scope}l:log"));
  const int before = wakes.count();
  s.write({Append{"log", "after"}});
  BOOST_TEST(eventually([&] { return wakes.count() > before; }));
}

BOOST_FIXTURE_TEST_CASE(a_log_that_has_yet_to_move_is_not_read_as_empty_beside_one_that_has, Clustered) {
  const LogLines lines;
  const Opened s{url(), {.log = lines.sink()}};
  s.write({Append{"staying", "a"}});
  RedisServer& to = elsewhere();
  const Scope nearby = neighbour(true);
  begin_move(slot, to);
  // Calls that are made from a continuation, on the lane's thread, share the next batch.
  home().freeze();
  const auto reads = s.store->get(nearby, {}).then([&](const auto& /*values*/) {
    s.store->read(scope, "absent", {}, 1);
    return s.store->read(scope, "staying", {}, 1);
  });
  home().thaw();
  BOOST_TEST(lines.come_to_hold("is being moved"));
  finish_move(slot, to);
  BOOST_TEST(reads.get().size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(every_commit_is_applied_once_while_slots_move_and_connections_break, Clustered) {
  const std::vector<Scope> scopes = shard_scopes("order");
  Load load{url(), scopes};
  std::mt19937 random{1};
  for (int moves = 0; moves < 40; ++moves) {
    const int moved = redis::slot_of(scopes[random() % scopes.size()]);
    RedisServer& to = nodes()[random() % 3];
    if (&to == &primary_of(moved)) continue;
    begin_move(moved, to);
    move_keys(moved, to, 2);
    nodes()[random() % 3].command({"CLIENT", "KILL", "TYPE", "normal"});
    finish_move(moved, to);
    if (moves % 4 == 0) BOOST_REQUIRE(load.goes_on());
  }
  load.finish_and_check();
}

BOOST_FIXTURE_TEST_CASE(a_frozen_primary_holds_up_no_other, Clustered) {
  const Opened s{url()};
  const Scope far = neighbour(false);
  const auto wakes = std::make_shared<std::atomic<int>>(0);
  const Wakes near{*s.store, "log"};
  home().freeze();
  const auto held = s.store->commit(append("held"));
  const Watch watch = s.store->watch(far, "log", [wakes] { ++*wakes; });
  // Each of these would take seconds if it had to wait for the frozen one to be given up.
  for (int i = 1; i <= 100; ++i) {
    BOOST_REQUIRE(eventually([&] { return *wakes >= i; }));
    BOOST_REQUIRE_EQUAL(s.store->commit({.scope = far, .writes = {Append{"log", "a"}}}).get().status,
                        applied);
  }
  BOOST_TEST(!held.ready());
  home().thaw();
  BOOST_TEST(held.get().status == applied);
  BOOST_TEST(s.log("log") == "held");
}

BOOST_AUTO_TEST_CASE(every_commit_is_applied_once_when_a_primary_is_killed_under_load) {
  Clustered redis{2, 1};
  Load load{redis.url(), shard_scopes("order")};
  const Opened s{redis.url()};
  const Wakes wakes{*s.store, "log"};
  BOOST_TEST(describe_store(redis.url()).required_replicas.value() == 1U);
  RedisServer& primary = redis.home();
  RedisServer& replica = redis.nodes()[&primary == &redis.nodes()[0] ? 2 : 3];
  BOOST_TEST(load.goes_on());

  primary.kill();
  redis.fail_over(redis.slot, replica);
  BOOST_TEST(replica.comes_to_say({"PUBSUB", "SHARDCHANNELS"}, "weir:{scope}l:log"));
  // It comes back as the replica that the work is waiting for.
  primary.restart();
  BOOST_TEST(load.goes_on());
  load.finish_and_check();
  const int before = wakes.count();
  BOOST_TEST(s.write({Append{"log", "a"}}) == applied);
  BOOST_TEST(eventually([&] { return wakes.count() > before; }));
}

BOOST_AUTO_TEST_SUITE_END()
