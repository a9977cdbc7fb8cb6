#include "persistence/url.hpp"

#include "test/persistence/fixtures.hpp"

using namespace weir;
using namespace weir::test;

namespace {

std::string complaint(const std::string& url) {
  return message_of<StoreRefused>([&] { parse_url(url); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(url)

BOOST_AUTO_TEST_CASE(every_part_of_a_url_is_decoded) {
  const RedisUrl url =
      parse_url("redis://a%20b:p%40s+s@[::1]:7000/3?prefix=x%26+y&durability=relaxed").value();
  BOOST_TEST(url.login.user == "a b");
  BOOST_TEST(url.login.password.value() == "p@s+s");
  BOOST_TEST(url.servers.at(0).host == "::1");
  BOOST_TEST(url.servers.at(0).port == 7000);
  BOOST_TEST(url.database == 3U);
  BOOST_TEST(url.prefix == "x&+y");
  BOOST_TEST(url.relaxed);
  BOOST_TEST(url.name == "redis://a%20b@[::1]:7000/3?prefix=x%26+y&durability=relaxed");
}

BOOST_AUTO_TEST_CASE(the_defaults_are_safe) {
  const RedisUrl url = parse_url("redis://localhost/").value();
  BOOST_TEST(url.servers.at(0).port == 6379);
  BOOST_TEST(url.database == 0U);
  BOOST_TEST(url.prefix == "weir:");
  BOOST_CHECK(!url.login.password && !url.relaxed);
}

BOOST_AUTO_TEST_CASE(a_socket_takes_a_login_and_a_database) {
  const RedisUrl url = parse_url("unix://:secret@/run/my%20redis.sock?db=2").value();
  BOOST_TEST(url.servers.at(0).socket == "/run/my redis.sock");
  BOOST_TEST(url.login.password.value() == "secret");
  BOOST_TEST(url.database == 2U);
  BOOST_TEST(url.name == "unix:///run/my%20redis.sock?db=2");
}

BOOST_AUTO_TEST_CASE(sentinels_have_their_own_port_and_login) {
  const RedisUrl url = parse_url(
                           "REDISS+Sentinel://app:one@a,[::1]:7/my%20main/"
                           "2?sentinel_user=s&sentinel_password=two&cacert=/ca.pem")
                           .value();
  BOOST_TEST(url.servers.at(0).text() == "a:26379");
  BOOST_TEST(url.servers.at(1).text() == "[::1]:7");
  BOOST_TEST(url.service == "my main");
  BOOST_TEST(url.database == 2U);
  BOOST_TEST(url.login.password.value() + url.sentinel_login.user + url.sentinel_login.password.value() ==
             "onestwo");
  BOOST_TEST(url.tls.value().cacert == "/ca.pem");
  BOOST_TEST(url.name == "REDISS+Sentinel://app@a,[::1]:7/my%20main/2?sentinel_user=s&cacert=/ca.pem");
}

BOOST_AUTO_TEST_CASE(a_lone_word_before_the_host_is_the_password) {
  const RedisUrl url = parse_url("redis://secret@localhost").value();
  BOOST_TEST(url.login.password.value() == "secret");
  BOOST_TEST(url.name == "redis://localhost");
}

BOOST_AUTO_TEST_CASE(anything_else_is_a_path) {
  for (const char* path : {"weir.db", ":memory:", "/data/a b%20?.db", "./12:00.db"})
    BOOST_CHECK(!parse_url(path));
}

BOOST_AUTO_TEST_CASE(a_refusal_names_its_cause) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "empty"},
      {"weir.db?durability=relaxed", "'durability'"},
      {"postgres://localhost", "'postgres'"},
      {"redis://localhost?cacert=ca.pem", "needs TLS"},
      {"rediss://localhost?cacert=", "is empty"},
      {"rediss://localhost?key=client.key", "needs 'cert'"},
      {"redis+sentinel://localhost", "primary's name"},
      {"redis+sentinel://localhost/main/1/2", "must be a number"},
      {"redis+sentinel://localhost/main?sentinel_user=me", "needs 'sentinel_password'"},
      {"redis://localhost?sentinel_password=x", "is for redis+sentinel://"},
      {"redis://localhost,", "no host"},
      {"redis://localhost?replicas=1", "weir store --replicas"},
      {"redis://localhost?colour=red", "'colour'"},
      {"redis://localhost?durability=none", "strict or relaxed"},
      {"redis://localhost?prefix=%7Ba%7D", "brace"},
      {"redis://localhost/first", "must be a number"},
      {"redis://localhost:65536", "port"},
      {"redis://localhost:99999", "port"},
      {"redis://", "no host"},
      {"unix://redis.sock", "absolute path"}};
  for (const auto& [url, cause] : cases) BOOST_TEST(contains(complaint(url), cause));
}

BOOST_AUTO_TEST_CASE(no_refusal_shows_a_password) {
  for (const char* url :
       {"redis://:secret word@localhost", "redis://:secret%@localhost", "redis://:a@secret@localhost",
        "redis://user:12?secret@localhost", "redis://user:12/secret@localhost",
        "redis://user:12#secret@localhost", "redis://user:secret", "redis:/user:secret@localhost",
        "redis//user:secret@localhost", "user:secret@localhost", " redis://:secret@localhost",
        "redis://user:a,secret", "redis+sentinel://localhost/main?sentinel_password=a&secret",
        "redis+sentinel://localhost/main?sentinel_password=a#secret", "redis://localhost?password=secret"}) {
    const std::string message = complaint(url);
    BOOST_TEST(contains(message, "refused"));
    BOOST_TEST(!message.contains("secret"), message);
  }
}

BOOST_AUTO_TEST_SUITE_END()
