// Runs each seed in a process of its own, one to a core.

#include <csignal>
#include <cstring>
#include <vector>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/world/simulation.hpp"

namespace weir::sim {
namespace {

/// A seed takes a fraction of a second. These end one that spins, or waits where the scheduler cannot see.
constexpr rlim_t most_processor_seconds = 60;
constexpr unsigned most_seconds = 1800;

struct Core {
  int number = 0;
  /// Shared with the child.
  Report* report = nullptr;
  pid_t child = 0;
  std::uint64_t seed = 0;
};

std::vector<Core> usable_cores() {
  cpu_set_t allowed;
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<Core> cores;
  for (int number = 0; number < CPU_SETSIZE; ++number) {
    if (!CPU_ISSET(number, &allowed)) continue;
    void* shared = ::mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cores.push_back({number, static_cast<Report*>(shared)});
  }
  return cores;
}

void start(Core& core, std::uint64_t seed, bool trace) {
  core.seed = seed;
  *core.report = {};
  std::fflush(stdout);
  core.child = ::fork();
  if (core.child < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (core.child > 0) return;
  // Threads hand each other the turn fastest on one core, when a woken one does not push the waker aside.
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core.number, &only);
  ::sched_setaffinity(0, sizeof only, &only);
  const sched_param ordinary = {};
  ::sched_setscheduler(0, SCHED_BATCH, &ordinary);
  const rlimit processor{most_processor_seconds, most_processor_seconds + 1};
  ::setrlimit(RLIMIT_CPU, &processor);
  ::alarm(most_seconds);
  simulate(seed, trace, *core.report);
}

/// Whether the seed passed.
bool conclude(const Core& core, int status) {
  if (WIFSIGNALED(status)) {
    fmt::print(stderr, "seed {}: the process died: {}\n", core.seed, ::strsignal(WTERMSIG(status)));
  } else if (!core.report->finished) {
    fmt::print(stderr, "seed {}: the process exited early\n", core.seed);
  } else if (core.report->broken_promises == 0) {
    return true;
  }
  fmt::print("seed {0} failed; see it again with: weir-sim --first-seed {0} --seeds 1 --trace\n", core.seed);
  return false;
}

int run_seeds(std::uint64_t first, std::uint64_t count, bool trace) {
  std::vector<Core> cores = usable_cores();
  if (trace) {
    cores.resize(1);
    ::setlinebuf(stderr);
  }
  Report total;
  std::uint64_t failed = 0;
  for (std::uint64_t started = 0, ended = 0; ended < count; ++ended) {
    for (Core& core : cores) {
      if (core.child == 0 && started < count) start(core, first + started++, trace);
    }
    int status = 0;
    Core& core = *std::ranges::find(cores, ::wait(&status), &Core::child);
    core.child = 0;
    failed += conclude(core, status) ? 0 : 1;
    total.seconds += core.report->seconds;
    total.pieces += core.report->pieces;
    total.faults += core.report->faults;
    total.calls += core.report->calls;
    total.digest += core.report->digest;
  }
  fmt::print(
      "{} of {} seeds passed: {:.0f} virtual seconds, {} pieces of work, {} faults, {} store calls, "
      "digest {:016x}\n",
      count - failed, count, total.seconds, total.pieces, total.faults, total.calls, total.digest);
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace weir::sim

int main(int argc, char** argv) {
  std::uint64_t first = 1;
  std::uint64_t count = 300;
  bool trace = false;
  CLI::App app{"Runs several nodes on a virtual clock and a faulty store, and checks Weir's promises."};
  app.add_option("--first-seed", first, "the first seed")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_option("--seeds", count, "how many seeds to run")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--trace", trace, "print every fault, store call and log line to standard error");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return weir::sim::run_seeds(first, count, trace);
}
