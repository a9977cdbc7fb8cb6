#pragma once

#include "persistence/pipeline/run_queries.hpp"

namespace weir {

/// As `Client::remove`, in steps that are safe to repeat.
Future<void> remove_run(StorePtr store, RunLayout layout);

}  // namespace weir
