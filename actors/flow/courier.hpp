#pragma once

#include <memory>
#include <stop_token>

#include "actors/flow/hosted_type.hpp"

namespace weir::flow {

/// Delivers some of a shard's outbox after a position, in order, and answers with the position that it
/// reached, which is the same if there was nothing. A call that its receiver refuses is reported to its
/// sender.
Future<store::Position> deliver_outbox(std::shared_ptr<const ShardTenure> tenure, store::Position after,
                                       std::stop_token stop);

}  // namespace weir::flow
