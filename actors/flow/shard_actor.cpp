#include "actors/flow/shard_actor.hpp"

#include <fmt/core.h>

#include "actors/flow/flow_post.hpp"
#include "actors/flow/roster.hpp"
#include "actors/node.hpp"

namespace weir::flow {
namespace shard_actor {
namespace {

constexpr std::size_t page_size = 256;
constexpr Duration sweep_interval = std::chrono::minutes{10};

/// A read that is repeated for as long as there may be more, with one in flight at a time.
struct Errand {
  bool wanted = true;
  bool under_way = false;

  bool begins() {
    if (!wanted || under_way) return false;
    wanted = false;
    return under_way = true;
  }

  /// Nothing if the store was away, in which case it is wanted again.
  template <class T>
  std::optional<T> ends(const Future<T>& answer) {
    under_way = false;
    try {
      return answer.get();
    } catch (const OutcomeUnknown&) {
      wanted = true;
      return std::nullopt;
    }
  }
};

bool was_turned_down(const Future<store::CommitResult>& result) {
  try {
    return result.get().status == store::CommitStatus::guard_failed;
  } catch (const StoreFull&) {
    return true;
  }
}

class ShardActor final : public Actor<ShardMessage> {
 public:
  ShardActor(std::shared_ptr<const ShardTenure> tenure, Promise<void> ended)
      : tenure_{std::move(tenure)}, ended_{std::move(ended)} {}

  ~ShardActor() override { stop_courier_.request_stop(); }

 private:
  void start() override {
    roster_.emplace(
        tenure_, [self = self()](Flush flush) { self.send(std::move(flush)); },
        [self = self()](messages::FlowCall call) { self.send(LocalStart{std::move(call)}); });
    lease_->keep({}, self().sender(LeaseInDoubt{}));
    watch_ = store().watch(scope(), ShardLayout::inbox, self().sender(InboxWoke{}));
    handle(Sweep{});
  }

  void receive(Message& message) override {
    std::visit([this](auto& alternative) { handle(alternative); }, message);
  }

  void crashed(std::exception_ptr error) override { ended_.set_error(std::move(error)); }

  void handle(const StopHandler& stop) { roster_->suspend(stop); }
  void handle(LocalStart& start) { roster_->start(std::move(start.call)); }
  void handle(LeaseInDoubt /*doubt*/) { handle(StopHandler{StopReason::lease_lost}); }
  void handle(InboxWoke /*woke*/) { inbox_.wanted = true; }

  void handle(Tick /*tick*/) {
    due_.wanted = true;
    tick_at_ = never;
  }

  void handle(Sweep /*sweep*/) {
    expired_.wanted = true;
    sweep_after_ = writer_.inbox_position();
    sweep_ = tenure_->clock.poll(sweep_interval, self().sender(Sweep{}));
  }

  void handle(Flush& flush) {
    if (!flush.error) return roster_->pass_on(std::move(flush), writer_);
    roster_->set_aside(flush.run, writer_);
    tenure_->type->warn(
        fmt::format(R"(run "{}" is set aside until a host can read it, or it is terminated: {})", flush.run,
                    Failure::from(flush.error).message));
  }

  void handle(const InboxRead& read) {
    const auto entries = inbox_.ends(read.entries);
    if (!entries || suspended()) return;
    for (const store::LogEntry& entry : *entries) {
      Delivery delivery{{},
                        entry.position.major,
                        entry.position.minor,
                        writer_.issue_receipt(entry.position, entry.value.size())};
      if (!delivery.call.ParseFromString(entry.value)) {
        tenure_->type->warn("an entry of the inbox cannot be decoded, and is kept");
        writer_.shelve(delivery.receipt);
        continue;
      }
      const bool unseen = inbox_drained_ && delivery.call.kind() == messages::FlowCall::START;
      roster_->deliver(std::move(delivery), unseen, writer_);
    }
    if (!inbox_drained_) sweep_after_ = writer_.inbox_position();
    const bool has_more = store::is_full(*entries, page_size);
    inbox_drained_ = inbox_drained_ || !has_more;
    inbox_.wanted = inbox_.wanted || has_more;
  }

