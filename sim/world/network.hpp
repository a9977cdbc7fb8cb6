#pragma once

#include <map>
#include <string>

#include "actors/wiring.hpp"
#include "sim/world/server.hpp"

namespace weir::sim {

/// What lies between the processes and the store.
struct Network {
  enum class Cut { none, both_ways, replies_only };

  /// Has a Client or Runtime of the calling process reach the server through this.
  detail::Wiring wiring();

  const Journal& journal;
  Server& server;
  /// The longest that a request or a reply usually takes.
  Nanos latency;
  /// How often one is instead slow, late or lost.
  double trouble = 0;
  /// By the name of the process.
  std::map<std::string, Cut> cuts = {};
  /// When each process last had a reply.
  std::map<std::string, Nanos> replied = {};
  /// Requests that their senders have given up, and that are still to arrive.
  int stragglers = 0;
};

}  // namespace weir::sim
