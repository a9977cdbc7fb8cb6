#include "sim/world/machine.hpp"

#include <thread>

#include "sim/workload/workload.hpp"

namespace weir::sim {

using namespace std::chrono_literals;

Machine::Machine(Network& network, std::string name, Setup setup)
    : network_{network}, name_{std::move(name)}, setup_{std::move(setup)} {
  start();
}

void Machine::start() {
  life_ = std::make_shared<Life>();
  process_ = &spawn(name_, [this, life = life_] {
    while (!life->stopping) {
      try {
        serve(*life);
      } catch (const StoreError& error) {
        network_.journal.note(std::string{"the node could not start: "} + error.what());
        std::this_thread::sleep_for(200ms);
      }
    }
    life->ended.raise();
  });
  process_->skew = about(1ms, 24h) * pick(-1, 1);
  process_->rate = 1 + 0.01 * pick(-5, 5);
  process_->longest_stall = about(100us, 20ms);
}

void Machine::serve(Life& life) const {
  Connected<Runtime> node{network_, RuntimeOptions{.deadline = about(1s, 30s), .lease = chaos::lease}};
  setup_(node);
  while (!life.stopping) {
    life.orders.wait(forever);
    life.orders.lower();
    for (const Setup& errand : std::exchange(life.errands, {})) errand(node);
  }
  node.shutdown(about(100ms, 5s));
}

void Machine::stop() {
  life_->stopping = true;
  life_->orders.raise();
  if (!life_->ended.wait(2min)) network_.journal.broken(name_ + " did not shut down");
  // As a program does when its main function returns.
  process_->state = Process::State::dead;
}

}  // namespace weir::sim
