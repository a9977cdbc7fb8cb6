#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir::store {

struct Address {
  std::string host = {};
  std::uint16_t port = 0;
  /// The path of a Unix socket, which takes the place of the host and port.
  std::string socket = {};

  std::string text() const;
  auto operator<=>(const Address&) const = default;
};

struct Login {
  std::string user = {};
  std::optional<std::string> password = {};
};

/// Each may be empty. The first three are paths of PEM files.
struct TlsOptions {
  /// The authorities to trust, in place of the system's.
  std::string cacert = {};
  std::string cert = {};
  /// If empty, the key is in `cert`.
  std::string key = {};
  /// The name that every server's certificate must have, in place of its host's.
  std::string server_name = {};
};

struct RedisUrl {
  /// The URL without its passwords.
  std::string name = {};
  /// The server, some nodes of a Cluster, or the Sentinels.
  std::vector<Address> servers = {};
  /// What the Sentinels call the primary. Empty without Sentinel.
  std::string service = {};
  Login login = {};
  Login sentinel_login = {};
  std::optional<TlsOptions> tls = {};
  unsigned database = 0;
  std::string prefix = "weir:";
  /// Whether a server that could lose acknowledged writes is accepted.
  bool relaxed = false;
};

/// Gives nothing for the path of a file or ":memory:", which are used as they are.
/// Throws StoreRefused, with a message that holds no part of a password.
std::optional<RedisUrl> parse_url(const std::string& text);

}  // namespace weir::store