  void handle(const DueRead& read) {
    const auto runs = due_.ends(read.runs);
    if (!runs || suspended()) return;
    for (const store::Member& run : *runs) {
      if (run.score > now_score()) return wake_at(run.score);
      roster_->wake(run.name);
      due_cursor_ = run;
    }
    due_.wanted = due_.wanted || runs->size() == page_size;
  }

  void handle(const BlockedRead& read) {
    const auto runs = blocked_.ends(read.runs);
    if (!runs || runs->empty() || suspended()) return;
    for (const store::Member& run : *runs) roster_->wake(run.name);
    blocked_cursor_ = runs->back();
    blocked_.wanted = true;
  }

  void handle(const ExpiredRead& read) {
    for (const store::Member& record : expired_.ends(read.records).value_or(std::vector<store::Member>{})) {
      writer_.add(store::Erase{record.name});
      writer_.add(store::RemoveMember{ShardLayout::expiring, record.name});
      expired_.wanted = true;
    }
  }

  void handle(const Delivered& delivered) {
    const auto through = outbox_.ends(delivered.through);
    if (!through || std::exchange(delivered_through_, *through) == *through) return;
    writer_.add(store::TrimThrough{ShardLayout::outbox, *through});
    outbox_.wanted = true;
  }

  void handle(const Written& written) {
    if (is_owner(written.result.get())) acknowledge(*std::exchange(in_flight_, std::nullopt));
  }

  void handle(const NewRunsWritten& written) {
    ShardWriter::Batch batch = *std::exchange(new_runs_in_flight_, std::nullopt);
    if (!was_turned_down(written.result)) {
      if (is_owner(written.result.get())) acknowledge(std::move(batch));
      return;
    }
    for (const ShardWriter::Entry& entry : batch.entries) roster_->turn_down(entry.run);
  }

  /// Ends the actor if it is not.
  bool is_owner(const store::CommitResult& result) {
    if (result.status != store::CommitStatus::applied || releasing_) {
      ended_.set_value();
      quit();
      return false;
    }
    // After a freeze, a commit's answer can arrive before the timer that says that the lease has run out.
    if (!suspended() && !lease_->certain()) handle(LeaseInDoubt{});
    return true;
  }

  void acknowledge(ShardWriter::Batch batch) {
    outbox_.wanted = outbox_.wanted || batch.fills_outbox;
    const ThreadPool::Cork cork{tenure_->services->callbacks};
    for (ShardWriter::Entry& entry : batch.entries) {
      if (const store::Score score = due_score(entry.due); score > 0) {
        earliest_added_ = std::min(earliest_added_, score);
        wake_at(score);
      }
      roster_->committed(std::move(entry));
    }
  }

  void wake_at(store::Score score) {
    const Time due{std::chrono::milliseconds{std::min(score, store::max_score / 1000)}};
    if (due < tick_at_) tick_ = tenure_->clock.at(tick_at_ = due, self().sender(Tick{}));
  }

  void caught_up() override {
    tenure_->active_runs.store(roster_->size(), std::memory_order_relaxed);
    if (releasing_) return;
    write();
    if (releasing_) return;
    const bool has_room = !suspended() && roster_->size() < limits::active_flows;
    // Calls are taken even when there is no room to run steps, so that a backlog can be cancelled.
    const bool takes_calls = !suspended() && roster_->size() < 2 * limits::active_flows;
    if (takes_calls && writer_.has_room_for_calls() && inbox_.begins()) {
      expect<InboxRead>(store().read(scope(), ShardLayout::inbox, writer_.inbox_position(), page_size));
    }
    if (has_room && due_.begins()) read_due();
    if (has_room && blocked_.begins()) {
      expect<BlockedRead>(store().range(scope(), ShardLayout::listing(FlowState::blocked),
                                        {.after = blocked_cursor_, .limit = page_size}));
    }
    // An answer must outlive its call's place in the inbox, or a takeover would apply the call again.
    if (has_room && inbox_drained_ && writer_.empty() && writer_.settled_through(sweep_after_) &&
        expired_.begins()) {
      expect<ExpiredRead>(
          store().range(scope(), ShardLayout::expiring, {.max = now_score(), .limit = page_size}));
    }
    if (outbox_.begins()) expect<Delivered>(courier_->deliver(delivered_through_, stop_courier_.get_token()));
  }

