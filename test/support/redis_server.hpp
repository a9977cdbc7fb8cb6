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
/// or when the thread that started it ends, so it never outlives the test process. WEIR_TEST_REDIS names
/// another program to run, such as Valkey.
class RedisServer {
 public:
  /// `settings` are further arguments, such as {"--appendfsync", "everysec"}, which override the defaults.
  /// Among them, "{port}" stands for its port and "{spare port}" for another that is free. `config` is the
  /// text of its configuration file.
  explicit RedisServer(std::vector<std::string> settings = {}, const std::string& config = "");
  ~RedisServer();

  std::uint16_t port() const { return port_; }
  std::uint16_t spare_port() const { return spare_port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  std::string url() const { return "redis://" + address(); }
  /// The path of the Unix socket on which it also listens.
  std::string socket() const { return folder_ / "redis.sock"; }

  /// Sends SIGKILL, and waits for the process to end.
  void kill();
  /// Kills it if it runs, starts it on the same port and data, and waits until it has loaded them.
  void restart();
  /// Sends SIGSTOP, and waits for the process to stop.
  void freeze() const;
  void thaw() const;
  /// Carries out what its clients send in the next moment, and ends their connections before it replies.
  void lose_replies() const;
  /// Whether it has been neither killed nor frozen.
  bool responsive() const { return pid_ != 0 && !frozen_; }

  /// Runs a command on a connection of its own, and returns the reply as text, with each element of an array
  /// on a line. Throws std::runtime_error for an error.
  std::string command(const std::vector<std::string>& words) const;
  /// Whether the reply to a command comes to hold `part`.
  bool comes_to_say(const std::vector<std::string>& words, const std::string& part) const;

 private:
  bool start();

  TempDir folder_;
  std::vector<std::string> settings_;
  std::uint16_t port_ = 0;
  std::uint16_t spare_port_ = 0;
  pid_t pid_ = 0;
  mutable bool frozen_ = false;
};

}  // namespace weir::test
