#pragma once

#include <chrono>
#include <cstdint>
#include <fstream>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weir::bench {

struct Settings {
  /// A store in a scratch folder, unless the user names one.
  std::string store;
  /// A scratch folder, removed afterwards.
  std::string scratch;
  /// The size of the workload, in its own unit.
  std::optional<std::int64_t> n;
};

struct Figure {
  std::string name;
  double value = 0;
  std::string unit;
};

/// Checks its own results, and throws if they are wrong. Weir's figure comes first, then those beside it.
using Workload = std::function<std::vector<Figure>(const Settings&)>;

/// Define one at namespace scope to add a workload.
struct Registration {
  Registration(std::string name, std::string description, Workload workload);
};

inline void check(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error{"wrong result: " + complaint};
}

template <class Work>
double seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// A figure of this process's memory, such as "VmRSS:".
inline double mebibytes(std::string_view field) {
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) / 1024;
  }
  throw std::runtime_error{"the system does not report " + std::string{field}};
}

/// Takes turns between Weir and its baselines, so that all meet the same noise, and gives each one's median.
struct Contender {
  std::string name;
  std::function<double()> measure;
};
std::vector<Figure> side_by_side(const std::vector<Contender>& contenders, const std::string& unit,
                                 int rounds = 5);

}  // namespace weir::bench
