#pragma once

#include <exception>
#include <typeinfo>
#include <vector>

namespace weir {

/// The types as which an error can be caught: its own, then that type's bases, then theirs.
using Ancestry = std::vector<std::vector<const std::type_info*>>;

/// Empty for a null error.
Ancestry ancestry_of(const std::exception_ptr& error);

}  // namespace weir
