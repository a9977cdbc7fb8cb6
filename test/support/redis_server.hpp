#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sys/types.h>

#include "test/support/temp_dir.hpp"

namespace weir::test {

/// Binds a TCP socket to a free loopback port, which it returns.
std::uint16_t bind_to_loopback(int socket);

/// A real redis-server on a free loopback port, which syncs every write. It is killed when this is destroyed,
/// or when the thread that started it ends, so it never outlives the test process.
class RedisServer {
 public:
  /// `settings` are further arguments, such as {"--appendfsync", "everysec"}, which override the defaults.
  explicit RedisServer(std::vector<std::string> settings = {});
  ~RedisServer();

  std::uint16_t port() const { return port_; }
  std::string url() const { return "redis://127.0.0.1:" + std::to_string(port_); }
  /// The path of the Unix socket on which it also listens.
  std::string socket() const { return folder_ / "redis.sock"; }

  /// Sends SIGKILL, and waits for the process to end.
  void kill();
  /// Kills it if it runs, starts it on the same port and data, and waits until it has loaded them.
  void restart();
  /// Sends SIGSTOP, and waits for the process to stop.
  void freeze() const;
  void thaw() const;

  /// Runs a command on a connection of its own, and returns the reply as text, with each element of an array
  /// on a line. Throws std::runtime_error for an error.
  std::string command(const std::vector<std::string>& words) const;

 private:
  bool start();

  TempDir folder_;
  std::vector<std::string> settings_;
  std::uint16_t port_ = 0;
  pid_t pid_ = 0;
};

}  // namespace weir::test
