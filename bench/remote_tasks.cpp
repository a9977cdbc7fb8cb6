#include <atomic>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

namespace weir::bench {
namespace {

/// Two Runtimes of this process stand for two nodes, as they share nothing but the store.
std::vector<Figure> remote_tasks(const Settings& settings) {
  const std::int64_t count = settings.n.value_or(200);
  std::atomic<std::int64_t> ran = 0;
  const auto make = [&](bool chained) {
    Pipeline pipeline{chained ? "chain" : "fan"};
    for (std::int64_t index = 0; index < count; ++index) {
      const auto task = pipeline.task(std::to_string(index), [&ran] { ++ran; }, {.on = "far"});
      if (chained && index > 0) task.needs(std::to_string(index - 1));
    }
    return pipeline;
  };
  const Pipeline chain = make(true);
  const Pipeline fan = make(false);
  Runtime near{{.store = settings.store, .log = [](LogLevel /*level*/, std::string_view /*line*/) {}}};
  Runtime far{{.store = settings.store, .labels = "far"}};
  far.host(chain);
  far.host(fan);

  const auto speed = [&](Runtime& owner, const Pipeline& pipeline) {
    return [&] {
      ran = 0;
      const double took =
          seconds([&] { check(owner.run(pipeline).result().get().completed(), "a run failed"); });
      check(ran == count, "a task did not run once");
      return static_cast<double>(count) / took;
    };
  };
  return side_by_side({{"32 at once, on another node", speed(near, fan)},
                       {"32 at once, on the owner", speed(far, fan)},
                       {"in a chain, on another node", speed(near, chain)},
                       {"in a chain, on the owner", speed(far, chain)}},
                      "tasks/s", 3);
}

const Registration on_other_nodes{
    {"remote-tasks", "N empty tasks (200) that run on another node than their owner", remote_tasks}};

}  // namespace
}  // namespace weir::bench
