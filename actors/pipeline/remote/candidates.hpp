#pragma once

#include <string>
#include <vector>

#include <weir/future.hpp>
#include <weir/graph.hpp>
#include <weir/nodes.hpp>

#include "controllers/pipeline/placement.hpp"

namespace weir {
class Node;
}

namespace weir::remote {

/// What is being given out, and so what a node's load is counted in.
enum class Share { runs, regions };

/// The nodes that are alive, or none if the store cannot tell.
Future<std::vector<NodeStatus>> live_nodes(const Node& node);

/// This node, which thus wins a tie, and then in random order the others that take the pipeline's work.
std::vector<Candidate> candidates(Node& node, const Graph& graph, const std::vector<NodeStatus>& nodes,
                                  Share share);

}  // namespace weir::remote
