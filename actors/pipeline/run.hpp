#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/doorbell.hpp"
#include "actors/pipeline/manager.hpp"

namespace weir {

/// This process's part in one run, from asking for its lease to its result. If the lease is lost, it waits
/// to take it again. Safe on any thread.
class Run : public std::enable_shared_from_this<Run> {
 public:
  enum class Origin {
    /// A caller wants it run, even if it has ended or a dead process's lease must be waited out.
    caller,
    /// A host found it unfinished, and takes it only if it is still so and has no owner.
    host,
  };

  Run(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan, RunRequest request, Origin origin);
  void start();

  const RunRequest& request() const { return request_; }
  const std::string& pipeline() const { return plan_->graph.name; }
  const std::shared_ptr<Services>& services() const;
  RunBoard& board() { return *board_; }
  Listeners& listeners() { return *listeners_; }

  /// Set when the lease is no longer wanted, before the listeners hear of the end.
  Future<void> let_go() const { return let_go_.future(); }
  Future<Outcome> result() const { return result_.future(); }

  /// Set at this process's first commit of the run. It has the deadline of a call.
  Future<void> stored() const;
  /// Commits the request, once the run is in the store.
  Future<bool> send(messages::Request::Kind kind);
  void request_locally(messages::Request::Kind kind);
  /// Leaves the run to be resumed, and fails the result with ShutDown.
  void suspend(StopReason reason, Duration grace);
  /// Fails what is still pending.
  void give_up();

 private:
  static Future<Outcome> drive(std::shared_ptr<Run> self);
  static Future<ClaimedRun> claim(std::shared_ptr<Run> self, std::optional<store::Fence> last_fence);
  static Future<ClaimedRun> load(std::shared_ptr<Run> self, ClaimedRun claimed);
  static Future<void> end_orphans(std::shared_ptr<Run> self, std::vector<std::string> ids);
  /// Whether the run is to be carried out. Throws Conflict if the id is another's.
  bool wanted(const ClaimedRun& claimed) const;
  /// Gives up a lease that will not be used; if that fails, it runs out by itself. With `withdraw`, hosts are
  /// no longer offered the run.
  Future<void> decline(const ClaimedRun& claimed, bool withdraw) const;
  Future<std::optional<Outcome>> manage(ClaimedRun claimed);
  void throw_if_suspended();

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<const Plan> plan_;
  const RunRequest request_;
  const Origin origin_;
  const RunLayout layout_;
  const std::shared_ptr<RunBoard> board_;
  const std::shared_ptr<Listeners> listeners_;
  const Promise<void> stored_;
  const Promise<void> let_go_;
  const Promise<Outcome> result_;
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();

  std::mutex mutex_;
  std::function<void(const ManagerMessage&)> tell_manager_ = [](const ManagerMessage& /*unheard*/) {};
  /// What each manager must be told, as one may be starting or ending when it is first said.
  std::vector<ManagerMessage> standing_orders_;
  bool suspended_ = false;
};

}  // namespace weir
