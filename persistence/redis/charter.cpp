#include "persistence/redis/charter.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "persistence/backend.hpp"
#include "persistence/redis/handshake.hpp"

namespace weir::store::redis {
namespace {

constexpr std::chrono::seconds charter_lifetime{2};
/// In a Cluster the charter lies with one primary, whose absence must not hold up the work on the others.
constexpr std::chrono::seconds pause_after_failure{30};

std::optional<unsigned> number_in(const Reply& reply, const RedisUrl& url, const std::string& key) {
  if (reply->type == REDIS_REPLY_NIL) return std::nullopt;
  const auto number = static_cast<unsigned>(leading_number(text(*reply)));
  if (std::to_string(number) != text(*reply) || (number == 0 && key == format_key(url.prefix)))
    refuse(url, fmt::format("the key {} is another program's; choose another prefix", key));
  return number;
}

std::optional<unsigned> stored_number(Primaries& primaries, const std::string& key) {
  return number_in(primaries.require(key, "read " + key, {"GET", key}), primaries.directory().url(), key);
}

/// Stores the number unless there is one, and gives the one that holds.
unsigned propose(Primaries& primaries, const std::string& key, unsigned number) {
  // Reading comes first because a full server refuses even a SET that would change nothing.
  if (const auto stored = stored_number(primaries, key)) return *stored;
  const Reply earlier =
      primaries.require(key, "store " + key, {"SET", key, std::to_string(number), "NX", "GET"});
  return number_in(earlier, primaries.directory().url(), key).value_or(number);
}

void propose_format(Primaries& primaries) {
  const RedisUrl& url = primaries.directory().url();
  check_format(url.name, propose(primaries, format_key(url.prefix), format_version));
}

}  // namespace

std::optional<unsigned> Charter::read(Primaries& primaries) {
  const RedisUrl& url = primaries.directory().url();
  check_format(url.name, stored_number(primaries, format_key(url.prefix)).value_or(format_version));
  return stored_number(primaries, replicas_key(url.prefix));
}

unsigned Charter::replicas_present(Primaries& primaries) {
  std::int64_t fewest = std::numeric_limits<unsigned>::max();
  for (const Address& address : primaries.directory().primaries()) {
    const auto count = [&](Connection& connection) {
      return leading_number(ServerInfo{connection, primaries.directory().url()}["connected_slaves"]);
    };
    fewest = std::min(fewest, primaries.link(address)->use(count));
  }
  return static_cast<unsigned>(fewest);
}

void Charter::amend(Primaries& primaries, unsigned replicas) {
  const RedisUrl& url = primaries.directory().url();
  const unsigned present = replicas_present(primaries);
  if (const unsigned before = read(primaries).value_or(0); replicas > std::max(before, present)) {
    throw InvalidArgument{
        fmt::format("a primary of the store {} has {} of {} replicas, so all work would wait; "
                    "attach the replicas first",
                    url.name, present, replicas)};
  }
  const std::string key = replicas_key(url.prefix);
  primaries.require(key, "store " + key, {"SET", key, std::to_string(replicas)});
  propose_format(primaries);
}

void Charter::adopt(Primaries& primaries) {
  const RedisUrl& url = primaries.directory().url();
  const unsigned present = replicas_present(primaries);
  // A failover may have lost the number, and must not lower it.
  const unsigned proposed = read(primaries).value_or(adopted_ ? replicas_.load() : std::min(present, 1U));
  const std::string key = replicas_key(url.prefix);
  if (proposed > 0) primaries.require(key, "wait for replicas", {"WAIT", "0", "1"});
  replicas_ = propose(primaries, key, proposed);
  propose_format(primaries);
  refresh_.due_after(charter_lifetime);
  adopted_ = true;
}

void Charter::keep_fresh(Primaries& primaries) {
  if (refresh_.take(pause_after_failure)) refresh(primaries);
}

void Charter::refresh(Primaries& primaries) {
  try {
    replicas_ = propose(primaries, replicas_key(primaries.directory().url().prefix), replicas_);
    refresh_.due_after(charter_lifetime);
  } catch (const StoreError&) {  // NOLINT(bugprone-empty-catch): the number that is known still holds.
  }
}

}  // namespace weir::store::redis
