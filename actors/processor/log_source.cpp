// A log as a pipeline's source: a processor on the deferred strategy, whose handler puts each event.

#include <set>

#include <weir/log_tasks.hpp>

#include "actors/pipeline/task_worker.hpp"
#include "actors/processor/intake.hpp"
#include "actors/processor/switch.hpp"
#include "controllers/processor/topology.hpp"
#include "persistence/pipeline/run_layout.hpp"

namespace weir {
namespace processor {
namespace {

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
