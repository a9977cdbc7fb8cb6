#include "actors/processor/segment_actor.hpp"

#include <deque>

#include "actors/processor/segment_writer.hpp"
#include "controllers/processor/topology.hpp"

namespace weir::processor {
namespace segment_actor {
namespace {

class SegmentActor final : public Actor<Message> {
 public:
  SegmentActor(SegmentClaim claim, Promise<void> ended)
      : claim_{std::move(claim)}, ended_{std::move(ended)} {}

  ~SegmentActor() override {
    work_->halt();
    raise_stop_token();
    progress_->close();
    claim_.feed->leave(id());
    crash_ ? ended_.set_error(crash_) : ended_.set_value();
  }

 private:
  /// A claim goes through these in order. At most one job runs, and no stage ends before its commits have.
  enum class Stage { running, settling, persisting, closing, releasing };

  void start() override {
    lease_->keep({}, self().sender(LeaseInDoubt{}));
    progress_->open(self().sender(Woken{}));
    follow_log();
    set_tick();
    run([](SegmentWork& work) { return work.claim(); });
    if (const std::uint32_t crashes = claim_.follows_crash ? writer_.add_crash() : 0; crashes > 1)
      fail(fmt::format("{} processes in a row have died or frozen while they held it", crashes));
    if (consumed_ >= claim_.trimmed) return;
    fail(fmt::format(
        "the events from position {} to {} were trimmed before they were handled; reset the processor",
        consumed_ + 1, claim_.trimmed));
  }

  void receive(Message& message) override {
    std::visit([this](auto& alternative) { handle(alternative); }, message);
  }

  void crashed(std::exception_ptr error) override { crash_ = std::move(error); }

  void caught_up() override {
    commit();
    if (!working_) advance();
    commit();
    show(working_);
  }

  // Messages.

  void handle(Poked /*poked*/) {}
  void handle(Woken /*woken*/) { wants_cycle_ = true; }
  void handle(RetryLetters& retry) { retries_.push_back(std::move(retry)); }
  void handle(Closed /*closed*/) { give_up_claim(); }
  void handle(Released /*released*/) { quit(); }
  void handle(LeaseInDoubt /*doubt*/) { handle(StopHandler{StopReason::lease_lost, patience()}); }

  void handle(AwaitPosition& wanted) {
    awaited_ = std::move(wanted);
    report_position();
  }

  void handle(Tick /*tick*/) {
    offer_due_ = true;
    set_tick();
  }

  void handle(const StopHandler& stop) {
    leave();
    if (stop.reason == StopReason::lease_lost) {
      work_->halt();
      doubted_ = true;
    }
    if (stop.reason == StopReason::lease_lost || stop.reason == StopReason::cancelled) settled_by_ = {};
    if (stop.reason != StopReason::none) raise_stop_token();
    abandon_at_ = std::min(abandon_at_, later(now(), stop.grace));
    settled_by_ = std::min(settled_by_, abandon_at_);
    check_time_at(abandon_at_);
  }

  void handle(TimeCheck /*check*/) {
    check_at_ = never;
    const Time timeout = later(began_at_, site_.options().timeout);
    if (stage_ == Stage::closing) {
      if (now() >= later(began_at_, patience())) give_up_claim();
      return check_time_at(later(began_at_, patience()));
    }
    if (!working_) return;
    if (now() < std::min(timeout, abandon_at_)) return check_time_at(std::min(timeout, abandon_at_));
    work_->abandon();
    raise_stop_token();
    working_ = false;
    abandoned_ = lane_is_ahead_ = true;
    if (now() >= timeout) fail(fmt::format("a batch took more than {:g} s", site_.options().timeout.count()));
  }

  void handle(Cycle& cycle) {
    if (abandoned_) return;
    working_ = false;
    retry_ended_ = std::exchange(retrying_, false) && !cycle.rolled_back && !cycle.cut_short;
    if (cycle.rolled_back || cycle.cut_short) lane_is_ahead_ = true;
    if (cycle.failure) fail(*cycle.failure);
    if (cycle.rolled_back) return leave_at_once();
    consumed_ = cycle.consumed;
    unfinished_ = cycle.unfinished;
    wants_cycle_ = wants_cycle_ || cycle.pending_work;
    if (!rejected_) writer_.add(std::move(cycle), anchor_);
  }

