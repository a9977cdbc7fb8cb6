// Sagas go on while their host and Redis are killed. WEIR_SAGAS sets how many.

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <random>

#include <boost/test/unit_test.hpp>

#include <weir/weir.hpp>

#include "test/support/eventually.hpp"
#include "test/support/redis_server.hpp"
#include "test/support/self_process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Saga = FlowHandle<int, int>;

const Attribute<std::string> stage{"stage"};
/// Three parallel steps add 1, 10 and 100, so a lost or repeated one shows.
const Attribute<int> counter{"counter"};
const Attribute<std::vector<int>> paid{"paid"};
const Attribute<int> parcels{"parcels"};
const Attribute<int> refunds{"refunds"};
/// From the parallel steps, the client and the sub-flow.
const Channel<int> additions{"additions"};
const Channel<int> payments{"payments"};
const Channel<int> notices{"notices"};

const Flow<int, int> saga_name{"saga"};

std::string id_of(int number) { return "saga-" + std::to_string(number); }
std::vector<int> payments_of(int number) { return {2 * number, 2 * number + 1}; }
bool is_undeliverable(int number) { return number % 5 == 0; }

void add(const Context& context, const Attribute<int>& attribute, int amount) {
  context.set(attribute, context.get(attribute).value_or(0) + amount);
}

Flow<int, int> shipment_type() {
  Flow<int, int> flow{"shipment"};
  flow.start_step("send").execute([](Context& context, int number) {
    context.publish(saga_name, id_of(number), notices, number);
    return is_undeliverable(number) ? fail("no such address") : complete(-number);
  });
  return flow;
}

Flow<int, int> saga_type(const Flow<int, int>& shipment) {
  Flow<int, int> flow{saga_name.name()};
  const auto open = flow.start_step("open");
  const auto racing = flow.step<int>("add-racing");
  const auto locking = flow.step<int>("add-locking");
  const auto updating = flow.step<int>("add-updating");
  const auto collect = flow.step<int>("collect");
  const auto ship = flow.step<int>("ship");

  open.execute([=](Context& context, int number) {
    context.set(stage, "open");
    return go_to(collect, number).and_go_to(racing, 1).and_go_to(locking, 10).and_go_to(updating, 100);
  });
  const auto read_and_write = [](Context& context, int amount) {
    add(context, counter, amount);
    context.publish(additions, amount);
    return dead_end();
  };
  racing.execute(read_and_write);
  locking.locks({counter.key()}).execute(read_and_write);
  updating.execute([](Context& context, int amount) {
    context.update(counter, [amount](std::optional<int> sum) { return sum.value_or(0) + amount; });
    context.publish(additions, amount);
    return dead_end();
  });
  collect.wait_for([](Context& /*context*/) { return all_of(additions.exactly(3), payments.exactly(2)); })
      .execute([=](Context& context, int number) {
        context.set(paid, context.received(payments));
        context.set(stage, "paid");
        return go_to(ship, number);
      });
  ship.wait_for([=](Context& context, int number) {
        add(context, parcels, 1);
        return all_of(sub_flow(shipment, number), notices.one());
      })
      .execute([=](Context& context) {
        if (!context.sub_flow_outcome()->completed()) return fail("undeliverable");
        context.set(stage, "shipped");
        return complete(context.sub_flow_result(shipment));
      });
  flow.abort_step("refund").execute([](Context& context) {
    add(context, refunds, 1);
    context.set(stage, "refunded");
    return dead_end();
  });
  return flow;
}

enum class Blow { host, redis, redis_past_the_deadline };

/// What is killed after which saga is begun. The blows are spread out, so that sagas end between any two.
std::map<int, Blow> plan_blows(int first, int end) {
  std::vector<Blow> blows(20, Blow::host);
  blows.insert(blows.end(), 2, Blow::redis);
  blows.insert(blows.end(), 3, Blow::redis_past_the_deadline);
  std::mt19937 random{2027};
  std::ranges::shuffle(blows, random);

  const int stretch = (end - first) / static_cast<int>(blows.size());
  BOOST_REQUIRE_MESSAGE(stretch >= 2, "there are too few sagas for the kills");
  std::map<int, Blow> plan;
  for (const Blow blow : blows) {
    plan[first + std::uniform_int_distribution{stretch / 2, stretch - 1}(random)] = blow;
    first += stretch;
  }
  return plan;
}

struct Progress {
  std::atomic<int> ended = 0;
  std::atomic<int> repeated_calls = 0;
};

template <class Call>
std::invoke_result_t<Call> until_answered(Progress* progress, Call call) {
  for (int tries = 1;; ++tries) {
    try {
      co_return co_await call();
    } catch (const OutcomeUnknown&) {
      if (tries == 100) throw;
      ++progress->repeated_calls;
    }
  }
}

