#pragma once

#include <string>

namespace weir {

/// A random UUID as text.
std::string random_id();

/// A UUID as text that is the same for the same bytes.
std::string id_from(const std::string& bytes);

}  // namespace weir
