// What more nodes give, and what they cost Redis.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <thread>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/weir.hpp>

#include "bench/workload.hpp"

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

/// A process that hosts a flow type. The one that forks it must have no other thread.
class NodeProcess {
 public:
  NodeProcess(const std::string& store, const Flow<int, int>& flow) : pid_{::fork()} {
    check(pid_ >= 0, "a node could not be started");
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      Runtime runtime{{.store = store}};
      runtime.host(flow);
      for (;;) ::pause();
    } catch (const Error&) {
      ::_exit(1);
    }
  }
  ~NodeProcess() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  NodeProcess(const NodeProcess&) = delete;
  NodeProcess& operator=(const NodeProcess&) = delete;

 private:
  pid_t pid_;
};

/// Nodes that have evened out the shards of a flow type that is theirs alone, and a client.
class Fleet {
 public:
  Fleet(const Settings& settings, std::size_t size, Duration wait, FlowOptions options = {})
      : flow_{stepping_flow(
            "fleet-" + std::to_string(std::chrono::system_clock::now().time_since_epoch().count()), wait,
            options)} {
    while (nodes_.size() < size) nodes_.emplace_back(settings.store, flow_);
    client_.emplace(ClientOptions{.store = settings.store});
    for (int tries = 0; !is_even(); ++tries) {
      check(tries < 600, "the shards were not shared evenly");
      std::this_thread::sleep_for(100ms);
    }
  }

  /// Runs that many flows, a thousand at a time.
  void run(int count) const {
    const auto lane = [](const Fleet* fleet, int first, int end) -> Future<void> {
      for (int number = first; number < end; number += 1000) {
        const auto run = fleet->client_->flow(fleet->flow_, std::to_string(number));
        const Future<Started> started = run.start(0);
        co_await started;
        const int steps = co_await run.result();
        check(steps == 3, "a flow did not take three steps");
      }
    };
    std::list<Future<void>> lanes;
    for (int first = 0; first < std::min(count, 1000); ++first) lanes.push_back(lane(this, first, count));
    for (const Future<void>& each : lanes) each.wait_for(forever);
    for (const Future<void>& each : lanes) each.get();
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
    const Fleet fleet{settings, nodes, 20ms, {.most_executing = 10}};
    return count / seconds([&] { fleet.run(count); });
  };
  const double of_one = speed_of(1);
  return {{"weir, 4 nodes", speed_of(4), "flows/s"}, {"weir, 1 node", of_one, "flows/s"}};
}

/// The counters of one Redis server, which nothing else may be using.
class RedisMeter {
 public:
  explicit RedisMeter(std::string url) : url_{std::move(url)} {}

  /// How far each has risen since this was made, divided by `amount`.
  std::vector<Figure> per(double amount, const std::string& unit) const {
    std::map<std::string, double> rise = read();
    for (auto& [name, value] : rise)
      value = (value - (before_.contains(name) ? before_.at(name) : 0)) / amount;
    return {{"Redis, with scripts' own", rise["total_commands_processed"], "commands/" + unit},
            {"scripts run", rise["cmdstat_evalsha"], "scripts/" + unit},
            {"received", rise["total_net_input_bytes"], "bytes in/" + unit},
            {"sent", rise["total_net_output_bytes"], "bytes out/" + unit},
            {"Redis's CPU", 1e6 * (rise["used_cpu_user"] + rise["used_cpu_sys"]), "us/" + unit}};
  }

 private:
  std::map<std::string, double> read() const {
    const bool is_socket = url_.starts_with("unix://");
    check(is_socket || url_.starts_with("redis://"), "this workload needs one Redis server as its --store");
    ::setenv("SERVER", is_socket ? url_.substr(7).c_str() : url_.c_str(), 1);
    const std::string command =
        std::string{"redis-cli "} + (is_socket ? "-s" : "-u") + R"( "$SERVER" INFO all)";
    const std::unique_ptr<std::FILE, decltype(&::pclose)> info{::popen(command.c_str(), "re"), ::pclose};
    std::map<std::string, double> counters;
    for (char line[1024]; info && std::fgets(line, sizeof line, info.get()) != nullptr;) {
      const std::string_view text = line;
      const std::size_t digit = text.find_first_of("0123456789", text.find(':'));
      if (digit != std::string_view::npos)
        counters[std::string{text.substr(0, text.find(':'))}] = std::strtod(line + digit, nullptr);
    }
    check(counters.contains("total_commands_processed"), "redis-cli gave no counters");
    return counters;
  }

  const std::string url_;
  const std::map<std::string, double> before_ = read();
};

std::vector<Figure> flow_redis_cost(const Settings& settings) {
  const int count = static_cast<int>(settings.n.value_or(20'000));
  const Fleet fleet{settings, 3, 0s};
  const RedisMeter meter{settings.store};
  fleet.run(count);
  return meter.per(count, "flow");
}

std::vector<Figure> idle_nodes(const Settings& settings) {
  const Fleet fleet{settings, static_cast<std::size_t>(settings.n.value_or(50)), 0s};
  const RedisMeter meter{settings.store};
  return meter.per(seconds([] { std::this_thread::sleep_for(10s); }), "s");
}

const Registration scale{
    "flow-scale", "N flows (4,000) of three 20 ms steps, 10 at once a node, on 4 nodes and 1", flow_scale};
const Registration cost{
    "flow-redis-cost", "what each of N flows (20,000) from a client to 3 nodes costs Redis", flow_redis_cost};
const Registration quiet{"idle-nodes", "what N idle nodes (50) that host a flow type cost Redis", idle_nodes};

}  // namespace
}  // namespace weir::bench
