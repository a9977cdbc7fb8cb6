#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "actors/flow/front_desk.hpp"
#include "actors/flow/shard_writer.hpp"

namespace weir::flow {

/// The runs of a shard that are in memory, with their actors and the callers in this process who wait on
/// them. It belongs to the shard's actor.
class Roster {
 public:
  /// Opens the shard's desk. Both functions must reach the shard's actor from any thread.
  Roster(std::shared_ptr<const ShardTenure> tenure, std::function<void(Flush)> flush,
         std::function<void(messages::FlowCall)> start);
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;
  ~Roster();

  std::size_t size() const { return runs_.size(); }

  // These give the run an actor if it has none.
  void wake(const std::string& run);
  /// `unseen` saves that from reading a run that no host has seen.
  void deliver(Delivery delivery, bool unseen, ShardWriter& writer);
  /// Takes a start from the desk.
  void start(messages::FlowCall call);
  void suspend(StopHandler stop);
  bool suspended() const { return suspended_; }

  void pass_on(Flush flush, ShardWriter& writer);
  void committed(ShardWriter::Entry entry);
  /// Forgets a run whose first commit was turned down, or whose actor failed before that.
  void turn_down(const std::string& run);
  /// Forgets a run whose actor has failed, and tells it nothing more. Its calls stay in the inbox, for a
  /// host that can read it, unless one terminates it.
  void set_aside(const std::string& run, ShardWriter& writer);

 private:
  struct Active {
    Address<FlowMessage> actor;
    std::uint64_t told = 0;
    /// Of the deliveries that it has not acted on.
    std::set<std::uint64_t> receipts;
    /// The run's id, if it came from the desk and that still knows it.
    std::string id;
    /// It came from the desk, and is not in the store yet.
    bool is_new = false;
    std::vector<store::Write> opening;
    /// Of those who waited at the desk.
    std::optional<Promise<FrontDesk::End>> end;
    /// The last call to terminate it, in case it turns out to be damaged.
    std::unique_ptr<Delivery> terminate;
  };

  Active& tell(const std::string& run, FlowMessage message, std::optional<messages::FlowHeader> header);
  /// Has a run that is set aside terminated, from what can be salvaged of it.
  void write_off(Delivery terminate);
  /// With the first flush after that, the run is no longer set aside, and the calls that it missed are
  /// dropped.
  void take_back(Flush& flush, ShardWriter& writer);
  /// Sends those who wait for the run's end to the store.
  void let_go(Active& active);

  const std::shared_ptr<const ShardTenure> tenure_;
  const std::function<void(Flush)> flush_;
  const std::shared_ptr<FrontDesk> desk_;
  std::unordered_map<std::string, Active> runs_;
  /// The runs that are set aside, with the receipts that keep their calls in the inbox.
  std::unordered_map<std::string, std::set<std::uint64_t>> broken_;
  bool suspended_ = false;
};

}  // namespace weir::flow
