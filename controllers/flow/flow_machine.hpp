#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controllers/flow/agenda.hpp"
#include "controllers/flow/channels.hpp"
#include "controllers/flow/flow_journal.hpp"
#include "controllers/flow/flow_protocol.hpp"
#include "controllers/flow/lock_table.hpp"
#include "core/flow/flow_plan.hpp"

namespace weir::flow {

/// The controller of one run of a flow: it turns calls, handlers' results and the passing of time into writes
/// and effects. It has no thread, clock or I/O.
class FlowMachine {
 public:
  /// `stored` must have a header. `crashed` says that the shard's last owner did not release it.
  FlowMachine(std::shared_ptr<const FlowPlan> plan, std::string run, StoredFlow stored,
              std::shared_ptr<FlowData> data, bool crashed, Time now);
  FlowMachine(const FlowMachine&) = delete;
  FlowMachine& operator=(const FlowMachine&) = delete;

  void report(FlowInput input);

  /// Does all that can be done at this time. If it gives the names of parts, it has stopped for want of
  /// them: put them in the run's data, and call it again before `take_changes`.
  std::vector<std::string> advance(Time now);
  FlowChanges take_changes();

  /// Starts no more handlers, so that the run can be left to another host.
  void suspend() { suspended_ = true; }

  /// While the shard has no room for it, a run starts no step, and is due again at once if one is ready.
  void defer(bool deferred) { deferred_ = deferred; }

  /// The last `advance` stopped at the most that one commit should hold.
  bool has_more() const { return has_more_; }
  /// Whether something is held that depends on the versions in the run's data.
  bool holds_results() const;
  /// When `advance` will have something to do without a report.
  Time next_due() const { return next_due_; }
  /// Whether a handler is live, or an answer is awaited.
  bool busy() const {
    return !calls_.empty() || has_more_ || awaiting_head_ || (!rpcs_.empty() && !suspended_);
  }
  /// The executions that are open, and the sub-flows that they wait for.
  std::size_t width() const { return journal_.executions().size() + awaited_.size(); }
  const messages::FlowHeader& header() const { return journal_.header(); }

 private:
  /// A call of a handler that has not been settled.
  struct Call {
    enum class Stage { running, wants_locks, returned, stopping };

    /// 0 for an RPC.
    std::uint64_t execution = 0;
    std::optional<Delivery> rpc = {};
    Stage stage = Stage::running;
    Returned result = nullptr;
  };

  struct WaitingRpc {
    Delivery delivery;
    bool alone = false;
  };

  const messages::Execution& execution(std::uint64_t number) const {
    return journal_.executions().at(number);
  }
  bool has_room() { return !(has_more_ = has_more_ || journal_.full()); }
  bool stalled() const { return !missing_.empty(); }
  void record(std::string event, const messages::Execution* execution = nullptr, std::string detail = {});
  /// Whether `due` has come. If not, the machine is to be advanced then.
  bool has_come(std::int64_t due);

  // flow_machine.cpp: the course of a run.
  void recover();
  void settle();
  void update_agenda();
  void heed_deadline();
  void try_to_close();
  void end(FlowState state, std::optional<Failure> failure = {});
  void close(FlowState state);
  void cancel_child(const FlowName& child);
  void cancel_children();
  void describe_state();
  messages::FlowHead head_for(FlowState state) const;

  // flow_deliveries.cpp: calls from clients and other runs. `apply` is called again if it stalls.
  void apply(Delivery& delivery);
  void apply(HeadAnswer& answer);
  /// False if it has done only part, for want of room, and is to be called again.
  bool act_on(messages::FlowCall& call);
  void begin(messages::FlowCall& call);
  void deliver_messages(messages::FlowCall& call);
  void set_paused(bool paused, const std::string& reason);
  bool reopen();
  bool fire_timers(const messages::FlowCall& call);
  void child_ended(const messages::FlowCall& report);
  void admit_rpc(Delivery& delivery);
  void answer_rpc(const Delivery& delivery, std::string value, std::optional<std::string> error);

