#include <filesystem>

#include "test/embedding/all_kinds.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {
namespace {

std::ptrdiff_t count_own(const std::string& what) {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/" + what}, {});
}

/// Every wait that a limit cuts short would take at least this long, which leaves room for a loaded machine.
constexpr Duration unlimited_wait = 8s;

template <class Call>
bool is_cut_short(Call call) {
  const auto began = std::chrono::steady_clock::now();
  call();
  return std::chrono::steady_clock::now() - began < unlimited_wait;
}

/// Work whose handler heeds no stop, and goes on after its Runtime has gone.
struct StuckWork {
  ~StuckWork() { gate->open(); }

  std::shared_ptr<Gate> gate = std::make_shared<Gate>();
  AllKinds work{[held = gate] { held->hold({}); }};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(guest)

BOOST_AUTO_TEST_CASE(runtimes_in_one_process_keep_apart_and_stop_apart) {
  for (const Kind kind : all_kinds) {
    std::array<std::atomic<int>, 2> calls{};
    const AllKinds one{[&] { ++calls[0]; }};
    const AllKinds other{[&] { ++calls[1]; }};
    Runtime first{quiet_options()};
    Runtime second{quiet_options()};
    one.host(first, kind);
    other.host(second, kind);
    one.submit(first, kind);
    BOOST_REQUIRE(eventually([&] { return calls[0] == 1; }));
    first.shutdown();
    BOOST_TEST(calls[1] == 0);
    other.submit(second, kind);
    BOOST_TEST(eventually([&] { return calls[1] == 1; }));
  }
}

BOOST_AUTO_TEST_CASE(drain_and_shutdown_keep_their_limits_with_a_stuck_handler_of_any_kind) {
  for (const Kind kind : all_kinds) {
    BOOST_TEST_CONTEXT(to_string(kind)) {
      const TempDir dir;
      const StuckWork stuck;
      auto runtime = std::make_unique<Runtime>(quiet_options(dir / "weir.db"));
      stuck.work.host(*runtime, kind);
      stuck.work.submit(*runtime, kind);
      BOOST_REQUIRE(stuck.gate->reached());
      BOOST_TEST(is_cut_short([&] {
        BOOST_TEST(!runtime->drain(20ms));
        BOOST_TEST(!runtime->shutdown(200ms).abandoned.empty());
        runtime.reset();
      }));
    }
  }
}

BOOST_AUTO_TEST_CASE(drain_and_shutdown_keep_their_limits_with_a_dead_or_frozen_store) {
  for (const bool frozen : {false, true}) {
    RedisServer redis;
    const auto gate = std::make_shared<Gate>();
    const AllKinds work{[gate] { gate->hold({}); }};
    auto runtime = std::make_unique<Runtime>(quiet_options(redis.url()));
    for (const Kind kind : {Kind::pipeline, Kind::flow, Kind::queue, Kind::processor}) {
      work.host(*runtime, kind);
      work.submit(*runtime, kind);
    }
    const RunHandle job = runtime->run(work.job);
    BOOST_REQUIRE(gate->reached(5));
    frozen ? redis.freeze() : redis.kill();
    gate->open();
    const Future<Enqueued> pending = runtime->enqueue(work.queue, 2);
    BOOST_TEST(!runtime->readiness(20ms).get().ok);
    BOOST_TEST(runtime->health().ok);
    BOOST_TEST(is_cut_short([&] {
      BOOST_TEST(!runtime->drain(20ms));
      runtime->shutdown(200ms);
      runtime.reset();
    }));
    BOOST_CHECK_THROW(pending.get(30s), ShutDown);
    BOOST_CHECK_THROW(job.result().get(30s), ShutDown);
  }
}

BOOST_AUTO_TEST_CASE(a_short_limit_hastens_a_shutdown_that_a_signal_began) {
  const StuckWork stuck;
  Runtime runtime{quiet_options()};
  stuck.work.host(runtime, Kind::queue);
  stuck.work.submit(runtime, Kind::queue);
  BOOST_REQUIRE(stuck.gate->reached());
  runtime.request_shutdown();
  BOOST_REQUIRE(eventually([&] { return !runtime.readiness(30s).get().ok; }));
  BOOST_TEST(is_cut_short([&] { BOOST_TEST(runtime.shutdown(200ms).abandoned.size() == 1); }));
}

BOOST_AUTO_TEST_CASE(a_short_limit_also_ends_the_wait_for_a_stuck_continuation) {
  const StuckWork stuck;
  SharedStore store;
  Runtime runtime{{.store = ":memory:", .log = store.options().log}};
  runtime.queues().then([held = stuck.gate](const auto& /*names*/) { held->hold({}); });
  BOOST_REQUIRE(stuck.gate->reached());
  runtime.request_shutdown();
  BOOST_REQUIRE(eventually([&] { return !runtime.health().ok; }));
  BOOST_TEST(is_cut_short([&] { runtime.shutdown(200ms); }));
  BOOST_TEST(contains(store.log.all().at(0), "continuation is still going"));
}

BOOST_AUTO_TEST_CASE(a_thousand_starts_and_stops_leave_no_thread_or_descriptor) {
  const TempDir dir;
  const RedisServer redis;
  const auto start_and_stop = [&](int round) {
    std::atomic<bool> called = false;
    const AllKinds work{[&] { called = true; }};
    const std::string own = std::to_string(round);
    Runtime runtime{quiet_options(round % 100 == 1   ? dir / own
                                  : round % 100 == 2 ? redis.url() + "?prefix=" + own
                                                     : ":memory:")};
    // Most rounds are bare, as a round with work takes several times as long.
    if (round % 100 >= 10) return;
    const Kind kind = all_kinds.at(static_cast<std::size_t>(round + round / 100) % all_kinds.size());
    work.host(runtime, kind);
    work.submit(runtime, kind);
    BOOST_REQUIRE(eventually([&] { return called.load(); }));
  };
  // A sanitizer may start a thread of its own with the first.
  start_and_stop(0);
  const std::ptrdiff_t threads = count_own("task");
  const std::ptrdiff_t descriptors = count_own("fd");
  for (int round = 1; round <= 1000; ++round) start_and_stop(round);
  // Sooner than a thread that was merely left idle would end.
  BOOST_TEST(eventually([&] { return count_own("task") <= threads; }, 8s));
  BOOST_TEST(eventually([&] { return count_own("fd") <= descriptors; }));
}

BOOST_AUTO_TEST_CASE(each_runtime_logs_to_its_own_sink) {
  const StuckWork stuck;
  SharedStore noisy;
  SharedStore calm;
  Runtime runtime{{.store = ":memory:", .log = noisy.options().log}};
  Runtime{{.store = ":memory:", .log = calm.options().log}}.shutdown();
  runtime.run(stuck.work.pipeline, "id");
  BOOST_REQUIRE(stuck.gate->reached());
  runtime.shutdown(50ms);
  BOOST_TEST(std::ranges::any_of(noisy.log.all(),
                                 [](const std::string& line) { return contains(line, "id/part"); }));
  BOOST_TEST(calm.log.size() == 0);
}

BOOST_AUTO_TEST_CASE(readiness_follows_the_store_and_a_drain_and_health_only_a_shutdown) {
  RedisServer redis;
  Runtime runtime{quiet_options(redis.url())};
  const Client client{quiet_options(redis.url()).for_client()};
  BOOST_TEST(runtime.readiness(30s).get().ok);
  redis.freeze();
  BOOST_TEST(contains(client.readiness(20ms).get().reason, redis.address()));
  redis.thaw();
  BOOST_TEST(client.readiness(30s).get().ok);

  runtime.drain(30s);
  BOOST_TEST(runtime.readiness().get().reason == "it takes no new work");
  BOOST_TEST(runtime.health().ok);
  runtime.shutdown();
  BOOST_TEST(runtime.health().reason == "it has shut down");
  BOOST_TEST(!runtime.readiness().get().ok);
}

BOOST_AUTO_TEST_CASE(handles_that_outlive_their_runtime_throw) {
  const AllKinds work{[] {}};
  auto runtime = std::make_unique<Runtime>(quiet_options());
  const Consumer consumer = runtime->consume(work.queue, [](int /*value*/) {});
  const Processor processor = runtime->process("work", work.log, [](int /*value*/) {});
  const auto flow = runtime->flow(work.flow, "id");
  const QueueHandle queue = runtime->queue("work");
  const auto log = runtime->log(work.log);
  const JobInstance job = runtime->job("id");
  const RunHandle run = runtime->run(work.pipeline);
  run.result().get();
  runtime.reset();

  BOOST_CHECK_THROW(consumer.pause(), ShutDown);
  BOOST_CHECK_THROW(consumer.resume(), ShutDown);
  BOOST_CHECK_THROW(processor.resume(), ShutDown);
  BOOST_CHECK_THROW(processor.status().get(30s), ShutDown);
  BOOST_CHECK_THROW(processor.caught_up().get(30s), ShutDown);
  BOOST_CHECK_THROW(flow.start().get(30s), ShutDown);
  BOOST_CHECK_THROW(flow.result().get(30s), ShutDown);
  BOOST_CHECK_THROW(queue.enqueue(work.queue.message(1)).get(30s), ShutDown);
  BOOST_CHECK_THROW(queue.drained().get(30s), ShutDown);
  BOOST_CHECK_THROW(log.follow({}).get(30s), ShutDown);
  BOOST_CHECK_THROW(job.latest().get(30s), ShutDown);
  BOOST_CHECK_THROW(run.cancel().get(30s), ShutDown);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
