#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/limits.hpp>

namespace weir::limits {

void Limit::check(std::size_t amount, std::string_view what) const {
  if (amount <= most) return;
  throw LimitExceeded{fmt::format("{} has {} {}, past the {} limit of {}", what, amount, unit, name, most)};
}

}  // namespace weir::limits
