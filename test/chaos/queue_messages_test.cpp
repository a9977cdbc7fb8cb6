// A queue's messages end while its consumers are killed and frozen, and Redis is killed. WEIR_MESSAGES sets
// how many.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <list>
#include <map>
#include <random>
#include <set>
#include <unordered_map>

#include <fcntl.h>

#include <weir/weir.hpp>

#include "test/support/eventually.hpp"
#include "test/support/redis_server.hpp"
#include "test/support/self_process.hpp"

namespace weir::test {
namespace messages_under_fire {

using namespace std::chrono_literals;

const Queue<int> work{"work"};
constexpr int groups = 300;
/// Its handler kills the process.
constexpr int poison = -1;

/// Half of the messages have none.
std::string group_of(int number) { return number % 2 == 0 ? std::to_string(number / 2 % groups) : ""; }
bool always_fails(int number) { return number % 997 == 0; }
bool fails_at_first(int number) { return number % 53 == 0; }

/// The ids in the order of their deletion, by Redis's own log of what it did.
std::vector<std::string> deletions(const RedisServer& redis) {
  const auto folder = std::filesystem::path{redis.socket()}.parent_path();
  std::ifstream log{folder / "appendonlydir/appendonly.aof.1.incr.aof", std::ios::binary};
  const auto read_count = [&log] {
    std::size_t count = 0;
    log.ignore(1) >> count;
    log.ignore(2);
    return count;
  };
  std::vector<std::string> names;
  while (log.peek() == '*') {
    std::vector<std::string> words(read_count());
    for (std::string& word : words) {
      word.resize(read_count());
      log.read(word.data(), static_cast<std::streamsize>(word.size())).ignore(2);
    }
    if (words.front() == "HDEL" && words[1].contains("{queue:work}"))
      names.insert(names.end(), words.begin() + 2, words.end());
  }
  return names;
}

std::set<std::string> dead_ids(const QueueHandle& queue) {
  std::set<std::string> ids;
  std::string next;
  do {
    const MessagePage page = queue.list(MessageState::dead, 1000, next).get();
    for (const MessageInfo& message : page.messages) ids.insert(message.id);
    next = page.next;
  } while (!next.empty());
  return ids;
}

std::vector<std::string> enqueue_numbers(const Client& client, int first, int end) {
  std::vector<Envelope> messages;
  for (int number = first; number < end; ++number)
    messages.push_back(work.message(number, {.group = group_of(number)}));
  std::vector<std::string> ids;
  for (const Enqueued& result : client.enqueue_all(work, messages).get()) {
    if (result.error) std::rethrow_exception(result.error);
    ids.push_back(result.id);
  }
  return ids;
}

/// The body of the child processes. Each success marks its byte of a file that they share.
BOOST_AUTO_TEST_CASE(message_consumer, *boost::unit_test::disabled()) {
  const std::vector<std::string> arguments = SelfProcess::arguments();
  const int marks = ::open(arguments.at(1).c_str(), O_WRONLY | O_CREAT, 0600);
  const auto handler = [&](MessageContext& context, int number) {
    if (number == poison) {
      const std::ofstream mark{arguments.at(1) + ".poisoned"};
      std::raise(SIGKILL);
    }
    if (always_fails(number) || (fails_at_first(number) && context.delivery() == 1))
      throw std::runtime_error{"failed"};
    if (::pwrite(marks, "x", 1, number) != 1) std::abort();
  };
  Runtime runtime{{.store = arguments.at(0), .lease = 1s, .log = [](LogLevel, std::string_view) {}}};
  runtime.consume(work, handler,
                  {.concurrency = 4, .retry = {.attempts = 6, .delay = 1ms}, .visibility = 600ms});
  std::this_thread::sleep_for(1h);
  BOOST_FAIL("the consumer was never killed");
}

}  // namespace messages_under_fire

BOOST_AUTO_TEST_SUITE(queue_messages)

using namespace messages_under_fire;

BOOST_AUTO_TEST_CASE(every_message_ends_and_groups_keep_their_order_through_kills_and_freezes) {
  const char* wanted = std::getenv("WEIR_MESSAGES");
  const int count = wanted != nullptr ? std::stoi(wanted) : 20'000;
  const int blows = wanted != nullptr ? 40 : 12;
  RedisServer redis{{"--auto-aof-rewrite-percentage", "0"}};
  const TempDir folder;
  std::list<SelfProcess> consumers;
  while (consumers.size() < 3)
    consumers.emplace_back("message_consumer", std::vector{redis.url(), folder / "marks"});
  const Client client{{.store = redis.url(), .log = [](LogLevel, std::string_view) {}}};
  const QueueHandle queue = client.queue(work.name());
  const auto await_ends = [&](int ends) {
    const auto ended = [&] {
      const QueueStats stats = queue.stats().get();
      return static_cast<int>(stats.acknowledged + stats.dead);
    };
    BOOST_REQUIRE_MESSAGE(eventually([&] { return ended() >= ends; }, 120s),
                          "the queue stalled with " << ended() << " ended");
  };

  // Each blow falls while one share of the messages is being enqueued, and the one before it consumed.
  std::mt19937 random{2027};
  const auto share = [&](int blow) { return static_cast<int>(std::int64_t{count} * blow / (blows + 1)); };
  std::vector<std::string> ids = enqueue_numbers(client, 0, share(1));
  for (int blow = 1; blow <= blows; ++blow) {
    await_ends(share(blow - 1) + share(1) / 10);
    auto enqueued =
        std::async(std::launch::async, enqueue_numbers, std::cref(client), share(blow), share(blow + 1));
    std::this_thread::sleep_for(std::chrono::milliseconds{random() % 20});
    SelfProcess& victim = *std::next(consumers.begin(), static_cast<int>(random() % consumers.size()));
    if (blow % 4 == 0) {
      redis.restart();
    } else if (blow % 4 == 2) {
      victim.signal(SIGSTOP);
      std::this_thread::sleep_for(std::chrono::milliseconds{300 + random() % 700});
      victim.signal(SIGCONT);
    } else {
      victim.replace();
    }
    std::ranges::move(enqueued.get(), std::back_inserter(ids));
  }
  await_ends(count);
  const QueueStats stats = queue.stats().get();
  BOOST_TEST_MESSAGE(stats.acknowledged << " acknowledged, " << stats.dead << " dead, " << stats.expiries
                                        << " expiries");
  BOOST_TEST(stats.depth() == 0U);
  BOOST_TEST(stats.acknowledged + stats.dead == static_cast<std::uint64_t>(count));

  std::unordered_map<std::string, int> unaccounted;
  for (int number = 0; const std::string& id : ids) unaccounted[id] = number++;
  const std::string marks = folder.read("marks");
  std::map<std::string, int> latest;
  for (const std::string& name : deletions(redis)) {
    if (name.contains(':')) continue;
    const auto message = unaccounted.extract(name);
    BOOST_REQUIRE_MESSAGE(message, name << " was acknowledged twice");
    const int number = message.mapped();
    BOOST_REQUIRE_MESSAGE(marks.at(number) == 'x', number << " was acknowledged without being handled");
    const int before = std::exchange(latest.try_emplace(group_of(number), -1).first->second, number);
    BOOST_REQUIRE_MESSAGE(group_of(number).empty() || before < number,
                          number << " was acknowledged after " << before);
  }
  const std::set<std::string> dead = dead_ids(queue);
  BOOST_TEST(unaccounted.size() == dead.size());
  for (const auto& [id, number] : unaccounted)
    BOOST_REQUIRE_MESSAGE(dead.contains(id), number << " was lost");
  BOOST_TEST(dead.size() < static_cast<std::size_t>(count / 100));
}

BOOST_AUTO_TEST_CASE(a_message_that_kills_its_consumer_ends_dead_and_its_neighbours_do_not) {
  const TempDir folder;
  const Client client{{.store = folder / "weir.db"}};
  const QueueHandle queue = client.queue(work.name());
  enqueue_numbers(client, 1, 300);
  const std::string id = client.enqueue(work, poison).get().id;
  enqueue_numbers(client, 300, 600);

  SelfProcess consumer{"message_consumer", {folder / "weir.db", folder / "marks"}};
  const Future<void> drained = queue.drained();
  const auto crashed = [&] { return std::filesystem::remove(folder / "marks.poisoned"); };
  int crashes = 0;
  for (; !drained.ready(); ++crashes) {
    BOOST_REQUIRE(eventually([&] { return drained.ready() || crashed(); }));
    consumer.replace();
  }
  BOOST_CHECK(dead_ids(queue) == std::set{id});
  BOOST_TEST(queue.peek(id).get().deliveries == 6);
  BOOST_TEST(crashes > 1);
  BOOST_TEST(queue.stats().get().acknowledged == 599U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
