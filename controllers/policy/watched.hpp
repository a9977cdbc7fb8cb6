#pragma once

// The built-in policies, with someone to tell of a breaker's position.

#include <functional>
#include <memory>

#include <weir/task_options.hpp>

namespace weir {

/// Hears of the first position, and of each change. It may be null.
using BreakerWatcher = std::function<void(BreakerStatus)>;

std::unique_ptr<CallPolicy> make_breaker(Breaker breaker, BreakerWatcher watcher);
std::unique_ptr<CallPolicy> make_policy(const TaskOptions& options, BreakerWatcher watcher);

}  // namespace weir
