#include "persistence/redis/handshake.hpp"

#include <charconv>

#include <fmt/core.h>

#include "persistence/backend.hpp"
#include "persistence/redis/keys.hpp"

namespace weir::store::redis {
namespace {

constexpr std::string_view batch_script =
#include "batch.lua.inc"
    ;

/// A script that is denied a command midway is not undone, so all that it uses are checked beforehand.
constexpr std::string_view permission_script = R"(
  local key = KEYS[1]
  for _, command in ipairs{
    {'TIME'}, {'GET', key}, {'SET', key, ''}, {'UNLINK', key}, {'HGET', key, ''}, {'HMGET', key, ''},
    {'HEXISTS', key, ''}, {'HSET', key, '', ''}, {'HDEL', key, ''}, {'XADD', key, '*', '', ''},
    {'XRANGE', key, '-', '+'}, {'XTRIM', key, 'MAXLEN', 0}, {'ZADD', key, 0, ''}, {'ZREM', key, ''},
    {'ZSCORE', key, ''}, {'ZCOUNT', key, 0, 0}, {'ZRANGE', key, 0, 0}, {'PUBLISH', key, ''}, {'SUBSCRIBE', key},
    {'HINCRBY', key, '', 0}, {'ZCARD', key}, {'ZREMRANGEBYRANK', key, 0, 0}, {'ZREMRANGEBYSCORE', key, 0, 0},
  } do
    if not redis.acl_check_cmd(unpack(command)) then return command[1] end
  end
)";

[[noreturn]] void refuse(const RedisUrl& url, std::string_view cause) {
  throw StoreRefused{fmt::format("the store {} is refused: {}", url.name, cause)};
}

Reply require(Connection& connection, const RedisUrl& url, std::string_view purpose, const Words& command) {
  Reply reply = connection.call(command);
  if (!is_error(*reply)) return reply;
  if (text(*reply).starts_with("NOAUTH")) refuse(url, "it needs a password, as in redis://:password@host");
  refuse(url, fmt::format("cannot {}: {}", purpose, text(*reply)));
}

/// The number that `text` begins with, or zero.
std::int64_t leading_number(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::string_view info_field(std::string_view info, std::string_view name) {
  const std::size_t line = info.find(fmt::format("\n{}:", name));
  if (line == std::string_view::npos) return "unknown";
  const std::string_view rest = info.substr(line + name.size() + 2);
  return rest.substr(0, rest.find('\r'));
}

void check_server(Connection& connection, const RedisUrl& url) {
  const Reply reply = require(connection, url, "read its version and eviction policy", {"INFO"});
  const auto field = [&](std::string_view name) { return info_field(text(*reply), name); };
  if (leading_number(field("redis_version")) < 7) {
    refuse(url, fmt::format("its version is {}, and Weir needs Redis 7.0 or later", field("redis_version")));
  }
  if (field("redis_mode") == "sentinel")
    refuse(url, "it is a Sentinel, which is not supported; name the primary");
  if (field("cluster_enabled") == "1") {
    refuse(url, "it is in cluster mode, which is not supported; use a server with `cluster-enabled no`");
  }
  if (field("role") == "slave") refuse(url, "it is a replica; name the primary");
  if (field("maxmemory_policy") != "noeviction") {
    refuse(url, fmt::format("it may evict Weir's keys, because maxmemory-policy is {}; set "
                            "`maxmemory-policy noeviction`",
                            field("maxmemory_policy")));
  }
}

void check_durability(Connection& connection, const RedisUrl& url) {
  constexpr std::pair<std::string_view, std::string_view> needed[] = {
      {"appendonly", "yes"}, {"appendfsync", "always"}, {"no-appendfsync-on-rewrite", "no"}};
  constexpr std::string_view accept = "or accept the risk with `durability=relaxed` in the URL's query";
  std::string found;
  std::string changes;
  for (const auto& [name, value] : needed) {
    const Reply reply = connection.call({"CONFIG", "GET", name});
    if (elements(*reply).size() != 2) {
      refuse(url, fmt::format("it might lose acknowledged writes, because its settings cannot be read. Allow "
                              "CONFIG GET and set `appendonly yes` and `appendfsync always`, {}",
                              accept));
    }
    const std::string_view actual = text(element(*reply, 1));
    if (actual == value) continue;
    const std::string_view joint = found.empty() ? "" : " and ";
    found += fmt::format("{}{} is {}", joint, name, actual);
    changes += fmt::format("{}`{} {}`", joint, name, value);
  }
  if (found.empty()) return;
  refuse(url,
         fmt::format("it could lose acknowledged writes, because {}. Set {}, {}", found, changes, accept));
}

void check_permissions(Connection& connection, const RedisUrl& url) {
  const Reply denied = require(connection, url, "run a script on its keys",
                               {"EVAL", permission_script, "1", make_key(url.prefix, "", Kind::probe, "")});
  if (text(*denied).empty()) return;
  refuse(url, fmt::format("the user may not run {} on the keys and channels that begin with '{}'",
                          text(*denied), url.prefix));
}

void settle_format(Connection& connection, const RedisUrl& url) {
  const std::string key = format_key(url.prefix);
  // Reading comes first because a full server refuses even a SET that would change nothing.
  Reply stored = require(connection, url, "read the format version", {"GET", key});
  if (stored->type == REDIS_REPLY_NIL) {
    stored = require(connection, url, "store the format version",
                     {"SET", key, std::to_string(format_version), "NX", "GET"});
  }
  if (stored->type == REDIS_REPLY_NIL) return;
  const std::int64_t version = leading_number(text(*stored));
  if (version < 1) refuse(url, fmt::format("the key {} is another program's; choose another prefix", key));
  check_format(url.name, version);
}

}  // namespace

void authenticate(Connection& connection, const RedisUrl& url) {
  if (!url.password) return;
  Words command{"AUTH"};
  if (!url.user.empty()) command.add(url.user);
  command.add(*url.password);
  const Reply reply = connection.call(command);
  if (!is_error(*reply)) return;
  // The server's own words could quote the password.
  refuse(url, text(*reply).starts_with("WRONGPASS") ? "the user name or password is wrong"
                                                    : "the URL has a password, and the server takes none");
}

std::string prepare(Connection& connection, const RedisUrl& url) {
  check_server(connection, url);
  if (!url.relaxed) check_durability(connection, url);
  if (url.database != 0)
    require(connection, url, "select the database", {"SELECT", std::to_string(url.database)});
  check_permissions(connection, url);
  const Reply digest = require(connection, url, "load a script", {"SCRIPT", "LOAD", batch_script});
  settle_format(connection, url);
  return std::string{text(*digest)};
}

}  // namespace weir::store::redis
