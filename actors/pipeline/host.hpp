#pragma once

#include <memory>
#include <variant>

#include <weir/nodes.hpp>

#include "actors/actor.hpp"
#include "core/pipeline/plan.hpp"
#include "persistence/store.hpp"

namespace weir {

class Node;

namespace host_actor {

/// Runs may be waiting in this scope.
struct Look {
  std::size_t scope = 0;
};
struct Found {
  std::size_t scope = 0;
  std::size_t asked_for = 0;
  std::vector<store::Member> runs = {};
  /// Those that are alive, if there are runs.
  std::vector<NodeStatus> nodes = {};
};
/// By a host that has more runs.
struct Passed {
  std::string id;
};
struct RunLeft {};
struct Tick {};
/// Takes no more runs.
struct Retire {};

}  // namespace host_actor

using HostMessage = std::variant<host_actor::Retire, host_actor::Look, host_actor::Found, host_actor::Passed,
                                 host_actor::RunLeft, host_actor::Tick>;

/// Starts the actor that takes up a pipeline's runs when they are submitted or lose their owner, or passes
/// them to a host that has fewer.
Address<HostMessage> spawn_host(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan);

}  // namespace weir
