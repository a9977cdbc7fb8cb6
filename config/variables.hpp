#pragma once

// Each reads one of the variables of `settings_from_environment`, for those who have no use for them all.

#include <weir/runtime.hpp>

namespace weir::config {

void read_store_variable(RuntimeOptions& options);
void read_deadline_variable(RuntimeOptions& options);
void read_lease_variable(RuntimeOptions& options);
void read_labels_variable(RuntimeOptions& options);

}  // namespace weir::config
