#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weir/nodes.hpp>

#include "core/pipeline/plan.hpp"
#include "persistence/store.hpp"

namespace weir {
class Node;
}

namespace weir::remote {

/// A host's dealings with the other hosts of its pipeline. It runs regions, or partitions, for those that
/// invite it to.
class Reception {
 public:
  /// `on_run` gets, on any thread, the id of each run that another host passes to this one.
  Reception(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan,
            std::function<void(std::string)> on_run);

  /// Passes runs that were taken from the scope's index on to hosts that have fewer. Gives the rest.
  std::vector<std::string> deal(const store::Scope& scope, const std::vector<store::Member>& runs,
                                const std::vector<NodeStatus>& nodes);
  /// By now the other hosts' own counts include what they were passed.
  void forget_dealt() { dealt_up_to_.clear(); }

 private:
  const std::shared_ptr<Node> node_;
  const std::shared_ptr<const Plan> plan_;
  store::Watch invitations_;
  /// By node: its runs, with the last one that it was passed.
  std::map<std::string, std::size_t> dealt_up_to_;
};

}  // namespace weir::remote
