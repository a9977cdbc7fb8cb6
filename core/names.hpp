#pragma once

#include <string>
#include <string_view>

#include <weir/error.hpp>
#include <weir/limits.hpp>

namespace weir {

/// Throws InvalidArgument, beginning with `what`, for a name or id that is empty or too long.
inline void check_name(std::string_view name, std::string_view what) {
  if (name.empty()) throw InvalidArgument{std::string{what} + " is empty"};
  limits::name_size.check(name.size(), what);
}

}  // namespace weir
