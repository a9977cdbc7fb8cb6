#pragma once

#include <string>

namespace weir {

/// A random UUID as text.
std::string random_id();

}  // namespace weir
