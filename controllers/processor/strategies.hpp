#pragma once

#include <weir/progress.hpp>

namespace weir::processor {

/// Whether the factory is null, or that of `progress::every_batch`.
bool stores_every_batch(const ProgressFactory& factory);

}  // namespace weir::processor
