#pragma once

// What an operator asks of a store itself. The calls block, take the store's URL, and work while replicas are
// missing. They throw StoreRefused for a store that Weir would not use, and StoreError for one that is away.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir {

/// A server that takes writes.
struct StorePrimary {
  std::string address;
  /// Such as "Redis 7.0.15".
  std::string software;
  /// Those that are connected to it.
  unsigned replicas = 0;
  std::uint64_t used_bytes = 0;
  /// Its `maxmemory`, at which it refuses new work.
  std::optional<std::uint64_t> max_bytes;
};

struct StoreDescription {
  /// The URL without its passwords.
  std::string name;
  /// "sqlite", "redis", "sentinel" or "cluster".
  std::string kind;
  /// Whether servers that could lose acknowledged writes are accepted.
  bool relaxed = false;
  /// How many replicas must hold a write before it is acknowledged. Absent until Redis is first used.
  std::optional<unsigned> required_replicas = {};
  /// None for SQLite.
  std::vector<StorePrimary> primaries = {};
};

/// Changes nothing.
StoreDescription describe_store(const std::string& url);

/// Sets how many replicas must hold a write before it is acknowledged. Running processes follow within
/// seconds. Throws InvalidArgument for SQLite, or to raise the number beyond the replicas that some primary
/// has.
void require_replicas(const std::string& url, unsigned count);

}  // namespace weir
