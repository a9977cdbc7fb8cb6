#pragma once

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

/// `PREFIX{SCOPE}KIND:NAME`. Neither the prefix nor the escaped scope has a brace, so no two keys collide and
/// the scope is the hash tag, which must not be empty.
inline std::string make_key(std::string_view prefix, std::string_view scope, Kind kind,
                            std::string_view name) {
  std::string key{prefix};
  key += scope.empty() ? "{%" : "{";
  for (const char byte : scope) {
    switch (byte) {
      case '%':
        key += "%25";
        break;
      case '{':
        key += "%7B";
        break;
      case '}':
        key += "%7D";
        break;
      default:
        key += byte;
    }
  }
  return key.append({'}', static_cast<char>(kind), ':'}).append(name);
}

inline std::string format_key(const std::string& prefix) { return prefix + "format"; }

}  // namespace weir::store::redis
