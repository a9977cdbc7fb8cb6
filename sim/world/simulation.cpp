#include "sim/world/simulation.hpp"

#include <csignal>

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sim/workload/errands.hpp"
#include "sim/workload/workload.hpp"
#include "sim/world/saboteur.hpp"
#include "test/support/eventually.hpp"

namespace weir::sim {
namespace {

using namespace std::chrono_literals;

/// Notices if the program's output or signal handlers are touched.
class Householder {
 public:
  Householder() { ::dup2(::memfd_create("output", 0), STDOUT_FILENO); }

  void check(const Journal& journal) const {
    std::fflush(stdout);
    if (::lseek(STDOUT_FILENO, 0, SEEK_END) != 0) journal.broken("something was printed to standard output");
    if (handlers() != handlers_) journal.broken("a signal's handler was changed");
  }

 private:
  static std::vector<sighandler_t> handlers() {
    std::vector<sighandler_t> all;
    for (int signal = 1; signal < NSIG; ++signal) {
      struct sigaction action = {};
      ::sigaction(signal, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  }

  const std::vector<sighandler_t> handlers_ = handlers();
};

class World {
 public:
  explicit World(const Journal& journal) : journal_{journal} {
    for (int number = 1, count = pick(2, 4); number <= count; ++number) {
      machines_.emplace_back(network_, fmt::format("node{}", number), [this](Runtime& node) {
        chaos::host_everything(node, [this](const std::string& line) { diary_ += line; });
        errands_.host(node);
      });
    }
  }

  /// Work comes in bursts, and a fault follows each while that is under way.
  void endure() {
    Saboteur saboteur{network_, machines_, [this] { evidence_.shaken_through = customer_.submitted(); }};
    std::this_thread::sleep_for(about(1ms, 300ms));
    for (int burst = pick(2, 5); burst > 0; --burst) {
      for (int round = pick(1, 2); round > 0; --round) submit();
      std::this_thread::sleep_for(about(1ms, 200ms));
      saboteur.strike();
      time_calls();
      std::this_thread::sleep_for(about(10ms, 1s));
    }
    saboteur.relent();
    for (int number = 1; number <= evidence_.shaken_through; ++number) customer_.repeat(number);
    submit();
  }

  /// Gives the number of pieces of work.
  std::size_t check() {
    evidence_.told = customer_.finish();
    chaos::inspect(client_, [this] { return diary_; }, evidence_);
    for (const std::string& promise : chaos::check(evidence_)) journal_.broken(promise);
    for (const std::string& promise : errands_.check(evidence_.shaken_through)) journal_.broken(promise);
    if (!test::eventually([this] { return timed_calls_ == 0; })) journal_.broken("a timed call never ended");
    machines_.front().stop();
    return evidence_.told.size() + errands_.count();
  }

 private:
  void submit() {
    customer_.submit_round();
    errands_.submit(customer_.submitted());
    machines_[random_bits()() % machines_.size()].tell(errands_.start_on_node(customer_.submitted()));
  }

  /// Whatever is wrong, a call is answered or fails by its deadline. That counts from its last request, which
  /// may have had to await a slow reply.
  void time_calls() {
    const auto time = [this](std::string name, const auto& answer) {
      ++timed_calls_;
      answer.on_ready([this, name = std::move(name), asked = now()](const auto& /*answer*/) {
        --timed_calls_;
        const Nanos last_request =
            std::clamp<Nanos>(network_.replied[this_process().name], asked, asked + chaos::call_deadline);
        if (now() - last_request > chaos::call_deadline + 200ms)
          journal_.broken(
              fmt::format("{} took {} ms, which is past its deadline", name, (now() - asked) / 1ms));
      });
    };
    time("an enqueue", client_.enqueue(Queue<int>{"unread"}, 0));
    time("an append", client_.append(Log<int>{"unread"}, "key", 0));
  }

  const Journal& journal_;
  Server server_{journal_};
  Network network_{journal_, server_, about(200us, 10ms)};
  const Connected<Client> client_{network_, ClientOptions{.deadline = chaos::call_deadline}};
  chaos::Customer customer_{client_};
  chaos::Errands errands_{client_, random_bits()()};
  std::string diary_;
  /// Those that have not ended.
  int timed_calls_ = 0;
  chaos::Evidence evidence_;
  std::deque<Machine> machines_;
};

}  // namespace

void simulate(std::uint64_t seed, bool trace, Report& report) {
  ::sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
  ::sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const Householder householder;
  begin_simulation(seed);
  const Journal journal{seed, trace, report};
  // It is never destroyed, as killed processes' threads never end.
  World world{journal};
  try {
    world.endure();
    report.pieces = world.check();
  } catch (const std::exception& error) {
    journal.broken(std::string{"a call failed after the faults had ended: "} + error.what());
  }
  householder.check(journal);
  report.seconds = Duration{now()}.count();
  report.finished = true;
  ::_exit(0);
}

}  // namespace weir::sim
