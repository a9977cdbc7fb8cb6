#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <weir/labels.hpp>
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
  /// Of a pipeline or job: a digest of its tasks. Nodes run each other's regions only if theirs are equal.
  std::string definition = {};
};

/// A Runtime that hosts something, as it last described itself. It does so four times in each period of its
/// lease, and counts as alive until it shuts down or is silent for a whole period.
struct NodeStatus {
  /// "HOST:PID".
  std::string name;
  Time started = {};
  /// By kind, and then by name.
  std::vector<HostedWork> hosts = {};
  /// Random, and different for each Runtime.
  std::string id = {};
  Labels labels = {};
  /// The regions of pipelines that run on it, whoever owns their runs.
  std::size_t regions = 0;
  /// It takes no new work.
  bool draining = false;
  /// It has been silent for half a period, and is given no new work.
  bool overdue = false;
};

}  // namespace weir
