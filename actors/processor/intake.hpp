#pragma once

// How a log's events become a pipeline's items, and how their ends find the way back to the tokens.

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <weir/log_tasks.hpp>
#include <weir/processor.hpp>

#include "actors/pipeline/last_inputs.hpp"
#include "actors/pipeline/task_worker.hpp"
#include "controllers/processor/topology.hpp"
#include "core/random_id.hpp"
#include "persistence/reading.hpp"

namespace weir::processor {

/// What becomes of the deferrals of the source's items, which may outlive it. Safe on any thread.
struct Outcomes {
  /// A task downstream has a checkpoint hook, so a finished event waits until that state is stored.
  bool awaits_checkpoints = false;
  /// The inputs of the tasks at which its items end.
  std::vector<std::weak_ptr<InputQueue>> last_inputs;
  std::atomic<std::size_t> spans = 0;

  std::mutex mutex;
  std::vector<Deferral> finished;
  /// They hold the token back for the next attempt. It is the pipeline's to retry, and no segment's.
  std::vector<Deferral> left;

  void end(Deferral work, bool handled) {
    if (handled && !awaits_checkpoints) return work.finish();
    const std::lock_guard lock{mutex};
    (handled ? finished : left).push_back(std::move(work));
  }
  std::vector<Deferral> take_finished() {
    const std::lock_guard lock{mutex};
    return std::exchange(finished, {});
  }
  bool has_finished() {
    const std::lock_guard lock{mutex};
    return !finished.empty();
  }
  bool has_readers() const { return any_is_read(last_inputs); }
};

/// Follows one event of a segment, or several in a row, which then finish together.
class Span final : public ItemWatcher {
 public:
  Span(Deferral first, std::shared_ptr<Outcomes> outcomes)
      : first_{std::move(first)}, outcomes_{std::move(outcomes)} {
    ++outcomes_->spans;
  }
  ~Span() override {
    --outcomes_->spans;
    outcomes_->end(std::move(first_), open_ == 0);
  }

  void add() { ++open_; }
  void passed() override {}
  void failed(const Failure& /*failure*/) override {}
  void finished(bool skipped) override {
    if (!skipped || outcomes_->has_readers()) --open_;
  }

 private:
  Deferral first_;
  const std::shared_ptr<Outcomes> outcomes_;
  std::atomic<std::size_t> open_ = 0;
};

/// Lets the segments' handlers put to the source's output, one at a time, until it is closed.
class Intake {
 public:
  Intake(TaskWorker& worker, std::shared_ptr<Outcomes> outcomes, detail::ItemOfEvent make_item)
      : outcomes_{std::move(outcomes)}, make_item_{std::move(make_item)}, worker_{&worker} {
    if (!outcomes_->awaits_checkpoints) return;
    put_ = store::decode<messages::LogCheckpoint>(worker.resume_position());
    resumed_ = put_;
  }

  void end_at(std::uint64_t position) { end_ = position; }

  void put(const EventContext& context) {
    Deferral work = context.defer();
    const std::lock_guard lock{mutex_};
    if (worker_ == nullptr || context.token().position > end_) return outcomes_->end(std::move(work), false);
    if (is_in_checkpoint(context)) return work.finish();
    const std::shared_ptr<Span> span = span_for(context, std::move(work));
    span->add();
    try {
      make_item_(context.event(), [&](void* item) { worker_->put_watched(item, span); });
    } catch (const Stopped&) {
      worker_ = nullptr;
      return;
    }
    if (outcomes_->awaits_checkpoints) note_put(context);
  }

  /// Has the hooks' state stored with what has been put. If that can be done, the answer is the checkpoint's
  /// position, and `behind` gets the events that it covers.
  std::optional<std::string> checkpoint(std::vector<Deferral>& behind) {
    const std::lock_guard lock{mutex_};
    if (worker_ == nullptr || !(uncovered_ || outcomes_->has_finished())) return std::nullopt;
    put_.set_mark(random_id());
    std::string position = put_.SerializeAsString();
    if (!worker_->try_checkpoint(position)) return std::nullopt;
    uncovered_ = false;
    behind = outcomes_->take_finished();
    return position;
  }

  void close() {
    const std::lock_guard lock{mutex_};
    worker_ = nullptr;
  }

 private:
  /// A task may hold its items to the end, and must not reach the limit on unfinished events by that.
  std::shared_ptr<Span> span_for(const EventContext& context, Deferral work) {
    Latest& latest = latest_[context.segment()];
    const bool follows = context.token() > std::exchange(latest.event, context.token());
    std::shared_ptr<Span> span = latest.span.lock();
    if (span && follows && outcomes_->spans >= limits::unfinished_items / 2) {
      work.finish();
      return span;
    }
    span = std::make_shared<Span>(std::move(work), outcomes_);
    latest.span = span;
    return span;
  }

  /// A crash can come between storing a checkpoint and storing the token.
  bool is_in_checkpoint(const EventContext& context) const {
    return std::ranges::any_of(resumed_.put(), [&](const messages::ReplayMark& mark) {
      return context.token().position <= mark.position() && to_segment(mark.segment()).owns(context.key());
    });
  }

  void note_put(const EventContext& context) {
    auto& marks = *put_.mutable_put();
    const auto found = std::ranges::find(marks, context.segment(),
                                         [](const auto& mark) { return to_segment(mark.segment()); });
    messages::ReplayMark& mark = found == marks.end() ? *marks.Add() : *found;
    store_segment(context.segment(), *mark.mutable_segment());
    mark.set_position(context.token().position);
    uncovered_ = true;
  }

  struct Latest {
    Token event;
    std::weak_ptr<Span> span;
  };

  const std::shared_ptr<Outcomes> outcomes_;
  const detail::ItemOfEvent make_item_;
  std::uint64_t end_ = no_end;
  messages::LogCheckpoint resumed_;

  std::mutex mutex_;
  TaskWorker* worker_;
  std::map<Segment, Latest> latest_;
  messages::LogCheckpoint put_;
  bool uncovered_ = false;
};

}  // namespace weir::processor
