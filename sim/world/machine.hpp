#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <weir/runtime.hpp>

#include "sim/world/network.hpp"

namespace weir::sim {

/// A Client or a Runtime whose store is the simulated one.
template <class Base>
struct Connected final : Base {
  template <class Options>
  Connected(Network& network, Options options)
      : Base{in_simulation(network, std::move(options)), network.wiring()} {}

  template <class Options>
  static Options in_simulation(const Network& network, Options options) {
    options.store = ":memory:";
    options.log = [&network](LogLevel /*level*/, std::string_view line) { network.journal.note(line); };
    return options;
  }
};

/// A machine that runs one node, as a process that is replaced when it ends.
class Machine {
 public:
  using Setup = std::function<void(Runtime&)>;

  Machine(Network& network, std::string name, Setup setup);

  const std::string& name() const { return name_; }
  Process& process() const { return *process_; }

  void start();
  /// Shuts the node down, and waits for that.
  void stop();
  /// Has the node do something, unless it is killed or stopped first.
  void tell(Setup errand) const { life_->errands.push_back(std::move(errand)), life_->orders.raise(); }

  /// Whether a fault has it.
  bool troubled = false;

 private:
  struct Life {
    store::Signal orders;
    std::vector<Setup> errands;
    bool stopping = false;
    store::Signal ended;
  };

  void serve(Life& life) const;

  Network& network_;
  const std::string name_;
  const Setup setup_;
  Process* process_ = nullptr;
  std::shared_ptr<Life> life_;
};

}  // namespace weir::sim