  /// The cursor goes back only here, where no read that is in flight can carry it forward again.
  void read_due() {
    const store::Score added = std::exchange(earliest_added_, store::max_score);
    if (due_cursor_ && added <= due_cursor_->score) due_cursor_ = store::Member{"", added};
    expect<DueRead>(store().range(scope(), ShardLayout::due, {.after = due_cursor_, .limit = page_size}));
  }

  void write() {
    while (!writing() && !writer_.empty()) {
      ShardWriter::Batch batch = writer_.take_batch();
      if (batch.commit.writes.empty()) {
        acknowledge(std::move(batch));
      } else {
        expect<Written>(lease_->commit(std::move(batch.commit), false));
        in_flight_ = std::move(batch);
      }
      ShardWriter::Batch new_runs = writer_.take_new_runs();
      if (new_runs.entries.empty()) continue;
      expect<NewRunsWritten>(lease_->commit(std::move(new_runs.commit), false));
      new_runs_in_flight_ = std::move(new_runs);
    }
    if (writing() || !suspended() || roster_->size() > 0) return;
    releasing_ = true;
    expect<Written>(lease_->commit({}, true));
  }

  bool writing() const { return in_flight_ || new_runs_in_flight_; }
  bool suspended() const { return roster_->suspended(); }

  store::Score now_score() const { return to_stored(tenure_->clock.now()) / 1000; }
  store::Store& store() const { return *tenure_->services->store; }
  const store::Scope& scope() const { return tenure_->layout.scope(); }

  const std::shared_ptr<const ShardTenure> tenure_;
  const Promise<void> ended_;
  const std::shared_ptr<Lease> lease_ = std::make_shared<Lease>(tenure_->services, tenure_->lease);
  /// From the start on.
  std::optional<Roster> roster_;
  ShardWriter writer_;
  std::optional<ShardWriter::Batch> in_flight_;
  /// Sent behind the other, in the same round trip.
  std::optional<ShardWriter::Batch> new_runs_in_flight_;
  bool releasing_ = false;

  Errand inbox_;
  store::Watch watch_;
  /// The inbox has been read to its end, so no earlier owner has seen what comes now.
  bool inbox_drained_ = false;

  Errand due_;
  /// Runs up to here have been woken.
  std::optional<store::Member> due_cursor_;
  /// Of the due times that were committed since the last read began.
  store::Score earliest_added_ = store::max_score;
  Time tick_at_ = never;
  Timer tick_;

  /// Each blocked run is tried once, as this host's code may not be the last one's.
  Errand blocked_;
  std::optional<store::Member> blocked_cursor_;

  Errand outbox_;
  const std::shared_ptr<Courier> courier_ = make_courier(tenure_->services, tenure_->layout);
  store::Position delivered_through_;
  std::stop_source stop_courier_;

  Errand expired_;
  store::Position sweep_after_;
  Timer sweep_;
};

}  // namespace
}  // namespace shard_actor

Address<ShardMessage> spawn_shard(std::shared_ptr<const ShardTenure> tenure, Promise<void> ended) {
  ActorSystem& actors = tenure->node->actors();
  return actors.spawn<shard_actor::ShardActor>(std::move(tenure), std::move(ended));
}

}  // namespace weir::flow
