#pragma once

#include <memory>

#include "core/pipeline/plan.hpp"
#include "messages/remote.pb.h"

namespace weir {
class Node;
}

namespace weir::job {

/// Gives a thread of this node to the owner that sent the invitation, for one partition after another. Throws
/// ShutDown if the node takes no more work.
void lend_thread(const std::shared_ptr<Node>& node, std::shared_ptr<const Plan> plan,
                 const messages::Invitation& invitation);

}  // namespace weir::job
