#pragma once

#include <vector>

#include <weir/task_options.hpp>

#include "config/field.hpp"

namespace weir::config {

/// Adds `retry`, `breaker`, `timeout` and `stop_timeout`, which a task and the top level both have. Each
/// replaces its part of `options` whole.
void add_policy_keys(std::vector<Key>& keys, TaskOptions& options);

}  // namespace weir::config
