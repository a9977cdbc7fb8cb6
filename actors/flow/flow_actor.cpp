#include "actors/flow/flow_actor.hpp"

#include <algorithm>
#include <map>

#include "actors/flow/read_parts.hpp"
#include "actors/flow/salvage.hpp"
#include "actors/node.hpp"
#include "controllers/flow/flow_machine.hpp"
#include "core/flow/keys.hpp"
#include "core/overloaded.hpp"

namespace weir::flow {
namespace flow_actor {
namespace {

/// A run this wide stays in memory for a while after each change, or each of its many wakings would read it
/// all.
constexpr std::size_t wide_run = 64;
constexpr Duration stay_of_wide_run = std::chrono::seconds{5};

class FlowActor final : public Actor<FlowMessage> {
 public:
  FlowActor(std::shared_ptr<const ShardTenure> tenure, std::string run,
            std::optional<messages::FlowHeader> header, std::function<void(Flush)> flush,
            std::string damaged_id = {})
      : tenure_{std::move(tenure)},
        run_{std::move(run)},
        damaged_id_{std::move(damaged_id)},
        flush_{std::move(flush)},
        data_{std::make_shared<FlowData>(header.has_value())} {
    if (header) open({std::move(header)});
  }

  ~FlowActor() override {
    for (const auto& [id, call] : calls_) call.send(StopHandler{StopReason::lease_lost});
  }

 private:
  void start() override {
    if (!machine_) load();
  }

  void receive(Message& message) override {
    std::visit([this](auto& alternative) { handle(alternative); }, message);
  }

  void caught_up() override {
    if (unseen_ && !reading_ && !flushing_) advance();
  }

  void crashed(std::exception_ptr error) override { flush_({.run = run_, .error = std::move(error)}); }

  void handle(Delivery& delivery) {
    handle(Wake{});
    held_.push_back(std::move(delivery));
  }

  void handle(Wake /*wake*/) {
    ++heard_;
    unseen_ = true;
  }

  void handle(Defer /*defer*/) { deferred_ = true; }
  void handle(Tick /*tick*/) { unseen_ = true; }

  void handle(FlowInput& input) {
    const auto* const ended = std::get_if<CallEnded>(&input);
    if (ended != nullptr && !ended->still_going) calls_.erase(ended->call);
    if (machine_) machine_->report(std::move(input));
    unseen_ = true;
  }

  void handle(const SuspendFlow& suspend) {
    if (suspend.disowned) return leave();
    suspended_ = suspend.stop;
    unseen_ = true;
    for (const auto& [id, call] : calls_) call.send(suspend.stop);
  }

  void handle(Committed committed) {
    if (committed.leave) return leave();
    flushing_ = false;
    if (committed.has_room && std::exchange(deferred_, false)) unseen_ = true;
    const auto rebases = [](const FlowEffect& effect) {
      const auto* const invoke = std::get_if<std::unique_ptr<const Invoke>>(&effect);
      return invoke != nullptr && (*invoke)->to_rebase;
    };
    if (machine_ && calls_.empty() && !machine_->holds_results() && std::ranges::none_of(effects_, rebases))
      data_->trim();
    carry_out();
  }

  void handle(const Loaded& loaded) {
    try {
      open(loaded.stored.get());
      reading_ = false;
    } catch (const OutcomeUnknown&) {
      load();
    }
  }

  void handle(const PartsRead& read) {
    read.values.get();
    reading_ = false;
  }

  void handle(const Deleted& deleted) {
    try {
      if (deleted.done.get()) machine_.reset();
      reading_ = false;
      unseen_ = true;
    } catch (const OutcomeUnknown&) {
      expire();
    }
  }

  void load() {
    reading_ = true;
    const RunPlace place = tenure_->place(run_);
    expect<Loaded>(damaged_id_.empty() ? read_flow(place)
                                       : salvage(place, damaged_id_, data_, tenure_->clock.now()));
  }

  void open(StoredFlow stored) {
    if (stored.header)
      machine_ = std::make_unique<FlowMachine>(tenure_->type->plan(), run_, std::move(stored), data_,
                                               tenure_->crashed, tenure_->clock.now());
  }

  void advance() {
    Flush flush{run_};
    if (machine_) {
      for (Delivery& delivery : std::exchange(held_, {})) machine_->report(std::move(delivery));
      if (suspended_) machine_->suspend();
      machine_->defer(deferred_);
      std::vector<std::string> missing = machine_->advance(tenure_->clock.now());
      reading_ = !missing.empty();
      if (reading_) return expect<PartsRead>(read_parts(data_, tenure_->place(run_), std::move(missing)));
      FlowChanges changes = machine_->take_changes();
      flush.update = std::move(changes.update);
      // Here it holds up this run alone, and in the shard's commit it would hold up all.
      limits::store_call_size.check(flush.update.size() + 2 * limits::batch_size,
                                    "what the run has to write");
      flush.receipts = std::move(changes.receipts);
      effects_ = std::move(changes.effects);
      if (is_closed(flush.update.after.state)) flush.outcome = outcome_of(machine_->header().outcome());
      flush.closes = flush.outcome || machine_->header().has_closing();
    }
    // Those of a run that has been deleted.
    for (const Delivery& delivery : std::exchange(held_, {})) flush.receipts.push_back(delivery.receipt);

    unseen_ = machine_ && machine_->has_more();
    const bool busy = machine_ && machine_->busy();
    // A run that was deferred is due at once, but only when it has left.
    const Time due = deferred_ ? never : busy ? machine_->next_due() : end_of_stay(flush);
    if (!busy && effects_.empty() && due == never) flush.idle_after = heard_;
    tick_ = due == never ? Timer{} : tenure_->clock.at(due, self().sender(Tick{}));
    if (flush.update.parts.empty() && flush.update.outbox.empty() && flush.receipts.empty() &&
        !flush.idle_after)
      return carry_out();
    flushing_ = true;
    flush_(std::move(flush));
  }

