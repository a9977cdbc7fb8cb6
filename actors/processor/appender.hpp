#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/limits.hpp>

#include "actors/introductions.hpp"
#include "persistence/processor/layout.hpp"

namespace weir::processor {

/// Gathers one process's appends. Those that are made while a log has a commit in flight share the next, and
/// so its blocks; a lone one is sent at once. Safe on any thread.
class Appender : public std::enable_shared_from_this<Appender> {
 public:
  /// `clock` follows real time.
  Appender(StorePtr store, std::shared_ptr<Clock> clock)
      : store_{std::move(store)}, clock_{std::move(clock)} {}

  /// `pack` adds events that have been checked, and `appended` gets the token of the last.
  void append(const std::string& log, const std::function<void(Packer&)>& pack, Promise<Token> appended);
  /// Puts the log in the store's catalogue, the first time. It is best effort.
  void note(const std::string& log);

 private:
  struct Caller {
    Promise<Token> appended;
    /// The events of the group up to and including its own.
    std::size_t through = 0;
  };

  /// The appends to one log that have not been answered.
  struct Lane {
    LogLayout log;
    Packer packer = {};
    std::vector<Caller> callers = {};
    std::size_t in_flight = 0;
    Timer patience = {};
  };

  void send(Lane& lane, std::unique_lock<std::mutex>& lock);
  void send_waiting(const std::string& log, std::size_t answered);

  const StorePtr store_;
  const std::shared_ptr<Clock> clock_;
  std::mutex mutex_;
  std::map<std::string, Lane> lanes_;
  Introductions noted_{limits::catalogued_logs};
};

}  // namespace weir::processor
