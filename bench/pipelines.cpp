#include <atomic>
#include <ctime>
#include <thread>

#include <weir/weir.hpp>

#include "bench/pipe3.hpp"

namespace weir::bench {
namespace {

/// The time covers the whole run: its lease, its commits and its threads.
template <class Work>
std::uint64_t through_weir(Runtime& runtime, std::int64_t count, bool own_controller) {
  using Item = typename Work::Item;
  std::uint64_t sum = 0;
  Pipeline pipeline{"pipe3"};
  pipeline
      .source<Item>("source",
                    [count](Sink<Item>& out) {
                      for (std::int64_t index = 0; index < count; ++index) out.put(Work::make(index));
                    })
      .map("map", [](Item item) { return Work::change(std::move(item)); })
      .sink("sink", [&sum](const Item& item) { sum += Work::weigh(item); });
  if (own_controller) pipeline.controller([] { return std::make_unique<DefaultPipelineController>(); });
  check(runtime.run(pipeline).result().get().completed(), "the run did not complete");
  return sum;
}

template <class Work>
std::vector<Figure> pipe3(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(10'000'000);
  Runtime runtime{{.store = settings.store}};
  std::vector<Contender> contenders = pipe_peers<Work>(count);
  for (const bool own_controller : {true, false}) {
    const auto pipe = [&runtime, own_controller](std::int64_t n) {
      return through_weir<Work>(runtime, n, own_controller);
    };
    contenders.insert(
        contenders.begin(),
        pipe_contender<Work>(own_controller ? "weir, a user's controller" : "weir", count, pipe));
  }
  return side_by_side(contenders, "items/s");
}

/// The runtime hosts a pipeline, and has a run whose workers wait for input.
std::vector<Figure> idle(const Settings& settings) {
  Pipeline pipeline{"idle"};
  pipeline.source<int>("source", [](TaskContext& context, Sink<int>& /*out*/) { context.sleep_for(forever); })
      .sink("sink", [](int /*item*/) {}, {.workers = 4});
  Runtime runtime{{.store = settings.store}};
  const auto share_of_a_core = [&settings] {
    std::this_thread::sleep_for(std::chrono::seconds{1});
    const std::clock_t before = std::clock();
    const double elapsed =
        seconds([&] { std::this_thread::sleep_for(std::chrono::seconds{settings.n.value_or(5)}); });
    return 100.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / elapsed;
  };
  const double empty = share_of_a_core();
  runtime.host(pipeline);
  const RunHandle run = runtime.run(pipeline);
  const double waiting = share_of_a_core();
  check(run.snapshot().task("sink").metrics.live_workers == 4, "the workers are not waiting");
  run.cancel().get();
  run.result().get();
  return {{"weir, hosting a waiting run", waiting, "% of a core"},
          {"weir, with no work", empty, "% of one core"}};
}

enum class Shape { workers, ordered, fan_in, retry };

/// `pipe3` in another shape. With retries, one item in a thousand fails once.
void pass_through(Runtime& runtime, Shape shape, Count count) {
  const int sources = shape == Shape::fan_in ? 8 : 1;
  TaskOptions options{.workers = shape == Shape::workers || shape == Shape::ordered ? 8 : 1,
                      .ordered = shape == Shape::ordered};
  if (shape == Shape::retry) options.retry = {.attempts = 2, .delay = Duration::zero()};

  Pipeline pipeline{"shapes"};
  std::vector<TaskId> names;
  for (int first = 0; first < sources; ++first) {
    pipeline.source<Count>(names.emplace_back("source-" + std::to_string(first)), [=](Sink<Count>& out) {
      for (Count index = first; index < count; index += sources) out.put(index);
    });
  }
  std::atomic<Count> failed = -1;
  const auto map = [&](Count item) {
    if (shape == Shape::retry && item % 1000 == 0 && failed.exchange(item) != item) throw Error{"once"};
    return item + 1;
  };
  Count sum = 0;
  Count in_order = 0;
  pipeline.from<Count>(names).map("map", map, options).sink("sink", [&](Count item) {
    sum += item;
    if (item == in_order + 1) in_order = item;
  });
  check(runtime.run(pipeline).result().get().completed(), "the run did not complete");
  check(sum == count * (count + 1) / 2, "other items arrived than were sent");
  check(!options.ordered || in_order == count, "items arrived out of order");
}

Workload shaped(Shape shape) {
  return [shape](const Settings& settings) -> std::vector<Figure> {
    const Count count = settings.n.value_or(1'000'000);
    Runtime runtime{{.store = settings.store}};
    return {{"weir", rate(count, [&] { pass_through(runtime, shape, count); }), "items/s"}};
  };
}

/// Answers each timer with another, and saves how many there have been.
class Ticker final : public PipelineController {
 public:
  explicit Ticker(Count count) : count_{count} {}

  PipelineActions on_pipeline_started(const PipelineView& view) override { return on_timer(view, {}); }
  PipelineActions on_timer(const PipelineView& /*view*/, const std::string& /*tag*/) override {
    if (ticks_++ == count_) return {Succeed{}};
    return {SetTimer{Duration::zero(), "tick"}};
  }
  std::string save() const override { return std::to_string(ticks_); }

 private:
  const Count count_;
  Count ticks_ = 0;
};

std::vector<Figure> controller_events(const Settings& settings) {
  const Count count = settings.n.value_or(10'000);
  Pipeline pipeline{"ticker"};
  pipeline.task("unused", [] {});
  pipeline.controller([count] { return std::make_unique<Ticker>(count); });
  Runtime runtime{{.store = settings.store}};
  const auto run = [&] {
    check(runtime.run(pipeline).result().get().completed(), "the run did not complete");
  };
  return {{"weir", rate(count, run), "events/s"}};
}

const Registration pipelines{
    {"pipe3", "N int64 (10 million) through source, map and sink", pipe3<Numbers>},
    {"pipe3-string", "the same with 100-byte strings", pipe3<Strings>},
    {"pipe-workers", "N int64 (1 million) through a map with 8 workers", shaped(Shape::workers)},
    {"pipe-ordered", "the same, in order", shaped(Shape::ordered)},
    {"pipe-fan-in", "N int64 (1 million) from 8 sources into one map", shaped(Shape::fan_in)},
    {"pipe-retry", "N int64 (1 million) through a map that retries one in a thousand", shaped(Shape::retry)},
    {"controller-events", "a user's controller answers N timers (10,000), and saves its state",
     controller_events},
    {"idle", "processor time of a runtime that waits for N seconds (5)", idle}};

}  // namespace
}  // namespace weir::bench
