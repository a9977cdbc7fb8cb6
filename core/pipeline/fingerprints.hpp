#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/graph.hpp>

namespace weir {

/// Digests that tell whether stored work still counts. They are part of the stored format, and do not
/// depend on the order in which tasks were declared.
struct Fingerprints {
  /// For each region: the params, the salt, and the fingerprints of the regions that it needs.
  std::vector<std::string> inputs;
  /// For each region: its inputs, and its tasks' names, versions and edges.
  std::vector<std::string> regions;
  /// All the regions.
  std::string whole;
};

Fingerprints fingerprint(const Graph& graph, const Params& params, std::string_view salt);

/// Equal on two nodes if they have the same tasks in the same order, so that one can run the other's regions.
std::string definition_of(const Graph& graph);

}  // namespace weir
