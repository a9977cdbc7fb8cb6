#include "persistence/url.hpp"

#include <charconv>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <fmt/core.h>

#include <weir/error.hpp>

namespace weir::store {
namespace {

namespace urls = boost::urls;

[[noreturn]] void refuse(std::string_view cause) {
  throw StoreRefused{fmt::format("the store's URL is refused: {}", cause)};
}

/// Anything that could be a mistyped URL counts as one, so that its password never names a file.
bool is_url(const std::string& text) {
  return text.find(':') != std::string::npos && text != ":memory:" && !text.starts_with('/') &&
         !text.starts_with("./");
}

void check_path(const std::string& path) {
  if (path.empty()) refuse("it is empty");
  if (path.find('\0') != std::string::npos) refuse("a path cannot hold a NUL byte");
  const std::size_t query = path.find('?', path.rfind('/') + 1);
  const std::size_t equals = path.find('=', query);
  if (equals != std::string::npos) {
    refuse(fmt::format("unknown option '{}'; SQLite has none", path.substr(query + 1, equals - query - 1)));
  }
}

template <class Number>
Number parse_number(std::string_view text, std::string_view complaint) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) refuse(complaint);
  return number;
}

unsigned parse_database(std::string_view text) {
  return parse_number<unsigned>(text, "the database must be a number");
}

void read_address(const urls::url_view& url, RedisUrl& redis) {
  const std::string scheme = boost::to_lower_copy(std::string{url.scheme()});
  const std::string path = url.path();
  if (scheme == "redis") {
    redis.host = url.host_address();
    if (redis.host.empty()) refuse("it names no host");
    // Boost 1.81's port_number() lets some numbers that are too large wrap around.
    if (url.has_port())
      redis.port = parse_number<std::uint16_t>(url.port(), "the port must be a number up to 65535");
    if (path.size() > 1) redis.database = parse_database(std::string_view{path}.substr(1));
  } else if (scheme == "unix") {
    if (!url.encoded_host_and_port().empty() || path.empty()) {
      refuse("a socket needs an absolute path, as in unix:///run/redis.sock");
    }
    redis.socket = path;
  } else if (scheme == "rediss") {
    refuse("TLS (rediss://) is not supported; reach Redis through a TLS tunnel with redis:// or unix://");
  } else if (scheme == "redis+sentinel") {
    refuse("Sentinel (redis+sentinel://) is not supported; name the primary with redis://");
  } else {
    refuse(fmt::format("unknown scheme '{}'; use redis://, unix://, a path or :memory:", scheme));
  }
}

void read_option(const std::string& name, const std::string& value, RedisUrl& redis) {
  if (name == "db") {
    redis.database = parse_database(value);
  } else if (name == "prefix") {
    if (value.find_first_of("{}") != std::string::npos) refuse("the prefix cannot hold a brace");
    redis.prefix = value;
  } else if (name == "durability") {
    if (value != "strict" && value != "relaxed") refuse("durability must be strict or relaxed");
    redis.relaxed = value == "relaxed";
  } else if (name == "replicas") {
    refuse("waiting for replicas (the option 'replicas') is not supported");
  } else {
    refuse(fmt::format("unknown option '{}'; the options are db, prefix and durability", name));
  }
}

RedisUrl parse_redis(const std::string& text) {
  const auto parsed = urls::parse_absolute_uri(text);
  // An '@' past the authority is the sign of a password that was cut short by a '/' or '?' within it.
  if (!parsed || !parsed->has_authority() || parsed->encoded_target().find('@') != std::string_view::npos) {
    refuse(
        "it is not of the form redis://user:password@host:port/database?option=value, with special "
        "characters "
        "percent-encoded; for a relative path with a colon in it, begin with ./");
  }
  RedisUrl redis;
  read_address(*parsed, redis);
  for (const auto option : parsed->encoded_params())
    read_option(option.key.decode(), option.value.decode(), redis);

  urls::url shown{*parsed};
  shown.remove_userinfo();
  if (parsed->has_password()) {
    redis.user = parsed->user();
    redis.password = parsed->password();
    if (!redis.user.empty()) shown.set_user(redis.user);
  } else if (!parsed->encoded_user().empty()) {
    // A lone word is the password, as it is for redis-cli.
    redis.password = parsed->user();
  }
  redis.name = shown.buffer();
  return redis;
}

}  // namespace

std::optional<RedisUrl> parse_url(const std::string& text) {
  if (is_url(text)) return parse_redis(text);
  check_path(text);
  return std::nullopt;
}

}  // namespace weir::store
