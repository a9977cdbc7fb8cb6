// A log as a pipeline's source: a processor on the deferred strategy, whose handler puts each event.

#include <set>

#include <weir/log_tasks.hpp>

#include "actors/pipeline/task_worker.hpp"
#include "actors/processor/switch.hpp"
#include "controllers/processor/topology.hpp"
#include "core/random_id.hpp"
#include "persistence/listing.hpp"
#include "persistence/pipeline/run_layout.hpp"

namespace weir {
namespace processor {
namespace {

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
  bool has_readers() const {
    return std::ranges::any_of(last_inputs, [](const std::weak_ptr<InputQueue>& weak) {
      const std::shared_ptr<InputQueue> input = weak.lock();
      return input && !input->discarding();
    });
  }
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

/// A run that is in progress goes on through its node's drain, and so does this.
class SourceInstance final : public Duty {
 public:
  explicit SourceInstance(const SitePtr& site)
      : instance{std::make_shared<Instance>(site, limits::segments.most)} {}
  Future<void> begin() override { return instance->begin(); }
  void stop(StopHandler how) override {
    if (how.reason != StopReason::none) instance->stop(how);
  }

  const std::shared_ptr<Instance> instance;
};

class LogSource {
 public:
  LogSource(TaskWorker& worker, const std::string& log, const LogSourceOptions& options,
            const detail::ItemOfEvent& make_item)
      : worker_{worker}, tenure_{*worker.attempt().tenure}, drains_{options.drain} {
    outcomes_->awaits_checkpoints = !worker.attempt().plan().hooked.empty();
    note_last_inputs();
    intake_ = std::make_shared<Intake>(worker, outcomes_, make_item);
    const std::string name = options.processor.empty() ? fmt::format("{}/{}", tenure_.plan->graph.name,
                                                                     worker.attempt().info().name)
                                                       : options.processor;
    site_ = make_site(tenure_.node, {name,
                                     log,
                                     [intake = intake_](EventContext& context, std::string_view /*value*/) {
                                       intake->put(context);
                                     },
                                     {.segments = options.segments,
                                      .start = options.start,
                                      .batch_size = limits::buffered_events,
                                      .timeout = forever,
                                      .progress = progress::deferred()}});
    first_view_ = read_view(tenure_.services->store, site_->layout).get();
    if (drains_) intake_->end_at(first_view_.end);

    const auto duty = std::make_shared<SourceInstance>(site_);
    // Whoever has it last stops it: this, or the region once that has completed or started over.
    instance_ = {duty->instance.get(),
                 [duty](Instance* instance) { instance->stop({StopReason::cancelled}); }};
    try {
      tenure_.node->take_on(duty);
    } catch (const ShutDown&) {
      duty->begin();
    }
  }

  ~LogSource() { intake_->close(); }

  void run() {
    using namespace std::chrono_literals;
    const std::chrono::milliseconds longest = drains_ || outcomes_->awaits_checkpoints ? 50ms : 500ms;
    for (std::chrono::milliseconds pause = 1ms; !has_put_all(); pause = std::min(2 * pause, longest)) {
      store_checkpoint();
      rest(pause);
    }
    store_checkpoint();
    intake_->close();
    worker_.close_output();
    worker_.region()->on_completed([outcomes = outcomes_, instance = instance_](const std::stop_token& stop) {
      for (const Deferral& work : outcomes->take_finished()) work.finish();
      instance->stop({StopReason::cancelled});
      while (!instance->ended().wait_for(50ms)) {
        if (stop.stop_requested()) throw Stopped{};
      }
    });
  }

 private:
  void note_last_inputs() {
    const Plan& plan = *tenure_.plan;
    std::set<std::size_t> seen;
    for (std::vector<std::size_t> reached{worker_.attempt().start.task}; !reached.empty();) {
      const std::size_t task = reached.back();
      reached.pop_back();
      const auto& next = plan.tasks[task].main_edges;
      if (next.empty()) outcomes_->last_inputs.emplace_back(worker_.region()->ports(task).input);
      std::ranges::copy_if(next, std::back_inserter(reached),
                           [&](std::size_t one) { return seen.insert(one).second; });
    }
  }

  /// Waits in real time.
  void rest(std::chrono::milliseconds pause) const {
    const std::stop_token stop = worker_.control().handler_token();
    const Promise<void> over;
    const auto end = [over] { over.set_value(); };
    const Timer timer = tenure_.services->real_clock->poll(pause, end);
    const std::stop_callback on_stop{stop, end};
    over.future().get();
    if (worker_.control().stopped() || stop.stop_requested()) throw Stopped{};
  }

  /// Nothing while the store is away.
  template <class T>
  std::optional<T> await(const Future<T>& answer) const {
    while (!answer.wait_for(std::chrono::milliseconds{50})) rest({});
    try {
      return answer.get();
    } catch (const OutcomeUnknown&) {
      return std::nullopt;
    }
  }

  /// Also throws the error of a segment that has failed, as at an event that cannot be decoded.
  bool has_put_all() const {
    const std::vector<HeldSegment> held = instance_->held();
    const std::optional<View> view = await(read_view(tenure_.services->store, site_->layout));
    if (!view) return false;
    bool all = drains_;
    for (const auto& [id, record] : view->records) {
      const auto before = first_view_.records.find(id);
      if (record.failures() > (before == first_view_.records.end() ? 0 : before->second.failures()))
        throw Error{record.error()};
      const auto own = std::ranges::find(held, id, [](const HeldSegment& one) { return one.segment.id; });
      all = all &&
            std::max(record.position(), own == held.end() ? 0 : own->position.position) >= first_view_.end;
    }
    return all;
  }

  void store_checkpoint() const {
    std::vector<Deferral> behind;
    const std::optional<std::string> position = intake_->checkpoint(behind);
    if (!position) return;
    const RunLayout run{tenure_.id};
    try {
      for (;; rest(std::chrono::milliseconds{1})) {
        const auto stored =
            await(tenure_.services->store->get(run.scope(), {run.checkpoint(worker_.attempt().info().name)}));
        if (stored && store::decode<messages::Checkpoint>(stored->front()).position() == position) break;
      }
    } catch (const Stopped&) {
      for (Deferral& work : behind) outcomes_->end(std::move(work), false);
      throw;
    }
    for (const Deferral& work : behind) work.finish();
  }

  TaskWorker& worker_;
  const Tenure& tenure_;
  const bool drains_;
  const std::shared_ptr<Outcomes> outcomes_ = std::make_shared<Outcomes>();
  std::shared_ptr<Intake> intake_;
  SitePtr site_;
  View first_view_;
  std::shared_ptr<Instance> instance_;
};

}  // namespace
}  // namespace processor

detail::TaskBody detail::log_source_body(std::string log, const LogSourceOptions& options,
                                         const ItemType* item, ItemOfEvent make_item) {
  processor::check_segment_count(options.segments);
  auto run = [log = processor::LogLayout{std::move(log)}, options,
              make_item = std::move(make_item)](Worker& worker) {
    processor::LogSource{static_cast<TaskWorker&>(worker), log.name(), options, make_item}.run();
  };
  return {.kind = TaskKind::resumable_source, .run = std::move(run), .output = item};
}

}  // namespace weir
