#pragma once

// The nodes that are alive. Nothing is decided by this list: work belongs to whoever holds its lease.

#include <memory>
#include <string>
#include <vector>

#include <weir/nodes.hpp>

#include "persistence/store.hpp"

namespace weir::census {

/// Lists the node under `id` for `period` from now.
store::Commit entry(const std::string& id, const NodeStatus& node, Duration period);
store::Commit removal(const std::string& id);

/// Removes some of the nodes that died.
Future<void> sweep(std::shared_ptr<store::Store> store);

/// Oldest first.
Future<std::vector<NodeStatus>> read(std::shared_ptr<store::Store> store);

}  // namespace weir::census
