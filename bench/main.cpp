// weir-bench WORKLOAD [--store URL] [--n N]

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "bench/workload.hpp"

namespace weir::bench {
namespace {

struct Entry {
  std::string description;
  Workload workload;
};

std::map<std::string, Entry, std::less<>>& workloads() {
  static std::map<std::string, Entry, std::less<>> all;
  return all;
}

int usage() {
  fmt::print(stderr, "usage: weir-bench WORKLOAD [--store URL] [--n N]\n\n");
  for (const auto& [name, entry] : workloads()) fmt::print(stderr, "  {:<16}{}\n", name, entry.description);
  return 2;
}

bool parse_options(std::span<char*> options, Settings& settings) {
  for (; options.size() >= 2; options = options.subspan(2)) {
    const std::string_view name = options[0];
    const std::string_view value = options[1];
    if (name == "--store") {
      settings.store = value;
      continue;
    }
    std::int64_t n = 0;
    if (name != "--n" || std::from_chars(value.begin(), value.end(), n).ptr != value.end() || n < 1)
      return false;
    settings.n = n;
  }
  return options.empty();
}

void print(std::string_view workload, const std::vector<Figure>& figures) {
  const Figure& own = figures.front();
  for (const Figure& figure : figures) {
    const bool comparable = &figure != &own && figure.unit == own.unit;
    fmt::print("{:<28}{:>16.3f} {}{}\n", figure.name, figure.value, figure.unit,
               comparable ? fmt::format("   weir / this = {:.2f}", own.value / figure.value) : "");
  }
  fmt::print("{{\"workload\": \"{}\", \"value\": {:.4f}, \"unit\": \"{}\"}}\n", workload, own.value,
             own.unit);
}

int run(std::span<char*> arguments) {
  Settings settings;
  const auto found = arguments.empty() ? workloads().end() : workloads().find(std::string_view{arguments[0]});
  if (found == workloads().end() || !parse_options(arguments.subspan(1), settings)) return usage();

  settings.scratch = std::filesystem::temp_directory_path() / "weir-bench-XXXXXX";
  int status = 0;
  try {
    if (::mkdtemp(settings.scratch.data()) == nullptr)
      throw std::runtime_error{"no scratch folder could be made"};
    if (settings.store.empty()) settings.store = settings.scratch + "/weir.db";
    print(found->first, found->second.workload(settings));
  } catch (const std::exception& error) {
    fmt::print(stderr, "weir-bench: {}\n", error.what());
    status = 1;
  }
  std::filesystem::remove_all(settings.scratch);
  return status;
}

}  // namespace

Registration::Registration(std::string name, std::string description, Workload workload) {
  workloads().emplace(std::move(name), Entry{std::move(description), std::move(workload)});
}

std::vector<Figure> side_by_side(const std::vector<Contender>& contenders, const std::string& unit,
                                 int rounds) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t at = 0; at < contenders.size(); ++at) samples[at].push_back(contenders[at].measure());
  }
  std::vector<Figure> figures;
  for (std::size_t at = 0; at < contenders.size(); ++at) {
    std::ranges::sort(samples[at]);
    figures.push_back({contenders[at].name, samples[at][samples[at].size() / 2], unit});
  }
  return figures;
}

}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::run(std::span{argv, static_cast<std::size_t>(argc)}.subspan(1));
}
