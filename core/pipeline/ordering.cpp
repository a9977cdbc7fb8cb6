#include "core/pipeline/ordering.hpp"

#include <algorithm>

namespace weir {

Ordering order_nodes(const Prerequisites& prerequisites) {
  enum class Mark { unseen, on_path, placed };
  std::vector<Mark> marks(prerequisites.size(), Mark::unseen);
  std::vector<std::size_t> followed(prerequisites.size());
  std::vector<std::size_t> path;
  Ordering result;

  for (std::size_t root = 0; root < prerequisites.size(); ++root) {
    if (marks[root] == Mark::unseen) path.push_back(root);
    while (!path.empty()) {
      const std::size_t node = path.back();
      marks[node] = Mark::on_path;
      if (followed[node] == prerequisites[node].size()) {
        marks[node] = Mark::placed;
        result.order.push_back(node);
        path.pop_back();
        continue;
      }
      const std::size_t next = prerequisites[node][followed[node]++];
      if (marks[next] == Mark::unseen) path.push_back(next);
      if (marks[next] != Mark::on_path) continue;
      result.cycle.assign(path.rbegin(), std::find(path.rbegin(), path.rend(), next) + 1);
      std::ranges::rotate(result.cycle, std::ranges::min_element(result.cycle));
      return result;
    }
  }
  return result;
}

}  // namespace weir
