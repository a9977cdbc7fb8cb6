#pragma once

#include <string_view>

#include <weir/jsl.hpp>

namespace weir::config {

/// Reads a JSL file that follows the schema. What it means is not checked. Throws Refusal.
jsl::Document read_jsl(std::string_view bytes);

}  // namespace weir::config
