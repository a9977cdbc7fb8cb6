#pragma once

#include <memory>

#include "actors/courier.hpp"
#include "persistence/flow/shard_layout.hpp"

namespace weir::flow {

/// The courier of a shard's outbox. An entry that its receiver refuses is reported to the run that sent it.
std::shared_ptr<Courier> make_courier(const std::shared_ptr<Services>& services, const ShardLayout& layout);

}  // namespace weir::flow
