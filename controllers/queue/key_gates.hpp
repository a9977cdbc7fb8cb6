#pragma once

#include <map>
#include <memory>
#include <string>

#include <weir/policy.hpp>

#include "core/queue/records.hpp"
#include "core/queue/stored.hpp"

namespace weir::queue {

/// The limits and breakers of a queue's keys, within one change. A message is taken like any other, and is
/// parked if its key then turns it away, so that it stands in nobody's way.
class KeyGates {
 public:
  enum class Result { none, success, failure };

  KeyGates(Records& records, const Controls& controls) : records_{records}, controls_{controls} {}

  /// Whether the key would let one more message go.
  bool is_open(const std::string& key);
  void enter(const std::string& key, const std::string& id);
  /// For any message of the key that leaves flight.
  void leave(const std::string& key, const std::string& id, Result result);
  void park(const std::string& key, const std::string& id, Time due);
  /// For a message that is deleted while it is held back.
  void forget(const std::string& key, const std::string& id);
  /// Lets parked messages go, as far as the key allows that by now.
  void review(const std::string& key);

  /// Ends the change.
  void save();

 private:
  struct Gate {
    messages::KeyState state;
    std::string stored;
    bool reviewed = false;
  };

  Gate& gate(const std::string& key);
  std::unique_ptr<CallPolicy> breaker(const Gate& gate) const;
  /// Nothing if the breaker is closed.
  std::optional<Time> tripped_until(const Gate& gate) const;
  std::size_t room(const Gate& gate);
  void unpark(const std::string& key, Gate& gate);

  Records& records_;
  const Controls& controls_;
  std::map<std::string, Gate> gates_;
};

}  // namespace weir::queue
