#include "actors/queue/consumer_actor.hpp"

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/queue/errands.hpp"
#include "core/queue/layout.hpp"

namespace weir::queue {
namespace {

using namespace std::chrono_literals;

/// How often a consumer with no room looks for leases that others have let run out.
constexpr Duration busy_look_interval = 500ms;
/// After a failure of the store that is no outage.
constexpr Duration pause_after_error = 1s;
/// For the last settlements, once the handlers have ended or been given up.
constexpr Duration last_orders_limit = 5s;
/// Dropping a context is not announced, so a stop that waits for one looks again.
constexpr Duration stop_look_interval = 50ms;

/// The second's result, once the first has one too.
template <class First, class Second>
Future<Second> once_both(const Future<First>& first, const Future<Second>& second) {
  const Promise<Second> both;
  first.on_ready([both, second](const Future<First>& /*done*/) { both.follow(second); });
  return both.future();
}

/// Has one trip of each kind in flight: taking, ordering and chores. Whatever comes up meanwhile makes the
/// next.
class ConsumerActor final : public Actor<ConsumerMessage> {
 public:
  ConsumerActor(std::shared_ptr<Desk> desk, Promise<void> ended)
      : desk_{std::move(desk)},
        services_{*desk_->services()},
        scope_{layout::scope_of(desk_->queue())},
        ended_{std::move(ended)} {}

  ~ConsumerActor() override {
    desk_->close();
    if (ordered_) desk_->abandon(ordered_->orders);
    ended_.set_value();
  }

 private:
  /// One taking of messages, which may be of none.
  struct Take {
    std::shared_ptr<Handout> handout;
    std::size_t wanted;
    std::uint64_t round;
    std::optional<Future<store::Transferred>> taken = {};
  };

  void start() override {
    desk_->on_news(self().sender(consumer::Wake{}));
    add_to_catalogue(*services_.store, desk_->queue());
    watches_ = {services_.store->watch(scope_, layout::bell, self().sender(consumer::Rung{})),
                services_.store->watch(scope_, layout::cancels, self().sender(consumer::Cancelled{}))};
  }

  void receive(Message& message) override {
    std::visit([this](auto& content) { handle(content); }, message);
  }

  void crashed(std::exception_ptr error) override { report("has stopped", error); }

  void handle(consumer::Wake /*wake*/) {}
  void handle(consumer::Rung /*rung*/) { rung_ = true; }
  void handle(consumer::Cancelled /*cancelled*/) { check_due_ = true; }
  void handle(const consumer::Returned& returned) { returned(); }
  void handle(StopHandler how) {
    stopping_ = true;
    if (how.reason == StopReason::none) return;
    grace_ends_ = std::min(grace_ends_, later(now(), std::min(how.grace, desk_->options().stop_timeout)));
  }

  void caught_up() override {
    const Time now = this->now();
    const bool resting = now < rest_until_;
    // A message that is on its way here may be the one that was cancelled.
    if (check_due_ && !taking_) desk_->check_held();
    check_due_ = check_due_ && taking_;

    Desk::Agenda agenda = desk_->agenda(!ordered_ && !resting);
    if (stopping_ && !give_up_at_ && (agenda.unattended || now >= grace_ends_)) {
      desk_->revoke();
      give_up_at_ = later(now, last_orders_limit);
      self().send(consumer::Wake{});
    } else if (give_up_at_ &&
               (now >= *give_up_at_ || (agenda.orders.empty() && !ordered_ && !taking_ && !resting))) {
      if (!agenda.orders.empty()) ordered_ = std::make_shared<Outcomes>(Outcomes{std::move(agenda.orders)});
      return quit();
    }
    if (!agenda.orders.empty()) order(std::move(agenda.orders), now);

    Time due = resting ? std::min(agenda.due, rest_until_) : agenda.due;
    if (stopping_) {
      due = std::min({due, give_up_at_.value_or(grace_ends_), later(now, stop_look_interval)});
    } else if (!taking_ && !resting) {
      const Time next = next_look(agenda.room > 0);
      next <= now ? take(agenda, now) : void(due = std::min(due, next));
    }
    // A timer that is early does no harm, and is cheaper than a new one for each batch.
    if (due < timer_due_ || timer_due_ <= now) {
      timer_due_ = due;
      timer_ = due == never ? Timer{} : services_.clock->at(due, self().sender(consumer::Wake{}));
    }
  }

  /// On this process's clock.
  Time next_look(bool has_room) const {
    if (must_look_) return Time{};
    const Outlook& outlook = seen_.outlook;
    Time news = rung_ ? Time{} : local(outlook.takeable_at());
    if (!has_room) news = std::max(news, later(looked_at_, busy_look_interval));
    return doing_chores_ ? news : std::min(news, local(outlook.chores_at(reclaim_from_)));
  }

  /// No later than the time that the store's clock shows `time`.
  Time local(Time time) const { return time == never ? never : later(looked_at_, time - seen_.outlook.now); }

  void take(const Desk::Agenda& agenda, Time now) {
    taking_ = true;
    rung_ = must_look_ = false;
    const Controls& controls = seen_.outlook.controls;
    const std::string rate_tag = controls.rate_count() > 0 ? tags_.next() : "";
    Take take{std::make_shared<Handout>(Handout{desk_, seen_.epoch, rate_tag, gates_keys(controls), now}),
              agenda.room, agenda.round};
    if (agenda.room > 0 && !seen_.outlook.is_stopped()) {
      // While keys turn messages away, more are taken to find those behind them.
      const std::size_t count = std::min(agenda.room + 2 * parked_, limits::messages_per_commit);
      take.taken =
          take_messages(*services_.store, scope_, seen_, count, desk_->options().visibility, rate_tag);
    }
    const Future<Sighting> looked = look_at_queue(*services_.store, scope_, controls);
    after(take.taken ? once_both(*take.taken, looked) : looked,
          [this, take](const Future<Sighting>& sighting) {
            taking_ = false;
            guarded([&] { note(sighting.get(), take.handout->asked_at); });
            if (take.taken) guarded([&] { lay_out(take.taken->get(), take); });
          });
  }

