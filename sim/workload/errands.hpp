#pragma once

// More kinds of work, with checks that need all the handlers in one program. Only the simulator runs them.

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <weir/weir.hpp>

namespace chaos {

/// It takes no locks, so only one thread may run at a time.
class Errands {
 public:
  Errands(const weir::Client& client, std::uint64_t seed);

  void host(weir::Runtime& node);

  /// Submits the pieces of a round, and steers them as an operator might.
  void submit(int number);
  /// Starts that round's trip from a node, which may hold its shard. It races with the start above.
  std::function<void(weir::Runtime&)> start_on_node(int number);

  /// Waits for the work to end, and gives a line for each broken promise. The store may have lost
  /// acknowledged writes of the rounds up to `shaken_through`.
  std::vector<std::string> check(int shaken_through);
  std::size_t count() const { return trips_.size() + letters_.size(); }

 private:
  /// What clients were told of a flow, and what its handlers saw.
  struct Trip {
    std::set<std::string> runs;
    bool cancelled = false;
    std::set<int> tickets;
    std::multiset<std::string> attempts;
    /// By run and execution.
    std::map<std::string, std::set<std::string>> idempotency_keys;
  };

  weir::Flow<int, int> trip_type();
  weir::Pipeline sum_pipeline();
  void travel(int number);
  void post_letters(int number);
  void reshape();

  void check_trip(int number, const Trip& trip, bool shaken);
  void check_letters(int shaken_through);
  void check_sum(bool shaken);
  void check_events(int shaken_through);
  void require(bool holds, const std::string& otherwise);

  bool sometimes(double probability) { return std::bernoulli_distribution{probability}(random_); }
  void in_background(std::function<void()> errand);

  const weir::Client& client_;
  std::mt19937_64 random_;
  const bool sums_ = sometimes(0.5);
  const bool reshapes_ = sometimes(0.5);
  int unfinished_ = 0;
  std::map<int, Trip> trips_;
  /// In the order that each was first handled.
  std::vector<int> letters_;
  int rounds_ = 0;
  std::set<int> sums_seen_;
  std::set<int> events_seen_;
  std::vector<std::string> broken_;
};

}  // namespace chaos
