#pragma once

#include <optional>
#include <string_view>

namespace weir::server {

/// A file of the folder `pages`, by a path such as "/index.html". The build generates this function.
std::optional<std::string_view> find_asset(std::string_view path);

}  // namespace weir::server
