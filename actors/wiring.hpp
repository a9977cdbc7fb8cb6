#pragma once

#include "persistence/store.hpp"

namespace caf {
class actor_system;
}

namespace weir::detail {

/// What a Client or Runtime stands on, where that is not what its options would make.
struct Wiring {
  store::BackendWrapper wrap_backend = nullptr;
  /// The system that the actors live in, if not one of their own.
  caf::actor_system* host = nullptr;
  /// Stands in for real time, where the options' clock does not.
  std::shared_ptr<Clock> real_clock = nullptr;
};

}  // namespace weir::detail
