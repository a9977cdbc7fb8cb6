#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/handler_span.hpp"
#include "actors/queue/delivery.hpp"
#include "controllers/queue/judge.hpp"
#include "controllers/queue/pace.hpp"

namespace weir {
class Node;
struct Services;
}  // namespace weir

namespace weir::queue {

/// Passes a message on to a pipeline, without blocking. The message counts as being handled until the future
/// is set, and is renewed until it is settled. Even those that are taken ahead are passed on at once.
using Relay = std::function<Future<void>(const DeliveryPtr&)>;

struct ConsumerSetup {
  std::shared_ptr<Node> node;
  std::string queue;
  detail::MessageHandler handler;
  ConsumerOptions options;
  /// In place of the handler.
  Relay relay = nullptr;
  std::optional<std::size_t> most_held = {};
};

/// Throws InvalidArgument, naming the option.
void check_consumer(const ConsumerOptions& options);

/// What became of some orders.
struct Outcomes {
  std::vector<Order> orders = {};
  /// For each order. One without it failed with `error`.
  std::vector<std::optional<Standing>> standings = {};
  std::exception_ptr error = nullptr;
};

/// The messages that one consumer holds. Its actor lays them here and collects orders for the store, and the
/// handlers' threads work through them, so a message costs no actor a turn. Safe on any thread.
class Desk : public std::enable_shared_from_this<Desk> {
 public:
  /// What the actor is to do next.
  struct Agenda {
    std::vector<Order> orders = {};
    /// How many messages to take.
    std::size_t room = 0;
    /// For `accept`.
    std::uint64_t round = 0;
    /// When to ask again, unless notified sooner.
    Time due = never;
    /// No handler is running, and nobody could settle what is left.
    bool unattended = false;
  };

  explicit Desk(ConsumerSetup setup);

  const std::shared_ptr<Node>& node() const { return node_; }
  const std::shared_ptr<Services>& services() const { return services_; }
  const std::string& queue() const { return queue_; }
  const ConsumerOptions& options() const { return options_; }
  Judge& judge() { return judge_; }
  Failure timeout_failure() const;

  // desk.cpp: for the actor.

  /// `notify` is called at most once after each `agenda`, when there may be a new one.
  void on_news(std::function<void()> notify) { notify_ = std::move(notify); }
  /// It has no orders unless the actor `can_order`.
  Agenda agenda(bool can_order);
  /// Messages that were asked for in an earlier round go back, as some that come before them have.
  void accept(std::vector<DeliveryPtr> deliveries, std::uint64_t round);
  void set_paused(bool paused);
  void give_back_waiting();
  /// Has the store say whether any message here has been cancelled.
  void check_held();
  /// Takes no more. With a reason, it raises the handlers' tokens.
  void stop(StopReason reason);
  /// Releases what is unsettled.
  void revoke();
  /// Fails all that is pending or yet to be asked.
  void close();
  /// After that, fails the orders that the store has not answered.
  void abandon(std::vector<Order> orders);
  /// Gives back what was taken ahead, and takes nothing until the future is set. Answers with that future.
  Future<void> hold_off_for(const Future<void>& change);
  /// Whether no more will be taken until a message here is done with.
  bool is_saturated();
  std::size_t held();

  // desk_orders.cpp: settling and leases.

  Future<void> settle(const DeliveryPtr& delivery, Request request);
  Future<void> extend(const DeliveryPtr& delivery, Duration from_now);
  std::stop_token stop_token(Delivery& delivery);
  /// Like `settle`, for a relay, which does not wait for the result.
  void settle_quietly(const DeliveryPtr& delivery, Request request);
  /// Says why, if one of a relay's has failed for good.
  std::optional<std::string> failed_acknowledgement();
  /// `sent` is when the orders were.
  void conclude(Outcomes outcomes, Time sent);

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Stage = Delivery::Stage;

  /// One call of the handler.
  struct Call {
    DeliveryPtr delivery;
    detail::MessageCall handler = nullptr;
    std::shared_ptr<const Relay> relay = nullptr;
    /// Set if the policy admitted it.
    std::optional<CallResult> result = {};
    HandlerSpan span = {};
  };

  // The lock is held in all of these, unless they say otherwise.

  std::size_t room(Time now) const;
  std::size_t free_slots() const;
  void give_back(std::size_t kept);
  void give_back(const DeliveryPtr& delivery);
  void notify();
  void time_handlers();

  void order(const DeliveryPtr& delivery, Request request, bool bars_taking = false);
  void renew_leases(Time now);
  void set_lease(Delivery& delivery, Time from, Duration length);
  void raise(Delivery& delivery, StopReason reason);
  void let_go(Delivery& delivery);
  void conclude(Order& order, Standing standing, Time sent);
  void report_unsettled(const Order& order, const std::string& cause);
  void fail(Order& order, const Failure& failure);

  // desk_calls.cpp: on the handlers' threads.
  bool may_start() const;
  void call_for_runner();
  std::optional<Call> start_next();
  void end_call(Call& call, std::optional<Request> request);
  // These run without the lock. They give the settlement that the call's end asks for.
  void run();
  /// False if the call goes on.
  bool make_call(Call& call, std::optional<Request>& request);
  std::optional<Request> prepare(Call& call);
  std::optional<Request> fetch_body(Delivery& delivery) const;
  void await_call(Call call, const Future<void>& result);
  std::optional<Request> weigh(Call& call, const std::exception_ptr& error);

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<Services> services_;
  const std::string queue_;
  const ConsumerOptions options_;
  const bool relays_;
  const std::optional<std::size_t> most_held_;
  Judge judge_;
  std::function<void()> notify_;

  std::mutex mutex_;
  /// Null once closed, as the handler may hold its own consumer.
  std::shared_ptr<const detail::MessageHandler> handler_;
  std::shared_ptr<const Relay> relay_;
  std::vector<detail::MessageCall> idle_handlers_;

  /// Has some that are no longer held, until they are half.
  std::vector<DeliveryPtr> deliveries_;
  std::size_t held_ = 0;
  std::deque<DeliveryPtr> waiting_;
  std::size_t running_ = 0;
  /// A job that runs handlers has been asked for, and has not begun.
  bool runner_called_ = false;
  /// A message that may crash the process. It runs alone.
  DeliveryPtr suspect_;
  /// The last message taken was such a one, so the next may be too.
  bool wary_ = false;
  /// Some of the last taken had no delivery to spare. A crash would be their end, so they never wait here.
  bool at_last_chances_ = false;

  std::vector<Order> orders_;
  /// What must end before more is taken: orders that bar it, and changes that are held off for.
  std::size_t bars_ = 0;
  std::uint64_t round_ = 0;
  Time renewal_due_ = never;
  std::optional<std::string> unacknowledged_;

  Pace pace_;
  std::size_t handled_ = 0;
  Duration busy_{0};
  std::optional<std::chrono::steady_clock::time_point> busy_since_;

  bool actor_listens_ = false;
  bool paused_ = false;
  bool stopping_ = false;
  bool closed_ = false;
};

}  // namespace weir::queue
