#include "persistence/url.hpp"

#include <charconv>
#include <map>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/authority_view.hpp>
#include <boost/url/parse.hpp>
#include <fmt/core.h>

#include <weir/error.hpp>

namespace weir::store {
namespace {

namespace urls = boost::urls;

constexpr std::string_view sentinel_password = "sentinel_password";

[[noreturn]] void refuse(std::string_view cause) {
  throw StoreRefused{fmt::format("the store's URL is refused: {}", cause)};
}

/// Anything that could be a mistyped URL counts as one, so that its password never names a file.
bool is_url(const std::string& text) {
  return text.contains(':') && text != ":memory:" && !text.starts_with('/') && !text.starts_with("./");
}

void check_path(const std::string& path) {
  if (path.empty()) refuse("it is empty");
  if (path.contains('\0')) refuse("a path cannot hold a NUL byte");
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

[[noreturn]] void refuse_form() {
  refuse(
      "it is not of the form redis://user:password@host:port/database?option=value, with special characters "
      "percent-encoded; for a relative path with a colon in it, begin with ./");
}

/// A URL's syntax allows one host, so the list of hosts is taken out of `text` before that is parsed.
std::string extract_hosts(std::string& text) {
  const std::size_t slashes = text.find("://");
  if (slashes == std::string::npos) refuse_form();
  const std::size_t end = std::min(text.find_first_of("/?#", slashes + 3), text.size());
  const std::size_t start = text.find_last_of("@/", end - 1) + 1;
  std::string hosts = text.substr(start, end - start);
  text.erase(start, end - start);
  return hosts;
}

std::vector<Address> parse_hosts(const std::string& list, std::uint16_t default_port) {
  std::vector<std::string> hosts;
  boost::split(hosts, list, [](char letter) { return letter == ','; });
  std::vector<Address> addresses;
  for (const std::string& host : hosts) {
    const auto parsed = urls::parse_authority(host);
    if (!parsed) refuse_form();
    Address& address = addresses.emplace_back(Address{parsed->host_address(), default_port});
    if (address.host.empty()) refuse("it names no host");
    // Boost 1.81's port_number() lets some numbers that are too large wrap around.
    if (parsed->has_port())
      address.port = parse_number<std::uint16_t>(parsed->port(), "the port must be a number up to 65535");
  }
  return addresses;
}

void read_address(const urls::url_view& url, const std::string& hosts, RedisUrl& redis) {
  const std::string scheme = boost::to_lower_copy(std::string{url.scheme()});
  if (scheme == "unix") {
    if (!hosts.empty() || url.encoded_path().empty())
      refuse("a socket needs an absolute path, as in unix:///run/redis.sock");
    redis.servers = {{.socket = url.path()}};
    return;
  }
  const bool sentinel = scheme == "redis+sentinel" || scheme == "rediss+sentinel";
  if (!sentinel && scheme != "redis" && scheme != "rediss") {
    refuse(
        fmt::format("unknown scheme '{}'; use redis://, rediss://, redis+sentinel://, rediss+sentinel://, "
                    "unix://, a path or :memory:",
                    scheme));
  }
  if (scheme.starts_with("rediss")) redis.tls.emplace();
  redis.servers = parse_hosts(hosts, sentinel ? 26379 : 6379);
  std::vector<std::string> path;
  for (const auto segment : url.encoded_segments()) {
    if (!segment.empty()) path.push_back(segment.decode());
  }
  if (sentinel) {
    if (path.empty())
      refuse("it lacks the primary's name, as in redis+sentinel://host1,host2,host3/mymaster");
    redis.service = path.front();
    path.erase(path.begin());
  }
  if (!path.empty()) redis.database = parse_database(path.size() == 1 ? path.front() : "");
}

/// Gives false for an unknown option.
bool read_option(const std::string& name, const std::string& value, RedisUrl& redis) {
  static const std::map<std::string_view, std::string TlsOptions::*> tls_options{
      {"cacert", &TlsOptions::cacert},
      {"cert", &TlsOptions::cert},
      {"key", &TlsOptions::key},
      {"server_name", &TlsOptions::server_name}};
  if (name == "db") {
    redis.database = parse_database(value);
  } else if (name == "prefix") {
    if (value.find_first_of("{}") != std::string::npos) refuse("the prefix cannot hold a brace");
    redis.prefix = value;
  } else if (name == "durability") {
    if (value != "strict" && value != "relaxed") refuse("durability must be strict or relaxed");
    redis.relaxed = value == "relaxed";
  } else if (name == "replicas") {
    refuse("the number of replicas is kept in the store; set it with `weir store --replicas N`");
  } else if (const auto option = tls_options.find(name); option != tls_options.end()) {
    if (!redis.tls) refuse(fmt::format("the option '{}' needs TLS; begin the URL with rediss", name));
    if (value.empty()) refuse(fmt::format("the option '{}' is empty", name));
    *redis.tls.*option->second = value;
  } else if (name == "sentinel_user" || name == sentinel_password) {
    if (redis.service.empty()) refuse(fmt::format("the option '{}' is for redis+sentinel://", name));
    (name == sentinel_password ? redis.sentinel_login.password.emplace() : redis.sentinel_login.user) = value;
  } else {
    return false;
  }
  return true;
}

/// Gives the query as it may be shown.
std::string read_options(const urls::url_view& url, RedisUrl& redis) {
  std::string shown;
  for (const auto option : url.encoded_params()) {
    const std::string name = option.key.decode();
    if (!read_option(name, option.value.decode(), redis)) {
      // What follows a password may be the rest of it.
      refuse(
          fmt::format("unknown option {}; the options are db, prefix, durability, cacert, cert, key, "
                      "server_name, sentinel_user and sentinel_password",
                      redis.sentinel_login.password ? "after sentinel_password" : "'" + name + "'"));
    }
    if (name != sentinel_password)
      shown += fmt::format("{}{}={}", shown.empty() ? '?' : '&', name, std::string{option.value});
  }
  if (redis.tls && redis.tls->cert.empty() && !redis.tls->key.empty())
    refuse("the option 'key' needs 'cert'");
  if (!redis.sentinel_login.user.empty() && !redis.sentinel_login.password)
    refuse("the option 'sentinel_user' needs 'sentinel_password'");
  return shown;
}

RedisUrl parse_redis(std::string text) {
  const std::string hosts = extract_hosts(text);
  const auto parsed = urls::parse_absolute_uri(text);
  // An '@' past the authority is the sign of a password that was cut short by a '/' or '?' within it.
  if (!parsed || !parsed->has_authority() || parsed->encoded_target().contains('@')) refuse_form();
  RedisUrl redis;
  read_address(*parsed, hosts, redis);
  const std::string query = read_options(*parsed, redis);
  if (parsed->has_password()) {
    redis.login = {parsed->user(), parsed->password()};
  } else if (!parsed->encoded_user().empty()) {
    // A lone word is the password, as it is for redis-cli.
    redis.login.password = parsed->user();
  }
  const std::string user = redis.login.user.empty() ? "" : std::string{parsed->encoded_user()} + '@';
  redis.name = fmt::format("{}://{}{}{}{}", std::string{parsed->scheme()}, user, hosts,
                           std::string{parsed->encoded_path()}, query);
  return redis;
}

}  // namespace

std::string Address::text() const {
  if (!socket.empty()) return socket;
  return (!host.contains(':') ? host : '[' + host + ']') + ':' + std::to_string(port);
}

std::optional<RedisUrl> parse_url(const std::string& text) {
  if (is_url(text)) return parse_redis(text);
  check_path(text);
  return std::nullopt;
}

}  // namespace weir::store
