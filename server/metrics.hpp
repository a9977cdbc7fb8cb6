#pragma once

#include <string>
#include <string_view>

#include "server/store_watch.hpp"

namespace weir::server {

inline constexpr std::string_view metrics_type = "text/plain; version=0.0.4; charset=utf-8";

/// The store's metrics as Prometheus reads them. While the store is away, they say only that.
std::string scrape(StoreWatch& watch);

}  // namespace weir::server
