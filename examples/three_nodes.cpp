// Three processes host one flow type. One is killed in the middle of the work, and the other two finish it.
// The argument names the store, such as redis://localhost; without one, they share a file.

#include <chrono>
#include <csignal>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

static const weir::Attribute<int> charges{"charges"};

static weir::Flow<int, int> order_type() {
  weir::Flow<int, int> order{"order"};
  const auto charge = order.start_step("charge");
  const auto ship = order.step<int>("ship");
  charge.execute([=](weir::Context& context, int number) {
    std::this_thread::sleep_for(200ms);
    context.set(charges, context.get(charges).value_or(0) + 1);
    return weir::go_to(ship, number);
  });
  ship.execute([](weir::Context& context) { return weir::complete(context.get(charges).value_or(0)); });
  return order;
}

static pid_t start_node(const std::string& store) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  weir::Runtime node{{.store = store, .lease = 2s}};
  node.host(order_type());
  for (;;) ::pause();
}

static void show_when_settled(const weir::Client& client, std::size_t count) {
  for (;; std::this_thread::sleep_for(50ms)) {
    const std::vector<weir::NodeStatus> nodes = client.nodes().get();
    std::size_t with_a_share = 0;
    for (const weir::NodeStatus& node : nodes) with_a_share += node.hosts.at(0).held >= 16 / count;
    if (with_a_share != count || nodes.size() != count) continue;
    for (const weir::NodeStatus& node : nodes)
      std::cout << node.name << " holds " << node.hosts[0].held << " shards\n";
    return;
  }
}

int main(int argc, char** argv) {
  const std::string store = argc > 1 ? argv[1] : "nodes-" + std::to_string(::getpid()) + ".db";
  const std::vector<pid_t> nodes{start_node(store), start_node(store), start_node(store)};
  const weir::Client client{{.store = store}};
  show_when_settled(client, 3);

  const weir::Flow<int, int> order{"order"};
  std::vector<weir::FlowHandle<int, int>> runs;
  for (int number = 0; number < 100; ++number) {
    runs.push_back(client.flow(order, std::to_string(::getpid()) + '-' + std::to_string(number)));
    runs.back().start(number).get();
  }
  ::kill(nodes[0], SIGKILL);
  std::cout << "killed process " << nodes[0] << '\n';

  std::size_t charged_once = 0;
  for (const auto& run : runs) charged_once += run.result().get() == 1;
  show_when_settled(client, 2);
  std::cout << charged_once << " of " << runs.size() << " orders were charged exactly once\n";

  for (const pid_t node : nodes) {
    ::kill(node, SIGKILL);
    ::waitpid(node, nullptr, 0);
  }
  return charged_once == runs.size() ? 0 : 1;
}
