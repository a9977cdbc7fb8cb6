#pragma once

// When a segment's token is stored. A strategy picks the token that is safe, and its context writes it.

#include <any>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/future.hpp>
#include <weir/segment.hpp>

namespace weir {

namespace processor {
class Progress;
class Unfinished;
}  // namespace processor

/// The commit of one cycle of a segment's worker. It is valid during the call that it is passed to.
class SegmentTransaction;

/// A strategy's handle on its one segment. Copies may be used from any thread, and have no effect once the
/// segment has been released.
class SegmentProgressContext {
 public:
  explicit SegmentProgressContext(std::shared_ptr<processor::Progress> progress)
      : progress_{std::move(progress)} {}

  Segment segment() const;

  /// The furthest event that has been passed to the handler, or was another segment's, outside any batch that
  /// failed. At first it is the stored token. Nothing at the log's beginning.
  std::optional<Token> last_consumed_token() const;
  /// As of the last transaction that has committed.
  std::optional<Token> stored_token() const;

  /// Has the transaction store the candidate, and answers once it has. One that is absent, or not ahead of
  /// the stored token, is ignored. Throws InvalidArgument for one beyond the last consumed token.
  Future<void> persist(std::optional<Token> candidate, SegmentTransaction& transaction) const;

  /// Has the worker run a cycle, and so call `on_commit`, even if there is no event. Calls may be merged,
  /// and are never lost.
  void schedule_worker() const;
  /// The same after a delay. It replaces any earlier call of this form.
  void schedule_worker(Duration delay) const;
  /// On the Runtime's clock.
  Time now() const;

 private:
  std::shared_ptr<processor::Progress> progress_;
};

/// Decides how far one segment's stored token may go, for as long as a process holds its claim. It is called
/// by one thread at a time, which may block. What it throws counts as a handler's error.
class SegmentProgressStrategy {
 public:
  virtual ~SegmentProgressStrategy() = default;

  /// Before any event.
  virtual void on_claim() {}
  /// Before each batch. Handlers get what it returns from `EventContext::checkpoint_handle`.
  virtual std::any before_batch() { return {}; }
  /// The handler threw at this event, and the processor's options say to go past it.
  virtual void on_skipped(Token /*event*/) {}
  /// At the end of each cycle: after a batch, after `schedule_worker`, and to offer what an idle segment has
  /// passed of other segments' events.
  virtual void on_commit(SegmentTransaction& transaction) = 0;
  /// Asked after each cycle. While it is true, another follows.
  virtual bool has_pending_work() const { return false; }
  /// Asked after each cycle: the events whose work goes on outside the handler. Intake pauses at
  /// `limits::unfinished_items`, and a release waits a while for them.
  virtual std::size_t unfinished() const { return 0; }
  /// A batch failed, or the claim was lost. Only `on_release` can follow.
  virtual void on_abort() {}
  /// The last call, unless the claim was lost.
  virtual void on_release(SegmentTransaction& transaction) { on_commit(transaction); }
};

using ProgressFactory = std::function<std::unique_ptr<SegmentProgressStrategy>(SegmentProgressContext)>;

/// The work that a handler began for an event, and that ends later. Copies share it, and any thread may use
/// it. If the last copy is destroyed before it has ended, it has failed.
class Deferral {
 public:
  Deferral(std::shared_ptr<processor::Unfinished> events, Token event);

  /// The first of these counts.
  void finish() const;
  /// The segment backs off, and then goes on from its stored token.
  void fail(const std::string& cause) const;

 private:
  class Work;
  std::shared_ptr<Work> work_;
};

/// The checkpoint handle of `progress::deferred`. Copies may be kept, and used from any thread.
class DeferredProgress {
 public:
  explicit DeferredProgress(std::shared_ptr<processor::Unfinished> events) : events_{std::move(events)} {}

  /// Keeps the stored token before this event until its work has finished.
  Deferral defer(Token event) const { return {events_, event}; }
  /// Says that the participant is done with the segment's events up to this one. Throws NotFound for a
  /// participant that the strategy was not given.
  void declare_safe(const std::string& participant, Token token) const;

 private:
  std::shared_ptr<processor::Unfinished> events_;
};

namespace progress {

/// Stores the last consumed token with every batch. It is the default, and the only strategy under which
/// handlers may write through their context.
ProgressFactory every_batch();

/// Stores it at most once in each interval, and on release. A crash repeats up to that much work.
ProgressFactory at_intervals(Duration interval);

/// For work that outlasts the handler, and may finish out of order. It stores the end of the unbroken run of
/// events that have finished, and that every participant has declared safe.
ProgressFactory deferred(std::vector<std::string> participants = {});

}  // namespace progress
}  // namespace weir
