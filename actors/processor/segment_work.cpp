#include "actors/processor/segment_work.hpp"

#include "persistence/processor/contents.hpp"

namespace weir::processor {
namespace {

std::string message_of(const std::exception_ptr& error) { return Failure::from(error).message; }

/// Ends a cycle that has not failed, and must not count.
struct RolledBack {};

}  // namespace

template <class Body>
Cycle SegmentWork::run_cycle(Body body) {
  const std::uint64_t before = consumed_;
  std::optional<std::string> failure;
  try {
    Cycle cycle;
    progress_->begin_cycle();
    body(cycle);
    if (abandoned_) throw RolledBack{};
    for (const std::string& key : std::exchange(changed_keys_, {})) {
      const Positions& positions = parked_.at(key);
      store_sequence(site_.layout, key, positions, cycle.writes);
      if (positions.empty()) parked_.erase(key);
      cycle.changes_letters = true;
    }
    cycle.consumed = consumed_;
    cycle.pending_work = strategy_->has_pending_work();
    cycle.unfinished = strategy_->unfinished();
    return cycle;
  } catch (const RolledBack&) {
    failure.reset();
  } catch (...) {
    failure = message_of(std::current_exception());
  }
  changed_keys_.clear();
  bench_->state.drop_batch();
  consume(before);
  abort();
  return {.rolled_back = true, .failure = std::move(failure), .consumed = before};
}

void SegmentWork::abort() {
  progress_->close();
  if (!strategy_ || std::exchange(aborted_, true)) return;
  try {
    strategy_->on_abort();
  } catch (...) {
    site_.warn("its progress strategy failed at an abort: " + message_of(std::current_exception()));
  }
}

Cycle SegmentWork::claim() {
  return run_cycle([this](Cycle& /*cycle*/) {
    tell(SegmentNotice::claimed);
    parked_ = read_sequences(site_.services()->store, site_.layout, bench_->segment).get();
    if (!parked_.empty() && !bench_->transactional)
      throw WrongState{"it has dead letters, which need the default progress strategy"};
    const ProgressFactory& factory = site_.options().progress;
    strategy_ = (factory ? factory : progress::every_batch())(SegmentProgressContext{progress_});
    if (!strategy_) throw InvalidArgument{"the progress factory made no strategy"};
    strategy_->on_claim();
    replaying_ = bench_->replays.until(consumed_).has_value();
    if (replaying_) tell(SegmentNotice::replay_began);
  });
}

Cycle SegmentWork::handle(const Hand& hand) {
  return run_cycle([&](Cycle& cycle) {
    if (!hand.events.empty()) handle_events(hand, cycle);
    if (!cycle.cut_short) consume(std::max(consumed_, hand.through));
    end_replay_at(consumed_);
    if (abandoned_) throw RolledBack{};
    strategy_->on_commit(cycle.transaction);
  });
}

void SegmentWork::handle_events(const Hand& hand, Cycle& cycle) {
  std::vector<const PagedEvent*> wanted = hand.events;
  if (!site_.options().replays)
    std::erase_if(
        wanted, [&](const PagedEvent* event) { return bench_->replays.flags(event->position, event->key); });
  if (wanted.empty()) return;
  const auto batch = std::make_shared<Batch>(bench_, std::move(wanted), strategy_->before_batch());
  EventContext context = batch->make_context();
  std::size_t next = 0;
  try {
    for (; next < batch->events().size() && !halted_; ++next) {
      if ((hurried_ || batch->is_full()) && !batch->end_is_known()) break;
      const PagedEvent& event = *batch->events()[next];
      if (replaying_) end_replay_at(event.position - 1);
      if (!parked_.empty() && parked_.contains(event.key)) {
        set_aside(event, nullptr, cycle);
      } else if (const std::exception_ptr error = batch->handle(next, context)) {
        set_aside(event, error, cycle);
      }
    }
  } catch (const Stopped&) {
    if (!bench_->stop.stop_requested()) throw;
  }
  cycle.cut_short = next < batch->events().size();
  if (cycle.cut_short && batch->end_is_known()) throw RolledBack{};
  if (cycle.cut_short) consume(std::max(consumed_, batch->events()[next]->position - 1));
  cycle.staged_size = batch->staged_size();
  batch->add_effects(cycle.writes);
}

/// Without an error, the event goes behind its key's letters.
void SegmentWork::set_aside(const PagedEvent& event, const std::exception_ptr& error, Cycle& cycle) {
  const OnError on_error = site_.options().on_error;
  if (error && on_error != OnError::dead_letter) {
    const std::string cause = fmt::format("event {} failed: {}", event.position, message_of(error));
    if (on_error == OnError::retry) throw Error{cause};
    site_.warn(cause + "; it is skipped");
    return strategy_->on_skipped(Token{event.position});
  }
  const Time now = clock_.now();
  EventLetter letter{event.copy(), std::string{event.key}, std::nullopt, now, now};
  if (error && !judge(letter, error)) return;
  Positions& positions = parked_[letter.key];
  limits::letters_per_key.check(positions.size() + 1, fmt::format(R"(the parked key "{}")", letter.key));
  if (positions.empty()) {
    limits::parked_keys.check(++cycle.new_keys, "the processor");
    cycle.writes.emplace_back(store::SetScore{site_.layout.parked(), letter.key, 0, true});
  }
  positions.push_back(event.position);
  changed_keys_.insert(letter.key);
  cycle.writes.emplace_back(store::Put{site_.layout.letter(event.position), encode_letter(letter)});
}

bool SegmentWork::judge(EventLetter& letter, const std::exception_ptr& error) const {
  const Failure failure = Failure::from(error);
  letter.cause = failure.message;
  const auto& policy = site_.options().letter_policy;
  const bool kept = !policy || policy(letter, failure) == LetterVerdict::park;
  site_.warn(fmt::format("event {} failed: {}; it is {}", letter.event.token.position, failure.message,
                         kept ? "parked" : "dropped"));
  return kept;
}

Cycle SegmentWork::retry(const std::string& key) {
  return run_cycle([&](Cycle& cycle) {
    const auto found = parked_.find(key);
    if (found == parked_.end()) return;
    changed_keys_.insert(key);
    for (Positions& left = found->second; !left.empty(); left.erase(left.begin())) {
      cycle.cut_short = hurried_ || halted_ || cycle.staged_size >= limits::batch_size;
      if (cycle.cut_short) return;
      const std::string record = site_.layout.letter(left.front());
      std::vector<EventLetter> letters =
          read_letters(site_.services()->store, site_.layout, key, {left.front()}).get();
      if (!letters.empty() && !retry_letter(letters.front(), cycle)) {
        cycle.writes.emplace_back(store::Put{record, encode_letter(letters.front())});
        cycle.writes.emplace_back(store::SetScore{site_.layout.parked(), key, 0, true});
        return;
      }
      cycle.writes.emplace_back(store::Erase{record});
    }
  });
}

/// Whether the letter is done with.
bool SegmentWork::retry_letter(EventLetter& letter, Cycle& cycle) {
  Packer packer;
  packer.add(letter.event.key, letter.event.value, letter.event.metadata);
  const BlockName name{letter.event.token.position, letter.event.time};
  const Page page{name.last - 1, {{name, packer.blocks().front().bytes}}, true, site_.options().sequencing};
  PagedEvent event = page.front();
  // It was parked under its own key, as it had no other then. That one may be another segment's.
  if (!event.error && event.key != letter.key)
    event.error =
        std::make_exception_ptr(WrongState{fmt::format(R"(its sequencing key is now "{}")", event.key)});

  const auto batch = std::make_shared<Batch>(bench_, std::vector<const PagedEvent*>{&event}, std::any{});
  EventContext context = batch->make_context();
  std::exception_ptr error;
  try {
    error = batch->handle(0, context);
  } catch (const Stopped&) {
    throw RolledBack{};
  }
  cycle.staged_size += batch->staged_size();
  batch->add_effects(cycle.writes);
  letter.last_tried = clock_.now();
  return !error || !judge(letter, error);
}

Cycle SegmentWork::release(std::uint64_t through) {
  progress_->close();
  if (!strategy_) return {.consumed = consumed_};
  return run_cycle([&](Cycle& cycle) {
    consume(std::max(consumed_, through));
    strategy_->on_release(cycle.transaction);
  });
}

void SegmentWork::close(bool lost) {
  progress_->close();
  if (!abandoned_) {
    if (lost) abort();
    strategy_.reset();
  }
  tell(SegmentNotice::released);
}

void SegmentWork::consume(std::uint64_t position) {
  consumed_ = position;
  progress_->set_consumed(position);
}

void SegmentWork::end_replay_at(std::uint64_t position) {
  if (!replaying_ || bench_->replays.until(position)) return;
  replaying_ = false;
  tell(SegmentNotice::replay_ended);
}

void SegmentWork::tell(SegmentNotice notice) const {
  try {
    if (site_.options().listener) site_.options().listener(notice, bench_->segment);
  } catch (...) {
    site_.warn("its listener failed: " + message_of(std::current_exception()));
  }
}

}  // namespace weir::processor
