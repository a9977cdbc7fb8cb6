#pragma once

#include <cstddef>
#include <vector>

namespace weir {

/// For each node, the nodes that must come before it.
using Prerequisites = std::vector<std::vector<std::size_t>>;

struct Ordering {
  /// Every node after its prerequisites. Incomplete if there is a cycle.
  std::vector<std::size_t> order;
  /// One cycle, from its lowest node, with each node a prerequisite of the next. Empty if there is none.
  std::vector<std::size_t> cycle;
};

/// Takes linear time and no recursion.
Ordering order_nodes(const Prerequisites& prerequisites);

}  // namespace weir
