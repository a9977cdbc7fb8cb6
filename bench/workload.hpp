#pragma once

#include <chrono>
#include <cstdint>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weir::bench {

using Count = std::int64_t;

struct Settings {
  /// A store in a scratch folder, unless the user names one.
  std::string store;
  /// A scratch folder, removed afterwards.
  std::string scratch;
  /// The size of the workload, in its own unit.
  std::optional<Count> n;
};

struct Figure {
  std::string name;
  double value = 0;
  std::string unit;
  /// If the value is the median of several rounds: each one's, in ascending order.
  std::vector<double> samples = {};
};

/// Checks its own results, and throws if they are wrong. Weir's figure comes first, then those beside it.
using Workload = std::function<std::vector<Figure>(const Settings&)>;

/// Define one at namespace scope to add workloads.
struct Registration {
  struct Entry {
    std::string name;
    std::string description;
    Workload workload;
  };
  Registration(std::initializer_list<Entry> entries);
};

inline void check(bool condition, std::string_view complaint) {
  if (!condition) throw std::runtime_error{"wrong result: " + std::string{complaint}};
}

template <class Work>
double seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

/// How many a second `work` does, if it does `count`.
template <class Work>
double rate(Count count, Work&& work) {
  return static_cast<double>(count) / seconds(work);
}

/// The median and the 99th percentile of `count` calls, each with its index.
std::vector<Figure> latencies(const std::string& name, Count count, const std::function<void(Count)>& call);

/// A name that no earlier use of the store has taken.
std::string fresh_name(std::string_view stem);

/// A value that begins with its index.
inline std::string text_of(Count index, std::size_t size = 100) {
  std::string text = std::to_string(index);
  text.resize(size, '.');
  return text;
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
