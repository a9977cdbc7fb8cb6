#pragma once

#include <memory>

#include "persistence/backend.hpp"
#include "persistence/url.hpp"

namespace weir::store::redis {

std::shared_ptr<Backend> make_backend(RedisUrl url);

}  // namespace weir::store::redis
