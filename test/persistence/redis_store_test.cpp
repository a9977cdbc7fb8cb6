#include <sstream>

#include "test/persistence/fixtures.hpp"
#include "test/persistence/proxy.hpp"

using namespace weir;
using namespace weir::test;

namespace {

std::string with_login(const RedisServer& server, const std::string& login) {
  return "redis://" + login + "@127.0.0.1:" + std::to_string(server.port());
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_store, Redis)

BOOST_AUTO_TEST_CASE(a_server_that_could_lose_writes_is_refused_with_both_ways_out) {
  const std::array<std::string, 3> settings[] = {{"appendfsync", "everysec", "always"},
                                                 {"no-appendfsync-on-rewrite", "yes", "no"},
                                                 {"appendonly", "no", "yes"}};
  for (const auto& [name, bad, good] : settings) {
    server.command({"CONFIG", "SET", name, bad});
    const std::string message = refusal(url);
    BOOST_TEST(contains(message, std::string{name}.append(" ").append(good)));
    BOOST_TEST(contains(message, "durability=relaxed"));
  }
  BOOST_TEST(server.command({"DBSIZE"}) == "0");
  BOOST_TEST(Opened{url + "?durability=relaxed"}.write({Put{"a", "1"}}) == applied);
}

BOOST_AUTO_TEST_CASE(unreadable_settings_are_refused_unless_durability_is_relaxed) {
  server.command({"ACL", "SETUSER", "default", "-config"});
  BOOST_TEST(contains(refusal(url), "cannot be read"));
  BOOST_TEST(Opened{url + "?durability=relaxed"}.value("a") == "absent");
}

BOOST_AUTO_TEST_CASE(a_server_that_may_evict_is_always_refused) {
  for (const std::string policy : {"allkeys-lru", "volatile-ttl"}) {
    server.command({"CONFIG", "SET", "maxmemory-policy", policy});
    BOOST_TEST(contains(refusal(url + "?durability=relaxed"), policy));
  }
}

BOOST_AUTO_TEST_CASE(an_old_server_a_sentinel_and_a_replica_are_refused) {
  Proxy proxy{server};
  const std::string info = server.command({"INFO"});
  const std::string version = info.substr(info.find("redis_version:"), sizeof "redis_version:");
  const std::array<std::string, 3> disguises[] = {{version, "redis_version:6", "7.0 or later"},
                                                  {"mode:standalone", "mode:sentinel\r\n", "Sentinel"},
                                                  {"role:master", "role:slave\r", "replica"}};
  for (const auto& [from, to, cause] : disguises) {
    proxy.rewrite_replies(from, to);
    BOOST_TEST(contains(refusal(proxy.url()), cause));
  }
}

BOOST_AUTO_TEST_CASE(a_newer_format_is_refused_with_both_versions) {
  server.command({"SET", "weir:format", "2"});
  BOOST_TEST(contains(refusal(url), "format version 2"));
  BOOST_TEST(contains(refusal(url), "version 1"));
  BOOST_TEST(server.command({"GET", "weir:format"}) == "2");
  server.command({"SET", "weir:format", "pdf"});
  BOOST_TEST(contains(refusal(url), "another prefix"));
}

BOOST_AUTO_TEST_CASE(a_wrong_or_missing_password_is_refused_and_never_shown) {
  BOOST_TEST(contains(refusal(with_login(server, ":secret")), "takes none"));
  server.command({"CONFIG", "SET", "requirepass", "right"});
  BOOST_TEST(contains(refusal(url), "needs a password"));
  BOOST_TEST(refusal(with_login(server, ":secret")) ==
             "the store " + url + " is refused: the user name or password is wrong");
  BOOST_TEST(Opened{with_login(server, ":right")}.store->name() == url);
}

BOOST_AUTO_TEST_CASE(a_user_needs_only_the_keys_and_channels_of_the_prefix) {
  server.command({"ACL", "SETUSER", "app", "on", ">p@ss/word", "~weir:*", "+@all"});
  const std::string login = with_login(server, "app:p%40ss%2Fword");
  BOOST_TEST(contains(refusal(login), "PUBLISH"));
  server.command({"ACL", "SETUSER", "app", "&weir:*", "-xadd"});
  BOOST_TEST(contains(refusal(login), "XADD"));
  server.command({"ACL", "SETUSER", "app", "+xadd"});
  const Opened s{login};
  const Wakes wakes{*s.store, "log"};
  BOOST_TEST(s.write({Append{"log", "a"}}) == applied);
  BOOST_TEST(eventually([&] { return wakes.count() == 2; }));
}

BOOST_AUTO_TEST_CASE(databases_and_prefixes_keep_stores_apart) {
  Opened{url + "/3?prefix=app:"}.write({Put{"a", "1"}});
  BOOST_TEST(Opened{url + "/3"}.value("a") == "absent");
  BOOST_TEST(Opened{url + "?prefix=app:"}.value("a") == "absent");
  BOOST_TEST(Opened{"unix://" + server.socket() + "?db=3&prefix=app:"}.value("a") == "1");
  BOOST_TEST(contains(refusal(url + "/99"), "cannot select the database"));
}

BOOST_AUTO_TEST_CASE(the_layout_is_that_of_format_1) {
  Opened{url}
      .store->commit({.scope = "{%}", .writes = {Put{"k", "v"}, Append{"l", "e"}, SetScore{"i", "m", 7}}})
      .get();
  BOOST_TEST(server.command({"GET", "weir:format"}) == "1");
  BOOST_TEST(server.command({"HGET", "weir:{%7B%25%7D}r:", "k"}) == "v");
  BOOST_TEST(server.command({"XLEN", "weir:{%7B%25%7D}l:l"}) == "1");
  BOOST_TEST(server.command({"ZSCORE", "weir:{%7B%25%7D}i:i", "m"}) == "7");
}

BOOST_AUTO_TEST_CASE(a_released_lease_leaves_only_keys_that_expire) {
  const Opened s{url};
  s.write_as({.lease = "lease", .fence = s.acquire("one").fence.value(), .release = true});
  std::istringstream keys{server.command({"KEYS", "weir:{*"})};
  int count = 0;
  for (std::string key; std::getline(keys, key); ++count)
    BOOST_TEST(std::stol(server.command({"TTL", key})) > 0);
  BOOST_TEST(count == 2);
}

BOOST_AUTO_TEST_CASE(a_full_server_refuses_growth_and_passes_the_rest) {
  const Opened s{url};
  s.write({Put{"old", "1"}, SetScore{"index", "due", 0}});
  server.command({"CONFIG", "SET", "maxmemory", "1"});
  const Fence fence = Opened{url}.acquire("one").fence.value();
  const Commit growth{scope, Ownership{"lease", fence, 1}, {}, {Erase{"old"}, Put{"new", "1"}}, true};
  const auto refused = s.store->commit(growth);
  BOOST_TEST(s.write_as({"lease", fence, 1, 1h}, {Put{"settled", "1"}, Append{"log", "a"}}) == applied);
  BOOST_CHECK_THROW(refused.get(), StoreFull);
  BOOST_TEST(s.value("old") + s.value("new") + s.value("settled") == "1absent1");
  BOOST_TEST(s.store->take(scope, "index", 1, 1h).get().size() == 1U);

  server.command({"CONFIG", "SET", "maxmemory", "0"});
  BOOST_TEST(s.store->commit({.scope = scope, .writes = growth.writes, .grows = true}).get().status ==
             applied);
}

BOOST_AUTO_TEST_CASE(a_damaged_key_fails_only_the_calls_that_use_it) {
  const Opened s{url};
  server.command({"SET", "weir:{scope}l:damaged", "not a stream"});
  const auto failed = s.store->commit({.scope = scope, .writes = {Append{"damaged", "a"}}});
  BOOST_TEST(s.write({Append{"log", "a"}}) == applied);
  BOOST_TEST(contains(message_of<StoreError>([&] { failed.get(); }), "WRONGTYPE"));
  BOOST_TEST(contains(message_of<StoreError>([&] { s.log("damaged"); }), "WRONGTYPE"));
}

BOOST_AUTO_TEST_CASE(a_log_has_one_subscription_while_it_is_watched) {
  const Opened s{url};
  const auto subscribers = [&] { return server.command({"PUBSUB", "SHARDNUMSUB", "weir:{scope}l:log"}); };
  {
    const Wakes one{*s.store, "log"};
    const Wakes two{*s.store, "log"};
    BOOST_TEST(subscribers().ends_with("\n1\n"));
  }
  BOOST_TEST(eventually([&] { return subscribers().ends_with("\n0\n"); }));
}

BOOST_AUTO_TEST_SUITE_END()
