#include "test/support/redis_deployments.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <stdexcept>

#include <fmt/core.h>

#include "test/support/eventually.hpp"

namespace weir::test {
namespace {

constexpr int all_slots = 16384;

void expect(bool happened, const std::string& what) {
  if (!happened) throw std::runtime_error{"the servers did not " + what};
}

std::vector<std::string> joined(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// By default a primary waits for more replicas before it sends its data.
std::vector<std::string> with_prompt_sync(const std::vector<std::string>& settings) {
  return joined({"--repl-diskless-sync", "no"}, settings);
}

std::vector<std::string> with_tls(const Certificates* tls, const std::vector<std::string>& settings) {
  return tls == nullptr ? settings : joined(tls->settings(), settings);
}

/// Each node's id and slots, as one node knows them.
std::set<std::string> slots_known_to(const RedisServer& node) {
  constexpr std::string_view link_state = "connected";
  std::set<std::string> owners;
  std::istringstream lines{node.command({"CLUSTER", "NODES"})};
  for (std::string line; std::getline(lines, line);)
    owners.insert(line.substr(0, line.find(' ')) + line.substr(line.find(link_state) + link_state.size()));
  return owners;
}

std::string port_of(const RedisServer& server) { return std::to_string(server.port()); }
std::string id_of(const RedisServer& node) { return node.command({"CLUSTER", "MYID"}); }

void await_sync(const RedisServer& replica, const RedisServer& primary) {
  expect(replica.comes_to_say({"INFO", "replication"},
                              "master_port:" + port_of(primary) + "\r\nmaster_link_status:up") &&
             primary.comes_to_say({"INFO", "replication"}, "port=" + port_of(replica) + ",state=online"),
         "come into step");
}

void add_sample_user(const RedisServer& server) {
  const std::string config = sample_redis_config();
  const std::size_t start = config.find("\nuser weir") + sizeof "\nuser";
  std::istringstream rules{config.substr(start, config.find('\n', start) - start)};
  server.command(joined({"ACL", "SETUSER"}, {std::istream_iterator<std::string>{rules}, {}}));
}

std::string start_shared(const std::string& deployment) {
  if (deployment == "tls") {
    static const TlsRedis redis;
    add_sample_user(redis.server);
    return redis.url();
  }
  if (deployment == "sentinel") {
    static SentinelRedis redis{1};
    std::ranges::for_each(redis.servers(), add_sample_user);
    return redis.url();
  }
  if (deployment == "cluster") {
    static RedisCluster redis;
    std::ranges::for_each(redis.nodes(), add_sample_user);
    return redis.url();
  }
  if (!deployment.empty()) throw std::runtime_error{"WEIR_TEST_DEPLOYMENT must be tls, sentinel or cluster"};
  static const RedisServer redis{{}, sample_redis_config()};
  return redis.url();
}

}  // namespace

Certificates::Certificates() {
  const auto issue = [this](const std::string& name, const std::string& extras) {
    const std::string command = fmt::format(
        "cd '{0}' && openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj "
        "/CN={1} "
        "-keyout {1}.key -out {1}.pem {2} 2> errors",
        folder_.path().string(), name, extras);
    if (std::system(command.c_str()) != 0)
      throw std::runtime_error{"openssl failed: " + folder_.read("errors")};
  };
  const std::string leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
  issue("ca", "");
  issue("server", leaf + " -addext subjectAltName=DNS:localhost");
  issue("client", leaf);
}

std::vector<std::string> Certificates::settings() const {
  const std::pair<std::string, std::string> settings[] = {{"--port", "0"},
                                                          {"--tls-port", "{port}"},
                                                          {"--tls-ca-cert-file", folder_ / "ca.pem"},
                                                          {"--tls-cert-file", folder_ / "server.pem"},
                                                          {"--tls-key-file", folder_ / "server.key"},
                                                          {"--tls-replication", "yes"},
                                                          {"--tls-cluster", "yes"}};
  std::vector<std::string> words;
  for (const auto& [name, value] : settings) words.insert(words.end(), {name, value});
  return words;
}

std::string Certificates::options() const {
  return fmt::format("cacert={}&cert={}&key={}", folder_ / "ca.pem", folder_ / "client.pem",
                     folder_ / "client.key");
}

ReplicatedRedis::ReplicatedRedis(int replicas, const std::vector<std::string>& settings)
    : primary_{&servers_.emplace_back(with_prompt_sync(settings))} {
  for (int i = 0; i < replicas; ++i) attach(servers_.emplace_back(with_prompt_sync(settings)));
}

void ReplicatedRedis::attach(const RedisServer& replica) const {
  replica.command({"REPLICAOF", "127.0.0.1", port_of(*primary_)});
  await_sync(replica, *primary_);
}

SentinelRedis::SentinelRedis(int replicas, const Certificates* tls, const std::vector<std::string>& settings)
    : ReplicatedRedis{replicas, with_tls(tls, settings)}, tls_{tls} {
  const std::string config =
      fmt::format("sentinel monitor main 127.0.0.1 {} 2\nsentinel down-after-milliseconds main 600000\n",
                  primary_->port());
  for (int i = 0; i < 3; ++i)
    sentinels_.emplace_back(with_tls(tls, {"--appendonly", "no", "--sentinel"}), config);
  for (const RedisServer& sentinel : sentinels_)
    expect(sentinel.comes_to_say({"INFO"}, fmt::format("slaves={},", replicas)), "find the replicas");
}

std::string SentinelRedis::url() const {
  return fmt::format("{}+sentinel://{},{},{}/main{}", tls_ != nullptr ? "rediss" : "redis",
                     sentinels_[0].address(), sentinels_[1].address(), sentinels_[2].address(),
                     tls_ != nullptr ? "?server_name=localhost&" + tls_->options() : "");
}

void SentinelRedis::fail_over() {
  const RedisServer& leader = *std::ranges::find_if(sentinels_, &RedisServer::responsive);
  const auto is_named = [&](const RedisServer& server) {
    return leader.command({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"})
        .ends_with('\n' + port_of(server) + '\n');
  };
  const auto begin = [&] {
    try {
      return leader.command({"SENTINEL", "FAILOVER", "main"}) == "OK";
    } catch (const std::runtime_error&) {
      // It has yet to hear from a replica, or to finish the last failover.
      return false;
    }
  };
  // A Sentinel that has been held up for 2 s distrusts its clock, and does nothing for the next 30 s.
  constexpr std::chrono::seconds limit{90};
  expect(eventually(begin, limit) && eventually([&] { return !is_named(*primary_); }, limit), "fail over");
  primary_ = &*std::ranges::find_if(servers_, is_named);
}

RedisCluster::RedisCluster(int primaries, int replicas_each, const std::vector<std::string>& settings) {
  const auto all =
      with_prompt_sync(joined({"--cluster-enabled", "yes", "--cluster-port", "{spare port}",
                               "--cluster-node-timeout", "600000", "--cluster-allow-replica-migration", "no"},
                              settings));
  for (int i = 0; i < primaries * (1 + replicas_each); ++i) {
    RedisServer& node = nodes_.emplace_back(all);
    if (i < primaries) {
      const std::string first = std::to_string(owners_.size());
      owners_.resize(all_slots * (i + 1) / primaries, &node);
      node.command({"CLUSTER", "ADDSLOTSRANGE", first, std::to_string(owners_.size() - 1)});
      node.command({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    }
    for (int j = 0; j < i; ++j)
      node.command(
          {"CLUSTER", "MEET", "127.0.0.1", port_of(nodes_[j]), std::to_string(nodes_[j].spare_port())});
  }
  for (const RedisServer& node : nodes_) {
    for (const RedisServer& other : nodes_)
      expect(node.comes_to_say({"CLUSTER", "NODES"}, id_of(other)), "meet");
  }
  for (std::size_t i = primaries; i < nodes_.size(); ++i)
    nodes_[i].command({"CLUSTER", "REPLICATE", id_of(nodes_[i % primaries])});
  for (std::size_t i = primaries; i < nodes_.size(); ++i) await_sync(nodes_[i], nodes_[i % primaries]);
  for (const RedisServer& node : nodes_)
    expect(node.comes_to_say({"CLUSTER", "INFO"}, "state:ok"), "form a Cluster");
}

int RedisCluster::slot_of(const std::string& key) const {
  return std::stoi(
      std::ranges::find_if(nodes_, &RedisServer::responsive)->command({"CLUSTER", "KEYSLOT", key}));
}

void RedisCluster::begin_move(int slot, RedisServer& to) const {
  to.command({"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", id_of(primary_of(slot))});
  primary_of(slot).command({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", id_of(to)});
}

int RedisCluster::move_keys(int slot, const RedisServer& to, int most) const {
  std::istringstream keys{
      primary_of(slot).command({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), std::to_string(most)})};
  std::vector<std::string> words{"MIGRATE", "127.0.0.1", port_of(to), "", "0", "30000", "KEYS"};
  int count = 0;
  for (std::string key; std::getline(keys, key); ++count) words.push_back(key);
  if (count > 0) primary_of(slot).command(words);
  return count;
}

void RedisCluster::finish_move(int slot, RedisServer& to) {
  while (move_keys(slot, to, 100) > 0) {
  }
  const std::vector<std::string> assignment{"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", id_of(to)};
  to.command(assignment);
  primary_of(slot).command(assignment);
  owners_.at(slot) = &to;
  // The next move may need a third primary to know of this one.
  for (const RedisServer* primary : std::set<RedisServer*>{owners_.begin(), owners_.end()})
    primary->command(assignment);
}

void RedisCluster::move(int slot, RedisServer& to) {
  begin_move(slot, to);
  finish_move(slot, to);
}

void RedisCluster::fail_over(int slot, RedisServer& replica) {
  replica.command({"CLUSTER", "FAILOVER", "TAKEOVER"});
  std::ranges::replace(owners_, &primary_of(slot), &replica);
}

void RedisCluster::rejoin(RedisServer& former, const RedisServer& successor) const {
  former.restart();
  await_sync(former, successor);
}

void RedisCluster::await_agreement() const {
  const auto agrees = [this](const RedisServer& node) {
    return slots_known_to(node) == slots_known_to(nodes_[0]);
  };
  expect(eventually([&] { return std::ranges::all_of(nodes_, agrees); }), "agree on the slots");
}

std::string sample_redis_config() {
  std::ifstream file{WEIR_SOURCE_DIR "/config/redis.conf"};
  std::string config{std::istreambuf_iterator<char>{file}, {}};
  const std::string unset = '#' + std::string(64, '0');
  for (const char* password : {"nopass", ">secret"})
    config.replace(config.find(unset), unset.size(), password);
  const std::size_t folder = config.find("\ndir ");
  return config.erase(folder, config.find('\n', folder + 1) - folder);
}

std::string shared_redis_url() {
  const char* deployment = std::getenv("WEIR_TEST_DEPLOYMENT");
  static const std::string shared = start_shared(deployment == nullptr ? "" : deployment);
  static int stores = 0;
  std::string url = shared;
  url.insert(url.find("://") + 3, "weir:secret@");
  return fmt::format("{}{}prefix=weir:{}:", url, !url.contains('?') ? '?' : '&', ++stores);
}

}  // namespace weir::test
