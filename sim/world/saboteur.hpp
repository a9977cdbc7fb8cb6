#pragma once

#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "sim/world/machine.hpp"

namespace weir::sim {

/// Strikes the faults. Each seed has only some kinds, so that rare pairs of them meet more often.
class Saboteur {
 public:
  /// `on_loss` is called when the store has lost writes that it had acknowledged.
  Saboteur(Network& network, std::deque<Machine>& machines, std::function<void()> on_loss);

  /// Begins a fault, which ends by itself and may overlap others.
  void strike();
  /// Waits for them all to end, and leaves everything working.
  void relent();

 private:
  using MachineFault = void (Saboteur::*)(Machine&);
  using StoreFault = void (Saboteur::*)();

  void crash(Machine& machine);
  void restart(Machine& machine);
  void freeze(Machine& machine);
  void starve(Machine& machine);
  void cut_off(Machine& machine);
  void move_clock(Machine& machine);

  void stop_store();
  void fill_store();
  void move_store_clock();
  void lag_replica();
  void cut_off_customer();

  void cut(const std::string& process);

  Network& network_;
  Server& server_ = network_.server;
  const Journal& journal_ = network_.journal;
  const std::function<void()> on_loss_;
  std::vector<std::function<void()>> kinds_;
  std::vector<std::jthread> under_way_;
  bool replica_lags_ = false;
};

}  // namespace weir::sim
