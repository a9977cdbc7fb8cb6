#pragma once

#include <string>
#include <string_view>

#include "persistence/redis/connection.hpp"

namespace weir::store::redis {

// Each throws StoreRefused, and has then changed nothing.

void authenticate(Connection& connection, const RedisUrl& url);

/// Checks the server's settings and the stored format, selects the database, and loads the batch script,
/// whose digest it returns.
std::string prepare(Connection& connection, const RedisUrl& url);

}  // namespace weir::store::redis
