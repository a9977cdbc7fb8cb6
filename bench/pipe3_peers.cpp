#include <array>

#include "bench/pipe3.hpp"

#ifdef WEIR_BENCH_TASKFLOW
// clang-format off
#include <taskflow/taskflow.hpp>
#include <taskflow/algorithm/pipeline.hpp>
// clang-format on
#endif
#ifdef WEIR_BENCH_TBB
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>
#endif

namespace weir::bench {
namespace {

[[maybe_unused]] constexpr int threads = 2;
[[maybe_unused]] constexpr std::size_t usual_lines = 4;

#ifdef WEIR_BENCH_TASKFLOW
/// With one line, one item at a time goes through all the stages, so they do not run side by side.
template <class Work, std::size_t lines>
std::uint64_t through_taskflow(std::int64_t count) {
  std::array<typename Work::Item, lines> items{};
  std::uint64_t sum = 0;
  const auto source = [&](tf::Pipeflow& flow) {
    const auto index = static_cast<std::int64_t>(flow.token());
    if (index == count) return flow.stop();
    items[flow.line()] = Work::make(index);
  };
  const auto map = [&](tf::Pipeflow& flow) {
    items[flow.line()] = Work::change(std::move(items[flow.line()]));
  };
  const auto sink = [&](tf::Pipeflow& flow) { sum += Work::weigh(items[flow.line()]); };
  const auto serial = [](auto stage) { return tf::Pipe{tf::PipeType::SERIAL, std::move(stage)}; };
  tf::Pipeline pipeline{lines, serial(source), serial(map), serial(sink)};
  tf::Taskflow taskflow;
  taskflow.composed_of(pipeline);
  tf::Executor{threads}.run(taskflow).wait();
  return sum;
}
#endif

#ifdef WEIR_BENCH_TBB
template <class Work>
std::uint64_t through_tbb(std::int64_t count) {
  using Item = typename Work::Item;
  constexpr auto serial = tbb::filter_mode::serial_in_order;
  std::int64_t index = 0;
  std::uint64_t sum = 0;
  const auto source = [&](tbb::flow_control& flow) {
    if (index == count) flow.stop();
    return Work::make(index++);
  };
  tbb::task_arena{threads}.execute([&] {
    tbb::parallel_pipeline(
        usual_lines,
        tbb::make_filter<void, Item>(serial, source) & tbb::make_filter<Item, Item>(serial, [](Item item) {
          return Work::change(std::move(item));
        }) & tbb::make_filter<Item, void>(serial, [&](const Item& item) { sum += Work::weigh(item); }));
  });
  return sum;
}
#endif

}  // namespace

template <class Work>
std::vector<Contender> pipe_peers([[maybe_unused]] std::int64_t count) {
  std::vector<Contender> peers;
#ifdef WEIR_BENCH_TASKFLOW
  peers.push_back(pipe_contender<Work>("taskflow", count, through_taskflow<Work, usual_lines>));
  peers.push_back(pipe_contender<Work>("taskflow, one line", count, through_taskflow<Work, 1>));
#endif
#ifdef WEIR_BENCH_TBB
  // A tenth of the items take it long enough.
  peers.push_back(pipe_contender<Work>("oneTBB", count / 10 + 1, through_tbb<Work>));
#endif
  return peers;
}

template std::vector<Contender> pipe_peers<Numbers>(std::int64_t);
template std::vector<Contender> pipe_peers<Strings>(std::int64_t);

}  // namespace weir::bench
