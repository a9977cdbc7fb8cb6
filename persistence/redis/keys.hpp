#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::store::redis {

/// What a key holds. The values are part of the stored format.
enum class Kind : char {
  records = 'r',
  leases = 'o',
  log = 'l',
  index = 'i',
  mark = 'm',
  release = 'f',
  /// Never exists.
  probe = 'p',
};

/// `PREFIX{TAG}KIND:NAME`. Each scope has a tag of its own, which is not empty, and neither that nor the
/// prefix has a brace. The tags of the scopes `WORD-N` or `WORD-N:REST`, for N from 0 to 15, are evenly
/// spaced over a Cluster's slots.
std::string make_key(std::string_view prefix, std::string_view scope, Kind kind, std::string_view name);

inline std::string format_key(const std::string& prefix) { return prefix + "format"; }
inline std::string replicas_key(const std::string& prefix) { return prefix + "replicas"; }

/// One of the parts into which a Cluster divides all keys.
using Slot = std::uint16_t;
inline constexpr Slot slot_count = 16384;

Slot slot_of(std::string_view scope);
Slot slot_of_untagged(std::string_view key);

}  // namespace weir::store::redis
