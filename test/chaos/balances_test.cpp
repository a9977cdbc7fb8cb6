// Balances stay exact while three processes are killed and frozen, and their segments are split and merged.
// WEIR_EVENTS sets over how many events.

#include <atomic>
#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include <boost/test/unit_test.hpp>

#include <weir/weir.hpp>

#include "test/support/eventually.hpp"
#include "test/support/redis_server.hpp"
#include "test/support/self_process.hpp"

namespace weir::test {
namespace balances_chaos {
namespace {

using namespace std::chrono_literals;

constexpr auto lease = 500ms;
constexpr int accounts = 1000;
/// Each payment whose amount this divides is also reported to another log.
constexpr int reported = 97;

const Log<std::int64_t> payments{"payments"};
const Log<std::int64_t> reports{"reports"};
const AttributeMap<std::int64_t> balance{"balance"};
/// Depends on the order of an account's payments.
const AttributeMap<std::uint64_t> digest{"digest"};

std::uint64_t fold(std::uint64_t so_far, std::int64_t amount) { return so_far * 31 + amount; }

/// Reads the stored tokens over and over, and counts the keys for which one was behind an earlier one.
class TokenWatch {
 public:
  explicit TokenWatch(const AnyProcessor& processor) : processor_{processor} {}

  /// Ends the watch.
  int steps_back() {
    thread_ = {};
    look();
    return steps_back_;
  }
  std::uint64_t lowest() const { return lowest_; }

 private:
  void look() {
    for (const SegmentStatus& one : processor_.status().get().segments) {
      for (std::size_t hash = one.segment.id; hash < furthest_.size(); hash += one.segment.mask + 1)
        steps_back_ += one.stored.position < std::exchange(furthest_[hash], one.stored.position) ? 1 : 0;
    }
    lowest_ = std::ranges::min(furthest_);
  }

  const AnyProcessor processor_;
  /// By the low bits of a key's hash.
  std::vector<std::uint64_t> furthest_ = std::vector<std::uint64_t>(4096);
  std::atomic<std::uint64_t> lowest_ = 0;
  int steps_back_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(5ms)) look();
  }};
};

/// Splits or merges any segment. False if that was refused.
bool reshape(const AnyProcessor& processor, bool splits, std::mt19937& random) {
  const std::vector<SegmentStatus> segments = processor.status().get().segments;
  const std::uint32_t id = segments[random() % segments.size()].segment.id;
  try {
    return (splits ? processor.split(id) : processor.merge(id)).get();
  } catch (const WrongState&) {
    return false;
  }
}

}  // namespace
}  // namespace balances_chaos

/// The body of the child processes.
BOOST_AUTO_TEST_CASE(balances_host, *boost::unit_test::disabled()) {
  using namespace balances_chaos;
  Runtime runtime{
      {.store = SelfProcess::arguments().at(0), .lease = lease, .log = [](LogLevel, std::string_view) {}}};
  const auto book = [](EventContext& context, std::int64_t amount) {
    const std::string& account = context.key();
    context.set(balance, account, context.get(balance, account).value_or(0) + amount);
    context.set(digest, account, fold(context.get(digest, account).value_or(0), amount));
    if (amount % reported != 0) return;
    context.append(reports, account, amount);
    // So that blows fall within batches.
    std::this_thread::sleep_for(2ms);
  };
  runtime.process("balances", payments, book, {.error_delay = 50ms, .claim_interval = 100ms});
  std::this_thread::sleep_for(1h);
  BOOST_FAIL("the host was never killed");
}

BOOST_AUTO_TEST_SUITE(balances)

BOOST_AUTO_TEST_CASE(balances_are_exact_and_no_token_moves_back_through_kills_freezes_splits_and_merges) {
  using namespace balances_chaos;
  const char* wanted = std::getenv("WEIR_EVENTS");
  const std::int64_t count = wanted != nullptr ? std::stoll(wanted) : 100'000;
  const std::int64_t rounds = std::max<std::int64_t>(count / 12'500, 8);

  const RedisServer redis;
  const Client client{{.store = redis.url(), .deadline = 2min}};
  const std::vector<std::string> words{redis.url()};
  SelfProcess hosts[] = {{"balances_host", words}, {"balances_host", words}, {"balances_host", words}};
  const AnyProcessor processor = client.processor("balances");
  BOOST_REQUIRE(eventually([&] { return !client.log(payments).status().get().processors.empty(); }));
  TokenWatch watch{processor};

  std::mt19937 random{2027};
  std::map<std::string, std::int64_t> balances;
  std::map<std::string, std::uint64_t> digests;
  std::int64_t appended = 0;
  const auto append_up_to = [&](std::int64_t last) {
    std::vector<Event<std::int64_t>> events;
    for (; appended < last; ++appended) {
      const auto& [account, amount, metadata, token, time] = events.emplace_back(
          Event<std::int64_t>{"account-" + std::to_string(random() % accounts), appended + 1});
      balances[account] += amount;
      digests[account] = fold(digests[account], amount);
    }
    client.log(payments).append(events).get();
  };

  int changes[2] = {};
  for (std::int64_t round = 0; round < rounds; ++round) {
    const std::int64_t before = appended;
    append_up_to(count * (2 * round + 1) / (2 * rounds));
    SelfProcess& victim = hosts[random() % std::size(hosts)];
    std::this_thread::sleep_for(random() % 20 * 1ms);
    const bool freezes = round % 2 == 1;
    freezes ? victim.signal(SIGSTOP) : victim.replace();
    const auto thaws_at = std::chrono::steady_clock::now() + 2 * lease;

    for (const bool splits : {true, false, false})
      changes[splits ? 1 : 0] += reshape(processor, splits, random) ? 1 : 0;
    if (round % 8 == 7) BOOST_REQUIRE(processor.scale(12 + random() % 9).get());
    if (freezes) std::this_thread::sleep_until(thaws_at);
    append_up_to(count * (round + 1) / rounds);
    if (freezes) victim.signal(SIGCONT);
    BOOST_REQUIRE_MESSAGE(eventually([&] { return std::cmp_greater_equal(watch.lowest(), before); }, 120s),
                          "the processor stalled at " << watch.lowest());
  }
  processor.caught_up().get(120s);
  BOOST_TEST_MESSAGE(rounds << " kills and freezes, " << changes[1] << " splits and " << changes[0]
                            << " merges");

  BOOST_TEST((changes[0] > 0 && changes[1] > 0));
  BOOST_TEST(watch.steps_back() == 0);
  BOOST_CHECK(processor.entries(balance).get() == balances);
  BOOST_CHECK(processor.entries(digest).get() == digests);
  std::map<std::string, std::int64_t> last_reported;
  const auto all_reports = client.log(reports).read({}, count).get();
  for (const auto& report : all_reports)
    BOOST_REQUIRE_LT(std::exchange(last_reported[report.key], report.value), report.value);
  BOOST_TEST(std::ssize(all_reports) == count / reported);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
