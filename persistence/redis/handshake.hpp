#pragma once

#include <string>
#include <string_view>

#include "persistence/redis/connection.hpp"

namespace weir::store::redis {

// Each throws StoreRefused, and has then changed nothing.

[[noreturn]] void refuse(const RedisUrl& url, std::string_view cause);

/// Refuses a reply that is an error. `purpose` is what could not be done.
Reply checked(Reply reply, const RedisUrl& url, std::string_view purpose);
inline Reply require(Connection& connection, const RedisUrl& url, std::string_view purpose,
                     const Words& command) {
  return checked(connection.call(command), url, purpose);
}

void log_in(Connection& connection, const RedisUrl& url);
void log_in_to_sentinel(Connection& connection, const RedisUrl& url);

/// What a server says of itself.
class ServerInfo {
 public:
  ServerInfo(Connection& connection, const RedisUrl& url);
  /// "unknown" for a field that it lacks.
  std::string_view operator[](std::string_view field) const;

 private:
  Reply reply_;
};

/// Checks the server's settings and the user's permissions, selects the database, and loads the batch script,
/// whose digest it returns. If `replaceable`, a server that is no longer a primary is only an outage.
std::string prepare(Connection& connection, const RedisUrl& url, bool replaceable);

}  // namespace weir::store::redis
