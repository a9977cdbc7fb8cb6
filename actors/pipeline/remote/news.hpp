#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <weir/nodes.hpp>

namespace weir::messages {
class Signal;
}

namespace weir::remote {

struct Heard {
  std::string line;
  std::shared_ptr<std::vector<messages::Signal>> signals;
};
struct LineBroke {
  std::string line;
  std::string why;
};
struct NodesRead {
  std::vector<NodeStatus> nodes;
};
struct LookForNodes {};
struct GraceEnded {};

/// What a Deployment's lines, timers and calls to the store have for it. It comes through its run's manager.
using News = std::variant<Heard, LineBroke, NodesRead, LookForNodes, GraceEnded>;

}  // namespace weir::remote
