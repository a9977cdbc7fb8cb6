#pragma once

#include <deque>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "test/support/redis_deployments.hpp"
#include "test/support/self_process.hpp"

namespace chaos {

using Random = std::mt19937;

struct Fault {
  std::string name;
  /// It returns once the damage has been mended, as far as that takes an operator.
  std::function<void(Random&)> strike;
};

/// A deployment of Redis, and the faults that are its own.
struct Site {
  std::string url;
  std::vector<weir::test::RedisServer*> servers;
  std::vector<Fault> faults;
};

inline constexpr int node_count = 3;

/// Give each node a user of its own, so that one can be cut off alone.
std::vector<std::string> node_users();
std::string url_of_node(const Site& site, int node);

Site site_of(weir::test::RedisServer& redis);
/// With one replica.
Site site_of(weir::test::SentinelRedis& redis);
/// With three primaries and one replica each.
Site site_of(weir::test::RedisCluster& redis);

/// The site's own, and those of the nodes and their connections.
std::vector<Fault> all_faults(const Site& site, std::deque<weir::test::SelfProcess>& nodes);

}  // namespace chaos
