#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "actors/flow/hosted_type.hpp"
#include "controllers/flow/flow_data.hpp"
#include "controllers/flow/flow_protocol.hpp"

namespace weir::flow {

/// Where a call of a handler takes place.
struct CallSite {
  std::shared_ptr<const ShardTenure> tenure;
  std::shared_ptr<FlowData> data;
  /// Reaches the run's actor from any thread.
  std::function<void(FlowInput)> report;
};

/// Hides a handler's wait for the store from its pool. The store always answers, so that wait cannot be part
/// of a deadlock, and need not be refused at the limit on threads.
class StoreWait {
 public:
  StoreWait() = default;
  StoreWait(const StoreWait&) = delete;
  StoreWait& operator=(const StoreWait&) = delete;
  ~StoreWait() { detail::WaitObserver::current() = observer_; }

 private:
  detail::WaitObserver* const observer_ = std::exchange(detail::WaitObserver::current(), nullptr);
};

/// What stands behind one handler's Context: it serves reads, and stages writes. Safe on any thread.
class FlowInvocation final : public detail::Invocation, public std::enable_shared_from_this<FlowInvocation> {
 public:
  FlowInvocation(CallSite site, std::unique_ptr<const Invoke> request);

  const CallSite& site() const { return site_; }
  const Invoke& request() const { return request_; }

  /// Its token is raised on a callback thread. The first reason stays.
  void stop(StopReason reason);
  bool stopped() const { return reason_ != StopReason::none; }
  Time last_sign_of_life() const { return last_heartbeat_; }
  /// Sends any heartbeat that is waiting its turn.
  void flush_heartbeat();
  /// Checks a reply and gives it with what was staged. Throws if it cannot be stored.
  Returned finish(detail::Reply reply);
  /// Applies the updaters of a result to the attributes as they are now.
  Returned rebase(Returned result);
  /// From now on the context throws.
  void end();

  const InvocationInfo& info() const override;
  std::optional<std::string> get(const Key& attribute) override;
  void set(const Key& attribute, std::optional<Value> value, bool indexed) override;
  void update(const Key& attribute, detail::Updater updater, const ValueType& type, bool indexed) override;
  std::vector<std::string> instances(const std::string& map) override;
  void publish(const Key& channel, Value message) override;
  std::size_t size(const Key& channel) override;
  std::vector<Pending<std::string>> pending(const Key& channel, std::size_t limit) override;
  void remove_message(const Key& channel, std::uint64_t id) override;
  bool timer_fired(std::optional<std::size_t> index) const override;
  std::vector<std::string> received(const Key& channel) override;
  std::optional<FlowOutcome> sub_flow_outcome(std::size_t index) const override;
  std::optional<std::string> local(const std::string& key) const override;
  void set_local(const std::string& key, std::string value) override;
  void record(const std::string& event, Value payload) override;
  void heartbeat(std::optional<std::string> value, bool wait) override;
  std::optional<std::string> heartbeat_value() const override;
  void write(const std::string& stream, Value value) override;
  std::stop_token stop_token() const override;
  StopReason stop_reason() const override;
  void sleep_for(Duration duration) const override;
  void start_flow(const std::string& type, const std::string& id, std::string input) override;
  void publish_to(const std::string& type, const std::string& id, const Key& channel,
                  std::string message) override;
  void post(std::string outgoing) override;
  void steer(const Decision& decision) override;
  std::vector<BegunExecution> begun_executions() override;

 private:
  using Lock = std::unique_lock<std::recursive_mutex>;

  const ShardTenure& tenure() const { return *site_.tenure; }
  /// Throws once the invocation has ended.
  Lock enter() const;
  /// Also counts bytes that are about to be staged in place of `replaced`, and throws if they may not be.
  Lock enter_to_stage(std::size_t value_size, std::string_view what, std::size_t names_size = 0,
                      std::size_t replaced = 0);
  void forbid_in_rpc(std::string_view what) const;
  Values read(std::vector<std::string> parts) const;
  FlowData::Entry current(const std::string& attribute) const;
  void check_decision(const Decision& decision);
  void check_wait(const Wait& wait);
  messages::FlowCall& stage_call(messages::FlowCall::Kind kind, const std::string& type,
                                 const std::string& id);
  /// Sends the one that is waiting, and releases the lock.
  Future<void> send_heartbeat(std::unique_lock<std::mutex>& lock);
  /// Throws Stopped if the token is raised first.
  void await(const Future<void>& done) const;

  const CallSite site_;
  const std::unique_ptr<const Invoke> owned_request_;
  const Invoke& request_ = *owned_request_;
  std::stop_source stop_;
  std::atomic<StopReason> reason_ = StopReason::none;
  std::atomic<Time> last_heartbeat_;
  std::atomic<bool> ended_ = false;

  /// Recursive, because an updater is users' code.
  mutable std::recursive_mutex mutex_;
  /// The attributes as the handler first saw them.
  std::map<std::string, FlowData::Entry> seen_;
  Staged staged_;
  Decision steering_;
  std::size_t staged_size_ = 0;
  std::set<std::string> streams_;
  std::size_t stream_writes_ = 0;

  /// Apart from the other, as the run's actor takes it and must not wait for a handler.
  std::mutex heartbeat_mutex_;
  bool heartbeat_in_flight_ = false;
  std::optional<std::optional<std::string>> next_heartbeat_;
};

}  // namespace weir::flow
