#include "persistence/redis/handshake.hpp"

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
  local key = ARGV[1]
  for _, command in ipairs{
    {'TIME'}, {'GET', key}, {'SET', key, ''}, {'UNLINK', key}, {'HGET', key, ''}, {'HMGET', key, ''},
    {'HEXISTS', key, ''}, {'HSET', key, '', ''}, {'HDEL', key, ''}, {'XADD', key, '*', '', ''},
    {'XRANGE', key, '-', '+'}, {'XTRIM', key, 'MAXLEN', 0}, {'ZADD', key, 0, ''}, {'ZREM', key, ''},
    {'ZSCORE', key, ''}, {'ZCOUNT', key, 0, 0}, {'ZRANGE', key, 0, 0},
    {'SPUBLISH', key, ''}, {'SSUBSCRIBE', key}, {'SUNSUBSCRIBE', key}, {'EVALSHA', '', 1, key},
    {'HINCRBY', key, '', 0}, {'ZCARD', key}, {'ZREMRANGEBYRANK', key, 0, 0}, {'ZREMRANGEBYSCORE', key, 0, 0},
  } do
    if not redis.acl_check_cmd(unpack(command)) then return command[1] end
  end
)";

void check_server(Connection& connection, const RedisUrl& url, bool replaceable) {
  const ServerInfo info{connection, url};
  if (leading_number(info["redis_version"]) < 7)
    refuse(url, fmt::format("its version is {}, and Weir needs Redis 7.0 or later", info["redis_version"]));
  // Valkey has another name for the mode.
  if (info["redis_mode"] == "sentinel" || info["server_mode"] == "sentinel")
    refuse(url, "it is a Sentinel; reach its primary as in redis+sentinel://host1,host2,host3/mymaster");
  if (info["role"] == "slave" && replaceable) throw Outage{"it is no longer a primary"};
  if (info["role"] == "slave") refuse(url, "it is a replica; name the primary");
  if (info["maxmemory_policy"] != "noeviction") {
    refuse(url, fmt::format("it may evict Weir's keys, because maxmemory-policy is {}; set "
                            "`maxmemory-policy noeviction`",
                            info["maxmemory_policy"]));
  }
  if (info["cluster_enabled"] != "1") return;
  if (!replaceable) refuse(url, "it has joined a Cluster since it was opened");
  if (url.database != 0) refuse(url, "a Cluster has no databases; keep stores apart with `prefix`");
  require(connection, url, "follow a slot that moves", {"ASKING"});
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
                               {"EVAL", permission_script, "0", make_key(url.prefix, "", Kind::probe, "")});
  if (text(*denied).empty()) return;
  refuse(url, fmt::format("the user may not run {} on the keys and channels that begin with '{}'",
                          text(*denied), url.prefix));
}

/// `whose` names the login in a message. The server's own words could quote the password.
void present(Connection& connection, const RedisUrl& url, const Login& login, std::string_view whose) {
  if (!login.password) return;
  Words command{"AUTH"};
  if (!login.user.empty()) command.add(login.user);
  command.add(*login.password);
  const Reply reply = connection.call(command);
  if (!is_error(*reply)) return;
  if (text(*reply).starts_with("WRONGPASS"))
    refuse(url, fmt::format("{} user name or password is wrong", whose));
  refuse(url, fmt::format("the URL has {} password, and the server takes none", whose));
}

}  // namespace

void refuse(const RedisUrl& url, std::string_view cause) {
  throw StoreRefused{fmt::format("the store {} is refused: {}", url.name, cause)};
}

Reply checked(Reply reply, const RedisUrl& url, std::string_view purpose) {
  if (!is_error(*reply)) return reply;
  if (text(*reply).starts_with("NOAUTH")) refuse(url, "it needs a password, as in redis://:password@host");
  refuse(url, fmt::format("cannot {}: {}", purpose, text(*reply)));
}

void log_in(Connection& connection, const RedisUrl& url) { present(connection, url, url.login, "the"); }

void log_in_to_sentinel(Connection& connection, const RedisUrl& url) {
  present(connection, url, url.sentinel_login, "the Sentinels'");
}

ServerInfo::ServerInfo(Connection& connection, const RedisUrl& url)
    : reply_{require(connection, url, "read its version and eviction policy", {"INFO"})} {}

std::string_view ServerInfo::operator[](std::string_view field) const {
  const std::string_view info = text(*reply_);
  const std::size_t line = info.find(fmt::format("\n{}:", field));
  if (line == std::string_view::npos) return "unknown";
  const std::string_view rest = info.substr(line + field.size() + 2);
  return rest.substr(0, rest.find('\r'));
}

std::string prepare(Connection& connection, const RedisUrl& url, bool replaceable) {
  check_server(connection, url, replaceable);
  if (!url.relaxed) check_durability(connection, url);
  if (url.database != 0)
    require(connection, url, "select the database", {"SELECT", std::to_string(url.database)});
  check_permissions(connection, url);
  return std::string{text(*require(connection, url, "load a script", {"SCRIPT", "LOAD", batch_script}))};
}

}  // namespace weir::store::redis
