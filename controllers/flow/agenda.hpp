#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "messages/flow.pb.h"

namespace weir::flow {

/// Knows which of a run's open executions need a look, so that a step costs the same however many there are.
class Agenda {
 public:
  /// A stored time or a wait's place in line, and an execution's number.
  using Item = std::pair<std::int64_t, std::uint64_t>;

  /// To be called after any change to an execution, with null if it is gone.
  void update(std::uint64_t number, const messages::Execution* execution);

  /// The execution whose next attempt may start first. It may have changed since it was noted.
  std::optional<Item> next_ready() const;
  void drop_next_ready() { ready_.pop(); }

  /// Puts the waits that a channel's new messages may meet among the doubtful.
  void stir(const std::string& channel);
  /// The same for those with a timer that is due by `now`.
  void ring_timers(std::int64_t now);
  std::optional<std::int64_t> next_timer() const;

  /// The waits that may be met, the longest first.
  const std::set<Item>& doubtful() const { return doubtful_; }
  /// Takes a wait off the doubtful. Its next timer, if it has one after `now`, will put it back. The wait
  /// behind it on each channel that `has_messages` takes its place.
  void looked_at(const messages::Execution& execution, std::int64_t now,
                 const std::function<bool(const std::string&)>& has_messages);

 private:
  struct Waiting {
    Item place;
    std::optional<Item> timer = {};
    std::vector<std::string> channels = {};
  };

  void forget_wait(std::uint64_t number);

  std::priority_queue<Item, std::vector<Item>, std::greater<>> ready_;
  std::map<std::uint64_t, Waiting> waiting_;
  std::set<Item> doubtful_;
  std::set<Item> timers_;
  std::map<std::string, std::set<Item>> lines_;
};

}  // namespace weir::flow
