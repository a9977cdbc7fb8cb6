#include "actors/pipeline/remote/candidates.hpp"

#include <algorithm>
#include <random>

#include "actors/node.hpp"
#include "core/pipeline/fingerprints.hpp"
#include "persistence/cluster/census.hpp"

namespace weir::remote {

Future<std::vector<NodeStatus>> live_nodes(const Node& node) {
  const Promise<std::vector<NodeStatus>> nodes;
  census::read(node.services()->store).on_ready([nodes, log = node.services()->log](const auto& read) {
    try {
      nodes.set_value(read.get());
    } catch (const Error& error) {
      log(LogLevel::debug, std::string{"the list of nodes could not be read: "} + error.what());
      nodes.set_value();
    }
  });
  return nodes.future();
}

std::vector<Candidate> candidates(Node& node, const Graph& graph, const std::vector<NodeStatus>& nodes,
                                  Share share) {
  const bool runs = share == Share::runs;
  std::vector<Candidate> found{
      {node.id(), node.name(), node.labels(), runs ? node.runs_of(graph.name) : node.regions()}};
  std::string definition;
  for (const NodeStatus& other : nodes) {
    const auto hosted = std::ranges::find_if(other.hosts, [&](const HostedWork& work) {
      return work.name == graph.name && !work.definition.empty();
    });
    if (hosted == other.hosts.end() || other.id == node.id() || other.draining || other.overdue) continue;
    if (!runs && definition.empty()) definition = definition_of(graph);
    found.push_back({other.id, other.name, other.labels, runs ? hosted->held : other.regions,
                     runs || hosted->definition == definition});
  }
  thread_local std::minstd_rand random{std::random_device{}()};
  std::shuffle(found.begin() + 1, found.end(), random);
  return found;
}

}  // namespace weir::remote