/// Starts a saga, pays for it and waits for its end. Gives the answer to the start.
Future<Started> drive(Saga saga, int number, Progress* progress) {
  const Started started =
      co_await until_answered(progress, [&] { return saga.start(number, {.request_id = "start"}); });
  for (const int amount : payments_of(number)) {
    const std::string request = "pay-" + std::to_string(amount);
    co_await until_answered(progress,
                            [&] { return saga.publish(payments, amount, {.request_id = request}); });
  }
  co_await until_answered(progress, [&] { return saga.outcome(); });
  co_return started;
}

void check_saga(const Saga& saga, int number, const Started& started) {
  BOOST_TEST_INFO_SCOPE(saga.id());
  const bool refunded = is_undeliverable(number);
  const FlowStatus status = saga.status().get();
  BOOST_REQUIRE(started.is_new);
  BOOST_REQUIRE_EQUAL(status.run_id, started.run_id);
  BOOST_REQUIRE_EQUAL(to_string(status.state), refunded ? "failed" : "completed");
  if (!refunded) BOOST_REQUIRE_EQUAL(saga.result().get(), -number);

  BOOST_REQUIRE_EQUAL(saga.get(stage).get().value_or(""), refunded ? "refunded" : "shipped");
  BOOST_REQUIRE_EQUAL(saga.get(counter).get().value_or(0), 111);
  BOOST_REQUIRE_EQUAL(saga.get(parcels).get().value_or(0), 1);
  BOOST_REQUIRE_EQUAL(saga.get(refunds).get().value_or(0), refunded ? 1 : 0);
  BOOST_REQUIRE(saga.get(paid).get() == payments_of(number));
  // The waits took as many messages as were sent, so a second copy of any would be left over.
  for (const ChannelStatus& channel : status.channels) {
    BOOST_REQUIRE_MESSAGE(channel.size == 0, "a message is left in " << channel.key.name);
  }

  std::map<std::string, int> events;
  for (const HistoryEntry& entry : saga.history().get()) ++events[entry.event];
  BOOST_REQUIRE_EQUAL(events["run-started"], 1);
  BOOST_REQUIRE_EQUAL(events["step-completed"], refunded ? 7 : 6);
  BOOST_REQUIRE_EQUAL(events[refunded ? "run-failed" : "run-completed"], 1);
}

int count_runs(const Client& client, const std::string& type) {
  FlowQuery query{.type = type, .limit = 1000};
  int count = 0;
  do {
    const FlowPage page = client.list_flows(query).get();
    count += static_cast<int>(page.runs.size());
    query.page = page.next;
  } while (!query.page.empty());
  return count;
}

}  // namespace

/// The body of the child process.
BOOST_AUTO_TEST_CASE(saga_host, *boost::unit_test::disabled()) {
  Runtime runtime{{.store = SelfProcess::arguments().at(0), .lease = 1s}};
  const Flow<int, int> shipment = shipment_type();
  runtime.host(shipment);
  runtime.host(saga_type(shipment));
  std::this_thread::sleep_for(1h);
  BOOST_FAIL("the host was never killed");
}

BOOST_AUTO_TEST_SUITE(sagas)

BOOST_AUTO_TEST_CASE(every_saga_ends_exactly_once_while_its_host_and_redis_are_killed) {
  const char* wanted = std::getenv("WEIR_SAGAS");
  const int count = wanted != nullptr ? std::stoi(wanted) : 2000;
  const int in_flight = std::min(count / 10, 1000);
  const std::map<int, Blow> blows = plan_blows(in_flight, count);

  RedisServer redis;
  SelfProcess host{"saga_host", {redis.url()}};
  Progress progress;
  const Client impatient{{.store = redis.url(), .deadline = 2s}};
  const auto await_ends = [&](int ends) {
    BOOST_REQUIRE_MESSAGE(eventually([&] { return progress.ended >= ends; }, 120s),
                          "the sagas stalled with " << progress.ended << " ended");
  };

  // A saga begins only when another has ended, so every blow falls on work in progress.
  std::vector<Future<Started>> sagas;
  for (int number = 0; number < count; ++number) {
    await_ends(number + 1 - in_flight);
    sagas.push_back(drive(impatient.flow(saga_name, id_of(number)), number, &progress));
    sagas.back().on_ready([&progress](const Future<Started>& /*saga*/) { ++progress.ended; });

    const auto blow = blows.find(number);
    if (blow == blows.end()) continue;
    if (blow->second == Blow::host) {
      host.replace();
      continue;
    }
    redis.kill();
    if (blow->second == Blow::redis_past_the_deadline)
      BOOST_CHECK_THROW(impatient.flow_types().get(), OutcomeUnknown);
    redis.restart();
  }
  await_ends(count);
  BOOST_TEST_MESSAGE(count << " sagas ended, and " << progress.repeated_calls << " calls were repeated");

  const Client reader{{.store = redis.url()}};
  for (int number = 0; const Future<Started>& saga : sagas) {
    check_saga(reader.flow(saga_name, id_of(number)), number, saga.get());
    ++number;
  }
  BOOST_TEST(count_runs(reader, "saga") == count);
  BOOST_TEST(count_runs(reader, "shipment") == count);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