  // flow_attempts.cpp: starting and stopping handlers.
  /// The plan must have its step.
  const detail::Method& method_of(const messages::Execution& execution) const;
  void start_calls();
  /// False if a call must run alone, so that no step may start.
  bool start_rpcs_and_loners();
  bool only_reads(const Delivery& rpc) const { return plan_->rpc(rpc.call.name())->read_only; }
  void start_steps();
  void start_attempt(std::uint64_t number, bool alone);
  void invoke(CallId id, Returned to_rebase = nullptr);
  void grant_locks();
  bool must_wait(CallId id) const;
  /// All but read-only RPCs.
  void stop_calls(FlowState end);
  void stop_call(CallId id, StopReason reason);
  void cancel_execution(std::uint64_t number);
  void block(std::uint64_t number, const std::string& reason);
  void apply(CallEnded& ended);
  void apply(Heartbeated& heartbeat);
  void fail_call(const Call& call, Threw threw);

  // flow_results.cpp: committing what handlers return.
  void commit_results();
  /// Notes a result that could not be committed, so that it is tried again when it may be.
  void put_off(CallId id);
  /// False if the result has to wait, or the machine stalls.
  bool commit_result(CallId id);
  void resolve_conflict(CallId id, const std::string& attribute);
  void write(Staged& staged, const messages::Execution* execution);
  /// Why the decision cannot be followed, if it cannot.
  std::optional<std::string> objection_to(const Decision& decision) const;
  void follow(Decision& decision, std::uint64_t number);
  void steer(Decision& decision, const std::string& source);

  // flow_waits.cpp
  void begin_wait(std::uint64_t number, Wait& wait);
  void note_sub_flows(const messages::Execution& waiting);
  void forget_sub_flows(const messages::Execution& waiting);
  void enter_execute(messages::Execution& execution);
  void publish(const std::string& channel, std::string message, const messages::Execution* execution);
  void meet_waits();
  bool try_group(std::uint64_t number, int first, int end);

  std::shared_ptr<const FlowPlan> plan_;
  FlowJournal journal_;
  std::vector<std::string> missing_;
  Channels channels_{journal_.data(), missing_};
  Time now_;
  Time next_due_ = never;

  std::list<FlowInput> inputs_;
  std::list<WaitingRpc> rpcs_;
  std::map<CallId, Call> calls_;
  LockTable locks_;
  /// The calls whose results wait, other than those parked at a lock. Some may have ended.
  std::set<CallId> put_off_;
  /// The last call that was started to run alone.
  CallId alone_ = 0;
  // What is known of executions only while the run is in memory.
  Agenda agenda_;
  std::map<std::uint64_t, CallId> call_of_;
  /// For each sub-flow, the executions that wait for it, and its place among their conditions.
  std::multimap<FlowName, std::pair<std::uint64_t, int>> awaited_;
  std::set<std::uint64_t> blocked_;
  /// Those whose last attempt had a conflict.
  std::set<std::uint64_t> loners_;
  /// Kept here, as working it out goes through them all.
  std::size_t outputs_size_ = header().outcome().ByteSizeLong();
  CallId last_call_ = 0;
  std::vector<std::uint64_t> receipts_;
  std::vector<FlowEffect> effects_;

  /// Executions that were running when the run was last stored, and have yet to be marked as cut off.
  std::vector<std::uint64_t> cut_off_;
  bool crashed_;
  bool head_closed_;
  bool awaiting_head_ = false;
  /// The mail under which the head could not be closed, so that a later message is on its way.
  std::optional<std::string> stale_mail_;
  bool expiring_ = false;
  bool suspended_ = false;
  bool deferred_ = false;
  bool has_more_ = false;
  bool partly_applied_ = false;
};

}  // namespace weir::flow
