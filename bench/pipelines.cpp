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

const Registration numbers{"pipe3", "N int64 (10 million) through source, map and sink", pipe3<Numbers>};
const Registration strings{"pipe3-string", "the same with 100-byte strings", pipe3<Strings>};
const Registration idling{"idle", "processor time of a runtime that waits for N seconds (5)", idle};

}  // namespace
}  // namespace weir::bench