  void note(Sighting sighting, Time asked_at) {
    seen_ = std::move(sighting);
    looked_at_ = asked_at;
    const Outlook& outlook = seen_.outlook;
    // Others' renewals may have been held up too, and get time to arrive.
    if (std::exchange(was_cut_off_, false))
      reclaim_from_ =
          later(outlook.now, std::min(desk_->node()->lease_period(), desk_->options().visibility));
    if (outlook.is_stopped()) desk_->give_back_waiting();
    if (doing_chores_ || stopping_ || outlook.chores_at(reclaim_from_) > outlook.now) return;

    doing_chores_ = true;
    after(do_chores(services_.store, scope_, outlook, reclaim_from_ <= outlook.now,
                    desk_->judge().max_deliveries()),
          [this](const Future<void>& done) {
            doing_chores_ = false;
            must_look_ = true;
            guarded([&] { done.get(); });
          });
  }

  void lay_out(store::Transferred taken, const Take& take) {
    std::vector<DeliveryPtr> deliveries;
    deliveries.reserve(taken.members.size());
    for (std::size_t at = 0; at < taken.members.size(); ++at) {
      // One without a record is cleared away when its lease has run out.
      if (!taken.records[at]) continue;
      deliveries.push_back(
          std::make_shared<Delivery>(take.handout, std::move(taken.members[at]), *taken.records[at]));
    }
    parked_ = 0;
    const auto has_key = [](const DeliveryPtr& delivery) { return !delivery->message.key().empty(); };
    if (deliveries.size() <= take.wanted &&
        !(take.handout->gated && std::ranges::any_of(deliveries, has_key)))
      return desk_->accept(std::move(deliveries), take.round);

    taking_ = true;
    after(sift_by_key(services_.store, scope_, std::move(deliveries), take.wanted),
          [this, take](const Future<Sifted>& done) {
            taking_ = false;
            guarded([&] {
              Sifted sifted = done.get();
              parked_ = sifted.parked;
              must_look_ = must_look_ || parked_ > 0;
              desk_->accept(std::move(sifted.admitted), take.round);
            });
          });
  }

  void order(std::vector<Order> orders, Time now) {
    ordered_ = std::make_shared<Outcomes>(Outcomes{std::move(orders)});
    const bool rings = seen_.outlook.controls.max_in_flight() > 0;
    after(carry_out_orders(services_.store, scope_, ordered_, seen_.epoch, rings),
          [this, now](const Future<void>& /*done*/) {
            Outcomes outcomes = std::move(*std::exchange(ordered_, nullptr));
            if (outcomes.error) guarded([&] { std::rethrow_exception(outcomes.error); });
            desk_->conclude(std::move(outcomes), now);
          });
  }

  /// Calls `then` in this actor once the trip has ended.
  template <class T, class Then>
  void after(const Future<T>& trip, const Then& then) {
    trip.on_ready(
        [this, self = self(), then, sent = std::chrono::steady_clock::now()](const Future<T>& done) {
          self.send(consumer::Returned{[this, done, then, sent] {
            if (std::chrono::steady_clock::now() - sent > desk_->node()->lease_period() / 4)
              was_cut_off_ = true;
            then(done);
          }});
        });
  }

  template <class Step>
  void guarded(Step step) {
    try {
      step();
      return;
    } catch (const OutcomeUnknown&) {
      was_cut_off_ = true;
    } catch (const ShutDown&) {
      quit();
    } catch (const Error&) {
      report("will try again", std::current_exception());
      rest_until_ = later(now(), pause_after_error);
    }
    must_look_ = true;
  }

  void report(std::string_view what, std::exception_ptr error) const {
    services_.log(LogLevel::warning, fmt::format(R"(a consumer of queue "{}" {}: {})", desk_->queue(), what,
                                                 Failure::from(std::move(error)).message));
  }

  Time now() const { return services_.clock->now(); }

  const std::shared_ptr<Desk> desk_;
  const Services& services_;
  const store::Scope scope_;
  const Promise<void> ended_;
  const IdSource tags_;
  std::vector<store::Watch> watches_;

  Sighting seen_;
  /// When that was asked for, on this process's clock.
  Time looked_at_ = {};
  bool rung_ = false;
  bool must_look_ = true;
  bool check_due_ = false;
  /// By the last taking.
  std::size_t parked_ = 0;

  bool taking_ = false;
  bool doing_chores_ = false;
  /// The orders that are with the store.
  std::shared_ptr<Outcomes> ordered_;

  bool was_cut_off_ = false;
  /// On the store's clock.
  Time reclaim_from_ = {};
  Time rest_until_ = {};

  bool stopping_ = false;
  Time grace_ends_ = never;
  /// Set once the handlers are no longer waited for.
  std::optional<Time> give_up_at_;

  Timer timer_;
  Time timer_due_ = never;
};

}  // namespace

Address<ConsumerMessage> spawn_consumer(const std::shared_ptr<Desk>& desk, Promise<void> ended) {
  return desk->node()->actors().spawn<ConsumerActor>(desk, std::move(ended));
}

}  // namespace weir::queue