  void handle(const Committed& committed) {
    std::string cause;
    const SegmentWriter::Answer answer = writer_.answered(committed.result, cause);
    if (answer == SegmentWriter::Answer::stored) return report_position();
    rejected_ = true;
    if (answer == SegmentWriter::Answer::turned_down) fail(cause);
    handle(LeaseInDoubt{});
  }

  // Steps, while no job runs.

  void advance() {
    if (retry_ended_ && writer_.idle() && !rejected_) {
      retry_ended_ = false;
      retries_.front().done();
      retries_.pop_front();
    }
    if (stage_ == Stage::running && writer_.has_room() && !retry_ended_) begin_cycle();
    if (working_ || !writer_.idle()) return;
    if (stage_ == Stage::settling) settle();
    if (stage_ == Stage::persisting && !working_) close();
  }

  void begin_cycle() {
    if (!lease_->certain()) return handle(LeaseInDoubt{});
    if (std::exchange(lane_is_ahead_, false)) follow_log();
    if (!retries_.empty()) {
      retrying_ = true;
      return run([key = retries_.front().key](SegmentWork& work) { return work.retry(key); });
    }
    const std::size_t room = limits::unfinished_items - std::min(unfinished_, limits::unfinished_items);
    show(true);
    Hand hand = claim_.feed->take(id(), std::min(room, site_.options().batch_size));
    if (hand.fault) return fail(*hand.fault);
    passed_ = hand.through;
    const auto reaches = [&](std::uint64_t position) { return consumed_ < position && position <= passed_; };
    const bool offers = (std::exchange(offer_due_, false) && passed_ > writer_.stored_position()) ||
                        reaches(awaited_.position);
    if (!hand.events.empty() || wants_cycle_ || offers) return run_cycle(std::move(hand));
    if (passed_ >= claim_.until) leave();
  }

  /// Gives unfinished work a while, and then lets the strategy persist.
  void settle() {
    if (unfinished_ > 0 && now() < settled_by_) {
      check_time_at(settled_by_);
      if (wants_cycle_) run_cycle({.through = consumed_, .anchor = anchor_});
      return;
    }
    stage_ = Stage::persisting;
    if (abandoned_ || lost()) return;
    std::uint64_t through = 0;
    if (!lane_is_ahead_ && !failure_) {
      const Hand rest = claim_.feed->take(id(), 0);
      through = rest.through;
      if (through > consumed_) anchor_ = rest.anchor;
    }
    abandon_at_ = std::max(abandon_at_, later(now(), patience()));
    run([through](SegmentWork& work) { return work.release(through); });
  }

  void close() {
    const bool came_level = position() >= claim_.until;
    if (came_level && !lost() && !abandoned_ && !failure_ && writer_.stored_position() < claim_.until)
      fail("its progress strategy did not store the position at which it was to be merged");
    if (failure_ && !std::exchange(failure_stored_, true))
      return writer_.add_failure(*failure_, claim_.clock.now());
    claim_.feed->leave(id());
    stage_ = Stage::closing;
    began_at_ = now();
    check_time_at(later(began_at_, patience()));
    site_.run([work = work_, lost = lost(), closed = self().sender(Closed{})] {
      work->close(lost);
      closed();
    });
  }

  void give_up_claim() {
    if (std::exchange(stage_, Stage::releasing) == Stage::releasing) return;
    store::Commit release;
    site_.layout.announce(release);
    lease_->commit(std::move(release), true).on_ready([to = self()](const auto& /*result*/) {
      to.send(Released{});
    });
  }

  // Helpers.

  void run_cycle(Hand hand) {
    wants_cycle_ = false;
    if (hand.anchor.last != 0) anchor_ = hand.anchor;
    run([hand = std::move(hand)](SegmentWork& work) { return work.handle(hand); });
  }

  template <class Job>
  void run(Job job) {
    working_ = true;
    began_at_ = now();
    check_time_at(std::min(later(began_at_, site_.options().timeout), abandon_at_));
    site_.run([work = work_, job = std::move(job), to = self()] { to.send(job(*work)); });
  }

  void commit() {
    std::optional<store::Commit> next = writer_.next_commit();
    if (!next) return;
    lease_->commit(std::move(*next), false)
        .on_ready([to = self()](const Future<store::CommitResult>& result) { to.send(Committed{result}); });
  }

