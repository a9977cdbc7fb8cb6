#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "bench/relay.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {

/// An unreliable network between a loopback port and a RedisServer.
class Proxy {
 public:
  explicit Proxy(const RedisServer& server);

  std::string url() const { return relay_.url(); }

  /// Ends all connections, and each new one, until `mend`.
  void cut() { relay_.set_cut(true); }
  void mend() { relay_.set_cut(false); }
  bool is_cut() { return relay_.is_cut(); }

  /// Passes on the next request that holds `marker`, and cuts when its reply comes.
  void lose_reply_to(std::string marker);
  /// Keeps back the next request that holds `marker`, and ends its client's connection.
  void delay_request(std::string marker);
  /// Delivers the request that was kept back, and waits for the server to answer it.
  void deliver_delayed();
  void rewrite_replies(std::string from, std::string to);

 private:
  using Relay = bench::Relay;

  Relay::Verdict judge_request(Relay::Link& link, std::string& bytes);
  Relay::Verdict judge_reply(Relay::Link& link, std::string& bytes);

  std::mutex mutex_;
  std::string lose_marker_;
  std::string delay_marker_;
  std::string delayed_request_;
  bench::Socket delayed_server_;
  std::pair<std::string, std::string> rewrite_;
  /// Last, as its thread uses the others.
  Relay relay_;
};

}  // namespace weir::test
