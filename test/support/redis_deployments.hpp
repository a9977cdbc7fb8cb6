#pragma once

// Redis as it is deployed, on loopback. Nothing here fails over until it is told to, so that a busy machine
// causes no failover of its own.

#include <deque>
#include <string>
#include <vector>

#include "test/support/redis_server.hpp"

namespace weir::test {

/// An authority of its own, with "server.pem" for localhost and "client.pem", and their keys in ".key" files.
class Certificates {
 public:
  Certificates();

  std::string operator/(std::string_view file) const { return folder_ / file; }
  /// The settings of a server that takes only TLS, from clients with a certificate.
  std::vector<std::string> settings() const;
  /// The options of a URL that such a server accepts.
  std::string options() const;

 private:
  TempDir folder_;
};

struct TlsRedis {
  std::string url() const {
    return "rediss://localhost:" + std::to_string(server.port()) + '?' + certificates.options();
  }

  Certificates certificates;
  RedisServer server{certificates.settings()};
};

/// A primary, and replicas that are in step with it.
class ReplicatedRedis {
 public:
  explicit ReplicatedRedis(int replicas, const std::vector<std::string>& settings = {});

  RedisServer& primary() { return *primary_; }
  /// The first is the first primary.
  std::deque<RedisServer>& servers() { return servers_; }
  /// Makes a server a replica of the primary, and waits until it is in step.
  void attach(const RedisServer& replica) const;

 protected:
  std::deque<RedisServer> servers_;
  RedisServer* primary_;
};

/// The same, watched by three Sentinels, who call the primary "main".
class SentinelRedis : public ReplicatedRedis {
 public:
  /// With `tls`, all servers and Sentinels use it.
  explicit SentinelRedis(int replicas = 2, const Certificates* tls = nullptr,
                         const std::vector<std::string>& settings = {});

  std::string url() const;
  std::deque<RedisServer>& sentinels() { return sentinels_; }
  /// Has a Sentinel promote a replica, whether or not the primary is alive.
  void fail_over();

 private:
  const Certificates* tls_;
  std::deque<RedisServer> sentinels_;
};

/// Primaries with equal ranges of slots, each with the same number of replicas.
class RedisCluster {
 public:
  explicit RedisCluster(int primaries = 3, int replicas_each = 0,
                        const std::vector<std::string>& settings = {});

  /// Names the first primary alone.
  std::string url() const { return nodes_.front().url(); }
  /// The first primaries, and then their replicas in the same order.
  std::deque<RedisServer>& nodes() { return nodes_; }
  int slot_of(const std::string& key) const;
  RedisServer& primary_of(int slot) const { return *owners_.at(slot); }

  // The steps in which a slot is moved, and all of them.
  void begin_move(int slot, RedisServer& to) const;
  /// Gives how many keys it moved.
  int move_keys(int slot, const RedisServer& to, int most) const;
  void finish_move(int slot, RedisServer& to);
  void move(int slot, RedisServer& to);

  /// Has a replica take the place of the slot's primary, whether or not that is alive.
  void fail_over(int slot, RedisServer& replica);
  /// Starts a killed primary again, and waits until it is in step with the one that took its place.
  void rejoin(RedisServer& former, const RedisServer& successor) const;
  /// Waits until all nodes agree on who has which slots.
  void await_agreement() const;

 private:
  std::deque<RedisServer> nodes_;
  std::vector<RedisServer*> owners_;
};

/// The text of config/redis.conf, with no password for the default user and "secret" for the user "weir".
std::string sample_redis_config();

/// The URL of an empty store, on servers that all of a program's tests share. WEIR_TEST_DEPLOYMENT chooses
/// them: "tls", "sentinel", "cluster" or, if it is not set, one plain server. It logs in as the sample
/// configuration's user, so whatever passes needs no other permission.
std::string shared_redis_url();

}  // namespace weir::test
