// What more nodes give, and what they cost Redis.

#include <list>
#include <map>
#include <thread>

#include "bench/bare_redis.hpp"
#include "bench/support.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

Flow<int, int> stepping_flow(const std::string& name, Duration wait, FlowOptions options = {}) {
  Flow<int, int> flow{name, options};
  const auto step = flow.start_step("step");
  step.execute([=](Context& /*context*/, int taken) {
    std::this_thread::sleep_for(wait);
    return taken == 2 ? complete(3) : go_to(step, taken + 1);
  });
  return flow;
}

/// Nodes that have evened out the shards of a flow type that is theirs alone, and a client.
class Fleet {
 public:
  Fleet(const Settings& settings, std::size_t size, Duration wait, FlowOptions options = {})
      : flow_{stepping_flow(fresh_name("fleet"), wait, options)} {
    while (nodes_.size() < size) nodes_.emplace_back(RuntimeOptions{.store = settings.store}, flow_);
    client_.emplace(ClientOptions{.store = settings.store});
    for (int tries = 0; !is_even(); ++tries) {
      check(tries < 600, "the shards were not shared evenly");
      std::this_thread::sleep_for(100ms);
    }
  }

  /// Runs that many flows, a thousand at a time.
  void run(int count) const {
    const auto one = [](FlowHandle<int, int> run) -> Future<void> {
      const Future<Started> started = run.start(0);
      co_await started;
      const int steps = co_await run.result();
      check(steps == 3, "a flow did not take three steps");
    };
    in_flight(count, [&](Count number) { return one(client_->flow(flow_, std::to_string(number))); });
  }

 private:
  bool is_even() const {
    std::vector<std::size_t> shares;
    std::size_t total = 0;
    for (const NodeStatus& node : client_->nodes().get()) {
      if (!node.hosts.empty() && node.hosts.front().name == flow_.name())
        total += shares.emplace_back(node.hosts.front().held);
    }
    return shares.size() == nodes_.size() && total == 16 &&
           std::ranges::max(shares) - std::ranges::min(shares) <= 1;
  }

  const Flow<int, int> flow_;
  std::list<NodeProcess> nodes_;
  std::optional<Client> client_;
};

std::vector<Figure> flow_scale(const Settings& settings) {
  const int count = static_cast<int>(settings.n.value_or(4000));
  const auto speed_of = [&](std::size_t nodes) {
    const Fleet fleet{settings, nodes, 20ms, {.max_executing = 10}};
    return count / seconds([&] { fleet.run(count); });
  };
  const double of_one = speed_of(1);
  return {{"weir, 4 nodes", speed_of(4), "flows/s"}, {"weir, 1 node", of_one, "flows/s"}};
}

/// The counters of one Redis server, which nothing else may be using.
class RedisMeter {
 public:
  explicit RedisMeter(const std::string& url) : redis_{url} {}

  /// How far each has risen since this was made, divided by `amount`.
  std::vector<Figure> per(double amount, const std::string& unit) {
    std::map<std::string, double> rise = redis_.counters();
    for (auto& [name, value] : rise)
      value = (value - (before_.contains(name) ? before_.at(name) : 0)) / amount;
    return {{"Redis, with scripts' own", rise["total_commands_processed"], "commands/" + unit},
            {"scripts run", rise["cmdstat_evalsha"], "scripts/" + unit},
            {"received", rise["total_net_input_bytes"], "bytes in/" + unit},
            {"sent", rise["total_net_output_bytes"], "bytes out/" + unit},
            {"Redis's CPU", 1e6 * (rise["used_cpu_user"] + rise["used_cpu_sys"]), "us/" + unit}};
  }

 private:
  BareRedis redis_;
  const std::map<std::string, double> before_ = redis_.counters();
};

std::vector<Figure> flow_redis_cost(const Settings& settings) {
  const int count = static_cast<int>(settings.n.value_or(20'000));
  const Fleet fleet{settings, 3, 0s};
  RedisMeter meter{settings.store};
  fleet.run(count);
  return meter.per(count, "flow");
}

std::vector<Figure> idle_nodes(const Settings& settings) {
  const Fleet fleet{settings, static_cast<std::size_t>(settings.n.value_or(50)), 0s};
  RedisMeter meter{settings.store};
  return meter.per(seconds([] { std::this_thread::sleep_for(10s); }), "s");
}

const Registration many_nodes{
    {"flow-scale", "N flows (4,000) of three 20 ms steps, 10 at once a node, on 4 nodes and 1", flow_scale},
    {"flow-redis-cost", "what each of N flows (20,000) from a client to 3 nodes costs Redis",
     flow_redis_cost},
    {"idle-nodes", "what N idle nodes (50) that host a flow type cost Redis", idle_nodes}};

}  // namespace
}  // namespace weir::bench
