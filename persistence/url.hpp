#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weir::store {

struct RedisUrl {
  /// The URL without its password.
  std::string name = {};
  /// The path of a Unix socket, which takes the place of the host and port.
  std::string socket = {};
  std::string host = {};
  std::uint16_t port = 6379;
  std::string user = {};
  std::optional<std::string> password = {};
  unsigned database = 0;
  std::string prefix = "weir:";
  /// Whether a server that could lose acknowledged writes is accepted.
  bool relaxed = false;
};

/// Gives nothing for the path of a file or ":memory:", which are used as they are.
/// Throws StoreRefused, with a message that holds no part of a password.
std::optional<RedisUrl> parse_url(const std::string& text);

}  // namespace weir::store
