#pragma once

#include <string_view>

#include "persistence/redis/connection.hpp"
#include "persistence/request.hpp"

namespace weir::store::redis {

/// Reads what batch.lua answered to one request. `store` is the name that an error gives.
Answer decode(const Request& request, const redisReply& reply, std::string_view store);

}  // namespace weir::store::redis
