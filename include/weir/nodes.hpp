#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <weir/time.hpp>

namespace weir {

/// A definition that a node hosts.
struct HostedWork {
  /// "pipeline", "job", "flow", "queue" or "processor".
  std::string kind;
  std::string name;
  /// How much of it the node has: a pipeline's or job's runs, a flow type's shards, a queue's messages or a
  /// processor's segments.
  std::size_t held = 0;
};

/// A Runtime that hosts something, as it last described itself. It does so four times in each period of its
/// lease, and counts as alive until it shuts down or is silent for a whole period.
struct NodeStatus {
  /// "HOST:PID".
  std::string name;
  Time started = {};
  /// By kind, and then by name.
  std::vector<HostedWork> hosts = {};
};

}  // namespace weir
