// Overloads all five kinds of work at once, and fails if the process or the store grows meanwhile, or the
// work slows down.

#include "bench/soak.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <future>
#include <ranges>
#include <span>
#include <thread>

#include <fmt/core.h>
#include <malloc.h>

#include <weir/limits.hpp>

#include "bench/store_size.hpp"

namespace weir::bench {
namespace {

constexpr std::size_t soak_samples = 120;
constexpr std::size_t samples_per_line = 6;

/// What a store keeps however much work there has been: leases, catalogues, the marks of outboxes, the soak's
/// keyed state and pipeline run, and up to 512 entries in each of two logs of the 16 shards of two flow
/// types.
constexpr StoreSize furniture{.names = 1100, .bytes = limits::mebibyte / 2, .news = Count{512} * 2 * 16 * 2};

struct Gauge {
  std::string_view name;
  /// It is level if it rises by no more than this share of itself, and this amount.
  double share;
  double amount;
};

constexpr std::array gauges{Gauge{"resident KiB", 0.1, 2048}, Gauge{"heap KiB", 0.1, 2048},
                            Gauge{"descriptors", 0, 2},       Gauge{"threads", 0.1, 8},
                            Gauge{"store names", 0.2, 0},     Gauge{"store KiB", 0.2, 512}};
using Sample = std::array<double, gauges.size()>;
/// How many pieces of each kind have ended.
using Tally = std::array<Count, overloads.size()>;

double entries_in(const std::filesystem::path& folder) {
  return static_cast<double>(std::ranges::distance(std::filesystem::directory_iterator{folder}));
}

Sample take_sample(const std::string& store) {
  const StoreSize size = size_of_store(store);
  // SQLite's cache of pages has a bound of its own, which it takes hours to reach.
  const auto cache = static_cast<double>(sqlite3_memory_used());
  return {1024 * mebibytes("VmRSS:") - cache / 1024,
          (static_cast<double>(::mallinfo2().uordblks) - cache) / 1024,
          entries_in("/proc/self/fd"),
          entries_in("/proc/self/task"),
          static_cast<double>(size.names),
          static_cast<double>(size.bytes) / 1024};
}

Sample median_of(std::span<const Sample> samples) {
  Sample median{};
  for (std::size_t at = 0; at < median.size(); ++at) {
    auto values = samples | std::views::transform([at](const Sample& sample) { return sample[at]; }) |
                  std::ranges::to<std::vector>();
    std::ranges::sort(values);
    median[at] = values[values.size() / 2];
  }
  return median;
}

void print_heading() {
  fmt::print("{:>8}", "second");
  for (const Gauge& gauge : gauges) fmt::print("{:>13}", gauge.name);
  for (const Overload& overload : overloads) fmt::print("{:>10}", overload.name);
  fmt::print("\n");
}

void print_line(std::string_view when, const Sample& sample, std::span<const Takings> takings = {}) {
  fmt::print("{:>8}", when);
  for (const double value : sample) fmt::print("{:>13.0f}", value);
  for (const Takings& each : takings) fmt::print("{:>10}", each.ended.load());
  fmt::print("\n");
  std::fflush(stdout);
}

/// Compares the last quarter with the second. The first is for warming up.
void check_level(std::span<const Sample> samples) {
  const std::size_t quarter = samples.size() / 4;
  const Sample early = median_of(samples.subspan(quarter, quarter));
  const Sample late = median_of(samples.last(quarter));
  print_line("early", early);
  print_line("late", late);
  for (const auto& [gauge, before, after] : std::views::zip(gauges, early, late)) {
    check(after <= before * (1 + gauge.share) + gauge.amount,
          fmt::format("{} rose from {:.0f} to {:.0f}", gauge.name, before, after));
  }
}

/// Compares the same quarters. The margin is for a machine whose speed varies.
void check_pace(std::span<const Tally> tallies) {
  const std::size_t quarter = tallies.size() / 4;
  for (const auto& [kind, overload] : std::views::enumerate(overloads)) {
    const auto ended_in = [&](std::size_t nth) {
      return tallies[nth * quarter - 1][kind] - tallies[(nth - 1) * quarter - 1][kind];
    };
    check(2 * ended_in(4) >= ended_in(2),
          fmt::format("{} slowed from {} to {} in a quarter", overload.name, ended_in(2), ended_in(4)));
  }
}

std::vector<Figure> soak(const Settings& settings) {
  const Duration length = std::chrono::seconds{settings.n.value_or(1200)};
  std::array<Takings, overloads.size()> takings;
  // Each planned failure would be a warning.
  const auto log = [](LogLevel level, std::string_view text) {
    if (level == LogLevel::error) fmt::print(stderr, "{}\n", text);
  };
  Runtime runtime{{.store = settings.store, .log = log}};
  const StoreSize empty = size_of_store(settings.store);
  print_heading();
  print_line("start", take_sample(settings.store));

  std::vector<std::future<void>> ends;
  std::vector<std::jthread> producers;
  for (const auto& [overload, own] : std::views::zip(overloads, takings)) {
    std::packaged_task<void(std::stop_token)> task{
        [&runtime, &overload, &own](const std::stop_token& stop) { overload.apply(runtime, stop, own); }};
    ends.push_back(task.get_future());
    producers.emplace_back(std::move(task));
  }

  std::vector<Sample> samples;
  std::vector<Tally> tallies;
  const auto start = std::chrono::steady_clock::now();
  // Before the stop, only a failure ends one.
  const auto has_failed = [](const auto& end) {
    return end.wait_for(Duration::zero()) == std::future_status::ready;
  };
  while (samples.size() < soak_samples && std::ranges::none_of(ends, has_failed)) {
    const Duration elapsed = length * (samples.size() + 1) / soak_samples;
    std::this_thread::sleep_until(start + elapsed);
    samples.push_back(take_sample(settings.store));
    std::ranges::transform(takings, tallies.emplace_back().begin(),
                           [](const Takings& each) { return each.ended.load(); });
    if (samples.size() % samples_per_line != 0) continue;
    print_line(fmt::format("{:.0f}", elapsed.count()), median_of(std::span{samples}.last(samples_per_line)),
               takings);
  }
  for (std::jthread& producer : producers) producer.request_stop();
  for (const auto& [overload, end] : std::views::zip(overloads, ends)) {
    try {
      end.get();
    } catch (const std::exception& error) {
      throw std::runtime_error{fmt::format("{}: {}", overload.name, error.what())};
    }
  }

  print_line("drained", take_sample(settings.store), takings);
  const StoreSize drained = size_of_store(settings.store);
  check_level(samples);
  check_pace(tallies);
  check(drained.names <= empty.names + furniture.names && drained.bytes <= empty.bytes + furniture.bytes &&
            drained.news <= empty.news + furniture.news,
        "the store keeps work that has ended");
  return {{"peak memory", mebibytes("VmHWM:"), "MiB"},
          {"left in the store", static_cast<double>(drained.bytes - empty.bytes) / 1024, "KiB"}};
}

const Registration soak_workloads{
    {"soak", "all five kinds under overload for N seconds, with level memory and store", soak}};

}  // namespace
}  // namespace weir::bench
