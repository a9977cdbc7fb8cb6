#pragma once

#include "persistence/store.hpp"

namespace weir::detail {

/// What a Client or Runtime stands on, where that is not what its options would make.
struct Wiring {
  store::BackendWrapper wrap_backend = nullptr;
};

}  // namespace weir::detail
