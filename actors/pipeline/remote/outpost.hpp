#pragma once

#include <memory>

#include "core/pipeline/plan.hpp"
#include "messages/remote.pb.h"

namespace weir {
class Node;
}

namespace weir::remote {

/// Runs regions on this node for the owner that sent the invitation, until either of them goes. It decides
/// nothing and stores nothing of the run: it carries out the owner's orders, and reports. Throws ShutDown if
/// the node takes no more work.
void open_outpost(const std::shared_ptr<Node>& node, std::shared_ptr<const Plan> plan,
                  const messages::Invitation& invitation);

}  // namespace weir::remote
