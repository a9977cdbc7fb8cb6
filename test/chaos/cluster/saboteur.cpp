#include "test/chaos/cluster/saboteur.hpp"

#include <memory>
#include <thread>

#include "sim/workload/workload.hpp"

namespace chaos {
namespace {

using weir::test::RedisServer;

std::string user_of(int node) { return "node" + std::to_string(node); }
int any_node(Random& random) { return static_cast<int>(random() % node_count); }

/// Sometimes less than a lease, and sometimes more.
void linger(Random& random) {
  std::this_thread::sleep_for(lease * std::uniform_real_distribution{0.3, 1.8}(random));
}

std::vector<RedisServer*> pointers_to(std::deque<RedisServer>& servers) {
  std::vector<RedisServer*> pointers;
  pointers.reserve(servers.size());
  for (RedisServer& server : servers) pointers.push_back(&server);
  return pointers;
}

}  // namespace

std::vector<std::string> node_users() {
  std::vector<std::string> settings;
  for (int node = 0; node < node_count; ++node)
    settings.insert(settings.end(), {"--user", user_of(node), "on", ">secret", "~*", "&*", "+@all"});
  return settings;
}

std::string url_of_node(const Site& site, int node) {
  return std::string{site.url}.insert(site.url.find("://") + 3, user_of(node) + ":secret@");
}

Site site_of(RedisServer& redis) {
  const auto kill = [&redis](Random& random) {
    redis.kill();
    linger(random);
    redis.restart();
  };
  return {redis.url(), {&redis}, {{"kill Redis", kill}}};
}

Site site_of(weir::test::SentinelRedis& redis) {
  const auto kill = [&redis](Random& /*random*/) {
    RedisServer& former = redis.primary();
    former.kill();
    redis.fail_over();
    former.restart();
    redis.attach(former);
  };
  return {redis.url(), pointers_to(redis.servers()), {{"kill the primary", kill}}};
}

Site site_of(weir::test::RedisCluster& redis) {
  constexpr int shards = 3;
  struct Pair {
    RedisServer* primary;
    RedisServer* replica;
  };
  const auto pairs = std::make_shared<std::vector<Pair>>();
  for (int shard = 0; shard < shards; ++shard)
    pairs->push_back({&redis.nodes()[shard], &redis.nodes()[shard + shards]});
  const auto slot_in_use = [&redis](const RedisServer& primary) {
    return redis.slot_of(primary.command({"RANDOMKEY"}));
  };

  const auto kill = [=, &redis](Random& random) {
    Pair& pair = (*pairs)[random() % shards];
    const int slot = slot_in_use(*pair.primary);
    pair.primary->kill();
    linger(random);
    redis.fail_over(slot, *pair.replica);
    std::swap(pair.primary, pair.replica);
    redis.rejoin(*pair.replica, *pair.primary);
    redis.await_agreement();
  };
  const auto reshard = [=, &redis](Random& random) {
    for (int shard = 0; shard < 2 * shards; ++shard) {
      const int slot = slot_in_use(*(*pairs)[shard % shards].primary);
      RedisServer& to = *(*pairs)[(shard + 1) % shards].primary;
      redis.begin_move(slot, to);
      redis.move_keys(slot, to, 1 + static_cast<int>(random() % 5));
      std::this_thread::sleep_for(std::chrono::milliseconds{random() % 100});
      redis.finish_move(slot, to);
    }
    redis.await_agreement();
  };
  return {redis.url(), pointers_to(redis.nodes()), {{"kill a primary", kill}, {"reshard", reshard}}};
}

std::vector<Fault> all_faults(const Site& site, std::deque<weir::test::SelfProcess>& nodes) {
  const auto everywhere = [&site](const std::vector<std::string>& command) {
    for (const RedisServer* server : site.servers) server->command(command);
  };
  const auto freeze = [&nodes](Random& random) {
    const auto& node = nodes[any_node(random)];
    node.signal(SIGSTOP);
    linger(random);
    node.signal(SIGCONT);
  };
  const auto cut_off = [everywhere](Random& random) {
    const std::string user = user_of(any_node(random));
    everywhere({"ACL", "SETUSER", user, "off"});
    everywhere({"CLIENT", "KILL", "USER", user});
    linger(random);
    everywhere({"ACL", "SETUSER", user, "on"});
  };
  const auto lose_replies = [&site](Random& /*random*/) {
    for (std::size_t turn = 0; turn < 6; ++turn) {
      site.servers[turn % site.servers.size()]->lose_replies();
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
  };
  std::vector<Fault> faults{
      {"kill a node", [&nodes](Random& random) { nodes[any_node(random)].replace(); }},
      {"restart a node", [&nodes](Random& random) { nodes[any_node(random)].replace(SIGTERM); }},
      {"freeze a node", freeze},
      {"cut a node off", cut_off},
      {"lose replies", lose_replies},
      {"cut the subscriptions",
       [everywhere](Random& /*random*/) { everywhere({"CLIENT", "KILL", "TYPE", "pubsub"}); }}};
  faults.insert(faults.end(), site.faults.begin(), site.faults.end());
  return faults;
}

}  // namespace chaos
