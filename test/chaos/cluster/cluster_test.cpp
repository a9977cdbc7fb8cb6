// Every kind of work goes on at once on three nodes, while nodes, connections and Redis fail. Each round
// strikes every fault once. WEIR_CHAOS_ROUNDS sets how many, and WEIR_CHAOS_SEED their order and lengths.

#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

#include "sim/workload/workload.hpp"
#include "test/chaos/cluster/saboteur.hpp"
#include "test/support/eventually.hpp"

namespace chaos {
namespace {

using namespace weir::test;

unsigned setting(const char* name, unsigned otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : static_cast<unsigned>(std::stoul(value));
}

/// For opening a store, which a fault or a busy machine may make fail.
void at_last(const std::function<void()>& open) {
  BOOST_REQUIRE(eventually([&] {
    try {
      open();
      return true;
    } catch (const weir::StoreError&) {
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
      return false;
    }
  }));
}

void submit_rounds(const std::stop_token& stop, Customer& customer) {
  constexpr int most_rounds_open = 30;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{20})) {
    if (customer.submitted() < customer.served() + most_rounds_open) customer.submit_round();
  }
}

void endure(const Site& site) {
  const TempDir folder;
  const std::string diary = folder.write("diary", "");
  std::deque<SelfProcess> nodes;
  for (int node = 0; node < node_count; ++node)
    nodes.emplace_back("chaos_node", std::vector{url_of_node(site, node), diary});
  // Declared first, as the client's end still tells it of the calls that are open.
  std::optional<Customer> customer;
  std::optional<weir::Client> client;
  const weir::ClientOptions options{
      .store = site.url, .deadline = call_deadline, .log = [](weir::LogLevel, std::string_view) {}};
  at_last([&] { customer.emplace(client.emplace(options)); });
  std::jthread submitter{submit_rounds, std::ref(*customer)};
  const auto work_goes_on = [&] {
    return eventually([&, before = customer->served()] { return customer->served() >= before + 5; },
                      std::chrono::seconds{60});
  };
  BOOST_REQUIRE(work_goes_on());

  Random random{setting("WEIR_CHAOS_SEED", 1)};
  std::vector<Fault> faults = all_faults(site, nodes);
  bool stalled = false;
  for (unsigned round = 0; round < setting("WEIR_CHAOS_ROUNDS", 1) && !stalled; ++round) {
    std::ranges::shuffle(faults, random);
    for (const Fault& fault : faults) {
      BOOST_TEST_MESSAGE("round " << round + 1 << ": " << fault.name);
      fault.strike(random);
      // Every other fault, or so, falls on the recovery from the one before.
      stalled = stalled || (random() % 2 == 0 && !work_goes_on());
    }
  }
  BOOST_TEST((!stalled && work_goes_on()), "the work stalled");

  submitter = {};
  Evidence evidence{customer->finish(), {}, {}};
  inspect(weir::Client{{.store = site.url}}, [&] { return folder.read("diary"); }, evidence);
  const std::vector<std::string> broken = check(evidence);
  for (std::size_t i = 0; i < std::min<std::size_t>(broken.size(), 20); ++i) BOOST_ERROR(broken[i]);
  const auto unknown =
      std::ranges::count_if(evidence.told, [](const auto& entry) { return !entry.second.acknowledged; });
  BOOST_TEST_MESSAGE(evidence.told.size() << " pieces of work were checked, " << unknown
                                          << " of unknown outcome: " << broken.size() << " broken promises");
}

}  // namespace

/// The body of a node's process.
BOOST_AUTO_TEST_CASE(chaos_node, *boost::unit_test::disabled()) {
  const std::vector<std::string> arguments = SelfProcess::arguments();
  sigset_t stop;
  ::sigemptyset(&stop);
  ::sigaddset(&stop, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  weir::RuntimeOptions options{.store = arguments.at(0), .lease = lease};
  if (setting("WEIR_CHAOS_LOG", 0) == 0) options.log = [](weir::LogLevel, std::string_view) {};
  std::optional<weir::Runtime> node;
  // A line is written with one call, so that neither a kill nor another node can tear it.
  const auto add_to_diary =
      [file = ::open(arguments.at(1).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)](const std::string& line) {
        if (::write(file, line.data(), line.size()) != std::ssize(line))
          throw weir::Error{"the diary is full"};
      };
  at_last([&] { host_everything(node.emplace(options), add_to_diary); });
  // Being thawed also ends the wait.
  while (::sigwaitinfo(&stop, nullptr) != SIGTERM) continue;
}

BOOST_AUTO_TEST_SUITE(cluster)

BOOST_AUTO_TEST_CASE(the_checker_sees_each_kind_of_broken_promise) {
  const Piece piece{"flow", 1};
  const Evidence sound{{{piece, {true, "a", "2"}}}, {{piece, {"a", true, {{"step", 1}}, "2"}}}, {piece}};
  BOOST_TEST(check(sound).empty());
  BOOST_TEST(check({{{piece, {.acknowledged = false}}}, {}, {}}).empty());
  const std::function<void(Evidence&)> damages[] = {
      [](Evidence& evidence) { evidence.found.clear(), evidence.handled.clear(); },
      [](Evidence& evidence) { evidence.found.insert(*evidence.found.begin()); },
      [](Evidence& evidence) { evidence.found.begin()->second.changes["step"] = 2; },
      [](Evidence& evidence) { evidence.found.begin()->second.changes["step"] = 0; },
      [](Evidence& evidence) { evidence.found.begin()->second.ended = false; },
      [](Evidence& evidence) { evidence.found.begin()->second.name = "b"; },
      [](Evidence& evidence) { evidence.found.begin()->second.result = "3"; },
      [](Evidence& evidence) { evidence.told.begin()->second.error = "no such run"; },
      [](Evidence& evidence) {
        evidence.shaken_through = 1, evidence.found.begin()->second.changes["step"] = 2;
      },
      [](Evidence& evidence) { evidence.handled.clear(); },
      [](Evidence& evidence) { evidence.handled.insert({"flow", 2}); },
      [](Evidence& evidence) { evidence.told.clear(); }};
  for (const auto& damage : damages) {
    Evidence evidence = sound;
    damage(evidence);
    BOOST_TEST(check(evidence).size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(nothing_is_lost_or_applied_twice_on_one_redis) {
  RedisServer redis{node_users()};
  endure(site_of(redis));
}

BOOST_AUTO_TEST_CASE(nothing_is_lost_or_applied_twice_with_sentinel) {
  SentinelRedis redis{1, nullptr, node_users()};
  endure(site_of(redis));
}

BOOST_AUTO_TEST_CASE(nothing_is_lost_or_applied_twice_on_a_cluster) {
  RedisCluster redis{3, 1, node_users()};
  endure(site_of(redis));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace chaos
