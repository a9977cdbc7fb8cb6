#include <future>

#include <fmt/core.h>

#include <weir/store_admin.hpp>

#include "persistence/backend.hpp"
#include "persistence/redis/charter.hpp"
#include "persistence/redis/handshake.hpp"

namespace weir {
namespace store::redis {
namespace {

/// Runs `action` on a thread that a broken connection cannot kill with SIGPIPE.
template <class Action>
auto with_primaries(const RedisUrl& url, Action action) {
  std::packaged_task task{[url, action] {
    const Signal never;
    Directory directory{url};
    Primaries primaries{directory, never};
    try {
      primaries.recover();
      return action(primaries);
    } catch (const Outage& outage) {
      throw StoreError{fmt::format("the store {} is away: {}", url.name, outage.what())};
    }
  }};
  auto result = task.get_future();
  const Thread thread{[owned = std::make_shared<decltype(task)>(std::move(task))] { (*owned)(); }};
  return result.get();
}

StorePrimary describe_primary(const Address& address, const ServerInfo& info) {
  const auto number = [&](std::string_view field) {
    return static_cast<std::uint64_t>(leading_number(info[field]));
  };
  return {address.text(),
          info["server_name"] == "valkey" ? fmt::format("Valkey {}", info["valkey_version"])
                                          : fmt::format("Redis {}", info["redis_version"]),
          static_cast<unsigned>(number("connected_slaves")), number("used_memory"),
          number("maxmemory") == 0 ? std::nullopt : std::optional{number("maxmemory")}};
}

StoreDescription describe_redis(Primaries& primaries) {
  const Directory& directory = primaries.directory();
  const RedisUrl& url = directory.url();
  StoreDescription description{url.name,
                               directory.clustered() ? "cluster"
                               : url.service.empty() ? "redis"
                                                     : "sentinel",
                               url.relaxed, Charter::read(primaries)};
  for (const Address& address : directory.primaries()) {
    description.primaries.push_back(primaries.link(address)->use(
        [&](Connection& connection) { return describe_primary(address, ServerInfo{connection, url}); }));
  }
  return description;
}

}  // namespace
}  // namespace store::redis

StoreDescription describe_store(const std::string& url) {
  if (const auto server = store::parse_url(url))
    return store::redis::with_primaries(*server, store::redis::describe_redis);
  return {store::open_store(url, {.create = false})->name(), "sqlite"};
}

void require_replicas(const std::string& url, unsigned count) {
  const auto server = store::parse_url(url);
  if (!server) throw InvalidArgument{fmt::format("the store {} is SQLite, which has no replicas", url)};
  store::redis::with_primaries(*server, [count](store::redis::Primaries& primaries) {
    store::redis::Charter::amend(primaries, count);
  });
}

}  // namespace weir