  void leave() {
    if (stage_ != Stage::running) return;
    stage_ = Stage::settling;
    settled_by_ = later(now(), claim_.lease.period);
    work_->hurry();
    // The step that called this may be the last for a while.
    self().send(Poked{});
  }

  void leave_at_once() {
    leave();
    settled_by_ = {};
  }

  void fail(const std::string& cause) {
    leave_at_once();
    if (failure_) return;
    failure_ = cause;
    site_.warn(fmt::format("segment {} waits, and will try again: {}", id(), cause));
  }

  void follow_log() {
    passed_ = consumed_;
    claim_.feed->join(claim_.segment, consumed_, claim_.until, self().sender(Poked{}));
  }

  void report_position() {
    if (awaited_.stored && writer_.stored_position() >= awaited_.position)
      std::exchange(awaited_, {}).stored();
  }

  void show(bool busy) const {
    const std::lock_guard lock{claim_.gauge->mutex};
    const std::uint64_t shown = busy ? consumed_ : position();
    claim_.gauge->status = {claim_.segment,         Token{shown},
                            !busy && !failure_,     bench_->replays.until(shown),
                            claim_.until != no_end, failure_.value_or("")};
  }

  void raise_stop_token() const {
    if (!bench_->stop.stop_requested()) site_.services()->callbacks.raise(bench_->stop);
  }

  /// One timer serves every deadline, so that a batch costs none.
  void check_time_at(Time due) {
    if (due >= check_at_) return;
    check_at_ = due;
    check_ = site_.services()->clock->at(due, self().sender(TimeCheck{}));
  }

  /// How far the segment has no event left, while no job runs.
  std::uint64_t position() const { return lane_is_ahead_ ? consumed_ : std::max(consumed_, passed_); }
  bool lost() const { return rejected_ || doubted_; }
  void set_tick() { tick_ = site_.services()->clock->after(patience(), self().sender(Tick{})); }
  /// As long as the lease goes between renewals.
  Duration patience() const { return claim_.lease.period / 4; }
  Time now() const { return site_.services()->clock->now(); }
  std::uint32_t id() const { return claim_.segment.id; }

  const SegmentClaim claim_;
  const Promise<void> ended_;
  const Site& site_ = *claim_.site;
  const std::shared_ptr<Lease> lease_ = std::make_shared<Lease>(site_.services(), claim_.lease);
  const std::shared_ptr<Bench> bench_ = std::make_shared<Bench>(claim_.site, *claim_.header, claim_.segment);
  std::uint64_t consumed_ = Codec<SegmentRecord>::decode(claim_.record).position();
  const std::shared_ptr<Progress> progress_ = std::make_shared<Progress>(
      claim_.segment, consumed_, site_.services()->clock, site_.services()->callbacks.executor());
  const std::shared_ptr<SegmentWork> work_ =
      std::make_shared<SegmentWork>(bench_, progress_, claim_.clock, consumed_);
  SegmentWriter writer_{bench_, progress_, claim_.record};

  Stage stage_ = Stage::running;
  bool working_ = false;
  Time began_at_;
  /// How far the feed has been taken from, which may be past `consumed_` by other segments' events.
  std::uint64_t passed_ = 0;
  /// Whether events were taken from the feed and not consumed.
  bool lane_is_ahead_ = false;
  BlockName anchor_;
  std::size_t unfinished_ = 0;
  bool wants_cycle_ = false;
  bool offer_due_ = false;
  AwaitPosition awaited_;
  std::deque<RetryLetters> retries_{claim_.retries.begin(), claim_.retries.end()};
  bool retrying_ = false;
  bool retry_ended_ = false;

  std::optional<std::string> failure_;
  bool failure_stored_ = false;
  /// A commit was not applied, so nothing that was built on it may be.
  bool rejected_ = false;
  bool doubted_ = false;
  bool abandoned_ = false;
  std::exception_ptr crash_;
  Time settled_by_ = never;
  Time abandon_at_ = never;
  Time check_at_ = never;
  Timer check_;
  Timer tick_;
};

}  // namespace
}  // namespace segment_actor

SegmentAddress spawn_segment(SegmentClaim claim, Promise<void> ended) {
  ActorSystem& actors = claim.site->node->actors();
  return actors.spawn<segment_actor::SegmentActor>(std::move(claim), std::move(ended));
}

}  // namespace weir::processor
