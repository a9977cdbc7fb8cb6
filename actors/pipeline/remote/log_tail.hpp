#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "persistence/store.hpp"

namespace weir::remote {

/// Reads a log from its beginning and as it grows, through outages, until the result is dropped.
/// `on_entries` is called on the store's threads, for one page at a time. An Error of its own or of the
/// store's goes to `on_error`, and the reading goes on at the next append.
[[nodiscard]] store::Watch tail(const std::shared_ptr<store::Store>& store, store::Scope scope,
                                std::string log,
                                std::function<void(const std::vector<store::LogEntry>&)> on_entries,
                                std::function<void(const Error&)> on_error);

}  // namespace weir::remote
