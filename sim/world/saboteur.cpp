#include "sim/world/saboteur.hpp"

#include "sim/workload/workload.hpp"

namespace weir::sim {
namespace {

using namespace std::chrono_literals;

/// As often less than a lease as more.
void last_a_while() {
  std::this_thread::sleep_for(chance(0.5) ? about(10ms, chaos::lease)
                                          : about(chaos::lease, 3 * chaos::lease));
}

}  // namespace

Saboteur::Saboteur(Network& network, std::deque<Machine>& machines, std::function<void()> on_loss)
    : network_{network}, on_loss_{std::move(on_loss)} {
  for (const MachineFault fault : {&Saboteur::crash, &Saboteur::restart, &Saboteur::freeze, &Saboteur::starve,
                                   &Saboteur::cut_off, &Saboteur::move_clock}) {
    kinds_.emplace_back([this, fault, &machines] {
      Machine& machine = machines[random_bits()() % machines.size()];
      if (std::exchange(machine.troubled, true)) return;
      (this->*fault)(machine);
      machine.troubled = false;
    });
  }
  for (const StoreFault fault : {&Saboteur::stop_store, &Saboteur::fill_store, &Saboteur::move_store_clock,
                                 &Saboteur::lag_replica, &Saboteur::cut_off_customer})
    kinds_.emplace_back([this, fault] { (this->*fault)(); });
  std::ranges::shuffle(kinds_, random_bits());
  kinds_.resize(pick(2, static_cast<int>(kinds_.size())));
  network_.trouble = chance(0.3) ? 0 : 0.02 / (1 << pick(0, 4));
  server_.needs_replica = chance(0.5);
}

void Saboteur::strike() { under_way_.emplace_back(kinds_[random_bits()() % kinds_.size()]); }

void Saboteur::relent() {
  network_.trouble = 0;
  under_way_.clear();
  while (network_.stragglers > 0) std::this_thread::sleep_for(50ms);
  journal_.note("the faults have ended");
}

void Saboteur::crash(Machine& machine) {
  journal_.fault(machine.name() + " is killed");
  machine.process().state = Process::State::dead;
  last_a_while();
  machine.start();
}

void Saboteur::restart(Machine& machine) {
  journal_.fault(machine.name() + " is restarted");
  machine.stop();
  machine.start();
}

void Saboteur::freeze(Machine& machine) {
  journal_.fault(machine.name() + " is frozen");
  machine.process().state = Process::State::frozen;
  last_a_while();
  thaw(machine.process());
}

void Saboteur::starve(Machine& machine) {
  journal_.fault("single threads of " + machine.name() + " stall");
  const Nanos usual = std::exchange(machine.process().longest_stall, 3 * chaos::lease);
  last_a_while();
  machine.process().longest_stall = usual;
}

void Saboteur::cut_off(Machine& machine) { cut(machine.name()); }
void Saboteur::cut_off_customer() { cut(this_process().name); }

void Saboteur::cut(const std::string& process) {
  const bool both_ways = chance(0.5);
  journal_.fault(process + (both_ways ? " is cut off" : " gets no replies"));
  network_.cuts[process] = both_ways ? Network::Cut::both_ways : Network::Cut::replies_only;
  last_a_while();
  network_.cuts[process] = Network::Cut::none;
}

void Saboteur::move_clock(Machine& machine) {
  journal_.fault("the time of day jumps on " + machine.name());
  machine.process().skew += about(10ms, 24h) * (chance(0.5) ? 1 : -1);
}

void Saboteur::stop_store() {
  journal_.fault("the store is down");
  server_.down = true;
  server_.break_connections();
  last_a_while();
  server_.down = false;
}

void Saboteur::fill_store() {
  journal_.fault("the store is full");
  server_.full = true;
  last_a_while();
  server_.full = false;
}

/// Forward, it ends leases that their owners are sure of.
void Saboteur::move_store_clock() {
  const Nanos by = about(100ms, 3 * chaos::lease) * (chance(0.7) ? 1 : -1);
  journal_.fault("the store's clock jumps by " + std::to_string(by / 1ms) + " ms");
  server_.skew += by;
}

void Saboteur::lag_replica() {
  if (std::exchange(replica_lags_, true)) return;
  journal_.fault(server_.needs_replica ? "the required replica lags" : "the replica lags");
  server_.detach_replica();
  last_a_while();
  if (chance(0.2)) {
    server_.attach_replica();
  } else {
    journal_.fault("the replica takes over");
    server_.fail_over();
    if (!server_.needs_replica) on_loss_();
  }
  replica_lags_ = false;
}

}  // namespace weir::sim
