#pragma once

#include <string>

namespace weir::config {

/// A definition file's bytes. Throws InvalidArgument if it cannot be read or is too large.
std::string read_file(const std::string& path);

}  // namespace weir::config
