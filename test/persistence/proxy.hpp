#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "persistence/threading.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {

/// An unreliable network between a loopback port and a RedisServer.
class Proxy {
 public:
  explicit Proxy(const RedisServer& server);

  std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }

  /// Ends all connections, and each new one, until `mend`.
  void cut();
  void mend();
  bool is_cut();

  /// Passes on the next request that holds `marker`, and cuts when its reply comes.
  void lose_reply_to(std::string marker);
  /// Keeps back the next request that holds `marker`, and ends its client's connection.
  void delay_request(std::string marker);
  /// Delivers the request that was kept back, and waits for the server to answer it.
  void deliver_delayed();
  void rewrite_replies(std::string from, std::string to);

 private:
  struct Link {
    store::Descriptor client;
    store::Descriptor server;
    bool loses_reply = false;
  };

  void pump();
  void accept();
  // Each tells whether the link is still open.
  bool pass_request(Link& link);
  bool pass_reply(Link& link);

  const std::string server_path_;
  store::Descriptor listener_;
  std::uint16_t port_ = 0;

  std::mutex mutex_;
  std::list<Link> links_;
  bool cut_ = false;
  std::string lose_marker_;
  std::string delay_marker_;
  std::string delayed_request_;
  store::Descriptor delayed_server_;
  std::pair<std::string, std::string> rewrite_;
  std::jthread thread_;
};

}  // namespace weir::test
