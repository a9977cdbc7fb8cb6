#pragma once

#include <cstdint>
#include <string_view>

#include "persistence/request.hpp"
#include "sim/world/simulation.hpp"

namespace weir::sim {

/// Hears of all that happens in a seed, and keeps its report.
class Journal {
 public:
  Journal(std::uint64_t seed, bool trace, Report& report) : seed_{seed}, trace_{trace}, report_{report} {}

  void note(std::string_view event) const;
  void fault(std::string_view what) const;
  void call(const store::Request& request, const store::Answer& answer) const;
  void broken(std::string_view promise) const;

 private:
  const std::uint64_t seed_;
  const bool trace_;
  Report& report_;
};

}  // namespace weir::sim
