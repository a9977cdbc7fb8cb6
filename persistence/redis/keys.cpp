#include "persistence/redis/keys.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include <boost/crc.hpp>

namespace weir::store::redis {
namespace {

/// The Nth hashes to slot 1024 * N. Redis's hash is linear, so these endings put the tags that they are added
/// to 1024 slots apart as well, and primaries with equal ranges get equal shares.
constexpr std::array<std::string_view, 16> shard_endings{
    "%00acji", "%01aqkj", "%02aluw", "%03aovd", "%04ecko", "%05blto", "%06bhaz", "%07bckq",
    "%08anti", "%09amwz", "%10abbq", "%11aaab", "%12aeeu", "%13afff", "%14bwtl", "%15beuo"};

std::optional<std::size_t> shard_number(std::string_view digits) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end() || number >= shard_endings.size()) return std::nullopt;
  return digits.size() == (number < 10 ? 1 : 2) ? std::optional{number} : std::nullopt;
}

void append_escaped(std::string& key, std::string_view text) {
  for (const char byte : text) {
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
}

void append_tag(std::string& key, std::string_view scope) {
  const std::string_view head = scope.substr(0, scope.find(':'));
  const std::size_t dash = head.rfind('-');
  if (const auto shard =
          dash == std::string_view::npos ? std::nullopt : shard_number(head.substr(dash + 1))) {
    append_escaped(key, head.substr(0, dash));
    append_escaped(key, scope.substr(head.size()));
    key += shard_endings[*shard];
  } else if (scope.empty()) {
    key += '%';
  } else {
    append_escaped(key, scope);
  }
}

}  // namespace

std::string make_key(std::string_view prefix, std::string_view scope, Kind kind, std::string_view name) {
  std::string key;
  key.reserve(prefix.size() + scope.size() + name.size() + 12);
  key.append(prefix).push_back('{');
  append_tag(key, scope);
  key.append({'}', static_cast<char>(kind), ':'}).append(name);
  return key;
}

Slot slot_of_untagged(std::string_view key) {
  boost::crc_optimal<16, 0x1021, 0, 0, false, false> crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % slot_count;
}

Slot slot_of(std::string_view scope) {
  std::string tag;
  append_tag(tag, scope);
  return slot_of_untagged(tag);
}

}  // namespace weir::store::redis
