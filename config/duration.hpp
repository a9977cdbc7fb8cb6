#pragma once

#include <string_view>

#include <weir/time.hpp>

namespace weir::config {

/// Reads the likes of "30s", "30 sec", "1.5m" and "1h30m", in any letter case. Throws InvalidArgument.
Duration parse_duration(std::string_view text);

}  // namespace weir::config
