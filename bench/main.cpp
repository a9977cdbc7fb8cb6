// weir-bench WORKLOAD [--store URL] [--n N] [--delay MICROSECONDS]

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>
#include <span>
#include <string_view>

#include <fmt/format.h>

#include "bench/relay.hpp"
#include "bench/workload.hpp"

namespace weir::bench {
namespace {

std::map<std::string, Registration::Entry, std::less<>>& workloads() {
  static std::map<std::string, Registration::Entry, std::less<>> all;
  return all;
}

int usage() {
  fmt::print(stderr,
             "usage: weir-bench WORKLOAD [--store URL] [--n N] [--delay MICROSECONDS]\n\n"
             "--delay puts a proxy before a unix:// store, which adds so much to each round trip.\n\n");
  for (const auto& [name, entry] : workloads()) fmt::print(stderr, "  {:<20}{}\n", name, entry.description);
  return 2;
}

bool parse_options(std::span<char*> options, Settings& settings, std::optional<Count>& delay) {
  for (; options.size() >= 2; options = options.subspan(2)) {
    const std::string_view name = options[0];
    const std::string_view value = options[1];
    if (name == "--store") {
      settings.store = value;
      continue;
    }
    if (name != "--n" && name != "--delay") return false;
    Count& number = (name == "--n" ? settings.n : delay).emplace();
    if (std::from_chars(value.begin(), value.end(), number).ptr != value.end() || number < 1) return false;
  }
  return options.empty() && (!delay || settings.store.starts_with("unix://"));
}

/// For people, and then as a line of JSON.
void print(const std::vector<Figure>& figures) {
  const Figure& own = figures.front();
  std::vector<std::string> objects;
  for (const Figure& figure : figures) {
    const bool comparable = &figure != &own && figure.unit == own.unit;
    fmt::print("{:<28}{:>16.3f} {}{}\n", figure.name, figure.value, figure.unit,
               comparable ? fmt::format("   weir / this = {:.2f}", own.value / figure.value) : "");
    const std::vector<double> samples = figure.samples.empty() ? std::vector{figure.value} : figure.samples;
    objects.push_back(fmt::format(R"({{"name": "{}", "value": {:.4f}, "unit": "{}", "samples": [{:.4f}]}})",
                                  figure.name, figure.value, figure.unit, fmt::join(samples, ", ")));
  }
  fmt::print("[{}]\n", fmt::join(objects, ", "));
}

int run_workload(std::span<char*> arguments) {
  Settings settings;
  std::optional<Count> delay;
  const auto found = arguments.empty() ? workloads().end() : workloads().find(std::string_view{arguments[0]});
  if (found == workloads().end() || !parse_options(arguments.subspan(1), settings, delay)) return usage();

  settings.scratch = std::filesystem::temp_directory_path() / "weir-bench-XXXXXX";
  int status = 0;
  try {
    if (::mkdtemp(settings.scratch.data()) == nullptr)
      throw std::runtime_error{"no scratch folder could be made"};
    if (settings.store.empty()) settings.store = settings.scratch + "/weir.db";
    std::optional<Relay> relay;
    if (delay) {
      const std::string socket = settings.store.substr(std::size("unix:/"));
      settings.store = relay.emplace(socket, std::chrono::microseconds{*delay}).url();
    }
    print(found->second.workload(settings));
  } catch (const std::exception& error) {
    fmt::print(stderr, "weir-bench: {}\n", error.what());
    status = 1;
  }
  std::filesystem::remove_all(settings.scratch);
  return status;
}

}  // namespace

Registration::Registration(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) workloads().emplace(entry.name, entry);
}

std::string fresh_name(std::string_view stem) {
  return fmt::format("{}-{:08x}", stem, std::random_device{}());
}

std::vector<Figure> latencies(const std::string& name, Count count, const std::function<void(Count)>& call) {
  std::vector<double> times(static_cast<std::size_t>(count));
  for (Count index = 0; double& time : times) time = 1000 * seconds([&] { call(index++); });
  std::ranges::sort(times);
  return {{name, times[times.size() / 2], "ms"}, {"99th percentile", times[times.size() * 99 / 100], "ms"}};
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
    figures.push_back({contenders[at].name, samples[at][samples[at].size() / 2], unit, samples[at]});
  }
  return figures;
}

}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::run_workload(std::span{argv, static_cast<std::size_t>(argc)}.subspan(1));
}
