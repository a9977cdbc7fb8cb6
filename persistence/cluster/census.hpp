#pragma once

// The nodes that are alive. This list says only whom to ask: work belongs to whoever holds its lease.

#include <memory>
#include <string>
#include <vector>

#include <weir/nodes.hpp>

#include "persistence/store.hpp"

namespace weir::census {

/// Lists the node for `period` from now.
store::Commit entry(const NodeStatus& node, Duration period);
store::Commit removal(const std::string& id);

/// Removes some of the nodes that died.
Future<void> sweep(std::shared_ptr<store::Store> store);

/// Oldest first.
Future<std::vector<NodeStatus>> read(std::shared_ptr<store::Store> store);

}  // namespace weir::census