  /// Never, for a run that is not to stay while it has nothing to do.
  Time end_of_stay(const Flush& flush) {
    if (!machine_ || machine_->width() < wide_run || suspended_ || flush.closes) return never;
    const Time now = tenure_->clock.now();
    if (!flush.update.parts.empty()) stays_until_ = later(now, stay_of_wide_run);
    return stays_until_ > now ? stays_until_ : never;
  }

  void carry_out() {
    // The run may have nothing more to do once these are done, and must then say so.
    if (!effects_.empty() && !machine_->busy()) self().send(Tick{});
    for (FlowEffect& effect : std::exchange(effects_, {})) {
      std::visit(Overloaded{[this](std::unique_ptr<const Invoke>& invoke) { call(std::move(invoke)); },
                            [this](const StopCall& stop) {
                              if (const auto found = calls_.find(stop.call); found != calls_.end())
                                found->second.send(StopHandler{stop.reason});
                            },
                            [this](const CloseHead& close) { close_head(close); },
                            [this](Expire /*expire*/) { expire(); },
                            [](const Promise<void>& stored) { stored.set_value(); }},
                 effect);
    }
  }

  void call(std::unique_ptr<const Invoke> invoke) {
    const CallId id = invoke->call;
    if (suspended_ && suspended_->reason != StopReason::none)
      return self().send(FlowInput{CallEnded{id, Gone{}}});
    calls_[id] =
        spawn_call({tenure_, data_, [self = self()](FlowInput input) { self.send(std::move(input)); }},
                   std::move(invoke));
  }

  /// A commit of its own, so that a failed guard fails nothing else. It is under the lease, so it has no
  /// deadline.
  void close_head(const CloseHead& close) {
    const std::optional<std::string> mail = close.mail.empty() ? std::nullopt : std::optional{close.mail};
    tenure_->services->store
        ->commit({.scope = tenure_->layout.scope(),
                  .owner = store::Ownership{.lease = tenure_->lease.name, .fence = tenure_->lease.fence},
                  .guards = {store::RecordIs{run_ + std::string{mail_part}, mail}},
                  .writes = {store::Put{ShardLayout::head(machine_->header().id()),
                                        close.head.SerializeAsString()}}})
        .then([self = self()](const store::CommitResult& result) {
          self.send(FlowInput{HeadAnswer{result.status == store::CommitStatus::applied}});
        });
  }

  void expire() {
    reading_ = true;
    expect<Deleted>(delete_run(tenure_->place(run_), machine_->header().id()));
  }

  void leave() {
    unseen_ = false;
    quit();
  }

  const std::shared_ptr<const ShardTenure> tenure_;
  const std::string run_;
  /// The id of a run that is to be salvaged, or else empty.
  const std::string damaged_id_;
  const std::function<void(Flush)> flush_;
  const std::shared_ptr<FlowData> data_;
  /// Null while the run loads, and for one that has been deleted.
  std::unique_ptr<FlowMachine> machine_;
  std::vector<Delivery> held_;
  /// They wait for the flush that is in flight.
  std::vector<FlowEffect> effects_;
  std::map<CallId, Address<CallMessage>> calls_;
  std::optional<StopHandler> suspended_;
  Timer tick_;
  Time stays_until_ = {};
  std::uint64_t heard_ = 0;
  /// Something has happened that the machine has not been advanced for.
  bool unseen_ = false;
  bool reading_ = false;
  bool deferred_ = false;
  bool flushing_ = false;
};

}  // namespace
}  // namespace flow_actor

Address<FlowMessage> spawn_flow(std::shared_ptr<const ShardTenure> tenure, std::string run,
                                std::optional<messages::FlowHeader> header,
                                std::function<void(Flush)> flush) {
  ActorSystem& actors = tenure->node->actors();
  return actors.spawn<flow_actor::FlowActor>(std::move(tenure), std::move(run), std::move(header),
                                             std::move(flush));
}

Address<FlowMessage> spawn_salvager(std::shared_ptr<const ShardTenure> tenure, std::string run,
                                    std::string id, std::function<void(Flush)> flush) {
  ActorSystem& actors = tenure->node->actors();
  return actors.spawn<flow_actor::FlowActor>(std::move(tenure), std::move(run), std::nullopt,
                                             std::move(flush), std::move(id));
}

}  // namespace weir::flow
