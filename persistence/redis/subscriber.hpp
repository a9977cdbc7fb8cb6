#pragma once

#include <memory>

#include "persistence/backend.hpp"
#include "persistence/redis/directory.hpp"

namespace weir::store::redis {

/// Subscribes, at each log's primary, to the channel on which the script announces appends. It has the name
/// of the log's key.
std::unique_ptr<Feed> subscribe(std::shared_ptr<Directory> directory, const Signal& stop);

}  // namespace weir::store::redis
