#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "persistence/redis/connection.hpp"
#include "persistence/redis/keys.hpp"

namespace weir::store::redis {

enum class Deployment { unknown, single, sentinel, cluster };

/// A Cluster's answer that a slot is served elsewhere.
struct Redirect {
  Slot slot;
  Address to;
  /// MOVED holds from now on. ASK holds for one command, while the slot is on its way.
  bool lasting;
};
std::optional<Redirect> redirect_in(const redisReply& reply, const Address& from);

/// Lets one thread at a time do a chore, when it is due.
class Turn {
 public:
  /// Whether it is due. If so, it is next due after `pause`.
  bool take(Duration pause);
  void due_after(Duration pause);

 private:
  std::atomic<std::chrono::steady_clock::time_point> due_;
};

/// Knows which server is the primary of each slot, and how to reach it. All of a store's threads share it.
/// What it knows may be out of date: a former primary turns a write away, or fails to replicate it.
class Directory {
 public:
  explicit Directory(RedisUrl url);

  const RedisUrl& url() const { return url_; }
  Deployment deployment() const { return deployment_; }
  bool clustered() const { return deployment_ == Deployment::cluster; }
  /// Whether another server can take a primary's place.
  bool changeable() const { return deployment_ != Deployment::single; }

  /// A connection that is logged in.
  Connection dial(const Address& address, const Signal& stop);

  /// Asks the Sentinels or the Cluster, beginning with another than last time. If none answers, what is known
  /// is kept. Throws only while nothing is known.
  void look_up(const Signal& stop);
  /// Takes a thread until `stop`, and asks every few seconds, since a primary that is frozen or cut off never
  /// says that it was replaced.
  void keep_fresh(const Signal& stop);
  void learn(const Redirect& redirect);

  Address primary_of(Slot slot) const;
  /// Those that serve a slot.
  std::vector<Address> primaries() const;

 private:
  void ask_around(const Signal& stop, std::size_t skipped);
  void ask_sentinel(const Address& sentinel, const Signal& stop);
  void ask_server(const Address& server, const Signal& stop);
  void take_slots(const redisReply& ranges, const Address& informant);
  void take_primary(const Address& primary, Deployment deployment);
  void assign(Slot first, Slot last, const Address& primary);

  const RedisUrl url_;
  std::optional<TlsContext> tls_;
  std::atomic<Deployment> deployment_ = Deployment::unknown;

  mutable std::mutex mutex_;
  /// Those that can be asked, with the last to answer in front.
  std::vector<Address> informants_;
  std::vector<Address> primaries_;
  /// For each slot of a Cluster, a place in `primaries_`.
  std::vector<std::uint16_t> owners_;
};

}  // namespace weir::store::redis
