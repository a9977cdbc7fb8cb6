#include <array>

#include "actors/thread_pool.hpp"
#include "test/support/runtimes.hpp"
#include "test/threads/together.hpp"

namespace weir::test {
namespace {

constexpr int future_rounds = 200;

Future<int> sum_of(std::vector<Future<int>> parts) {
  int sum = 0;
  for (const Future<int>& part : parts) sum += co_await part;
  co_return sum;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(futures)

BOOST_AUTO_TEST_CASE(of_writers_that_race_one_wins_and_every_reader_sees_its_value) {
  for (int round = 0; round < future_rounds; ++round) {
    const Promise<std::string> promise;
    std::array<std::string, 4> seen;
    together(4, [&](int thread) {
      if (thread < 2) promise.set_value(std::string(100, static_cast<char>('a' + thread)));
      seen.at(thread) = promise.future().get();
    });
    BOOST_REQUIRE(std::ranges::count(seen, promise.future().get()) == 4);
  }
}

BOOST_AUTO_TEST_CASE(a_continuation_that_races_with_the_result_runs_once) {
  for (int round = 0; round < future_rounds; ++round) {
    const Promise<int> promise;
    std::array<int, 3> calls{};
    together(4, [&](int thread) {
      if (thread == 3) return promise.set_value(1);
      promise.future().then([&calls, thread](int value) { calls.at(thread) += value; }).get();
    });
    BOOST_REQUIRE(std::ranges::count(calls, 1) == 3);
  }
}

BOOST_AUTO_TEST_CASE(a_future_fails_when_the_last_of_its_promises_is_dropped_on_any_thread) {
  for (int round = 0; round < future_rounds; ++round) {
    std::vector<std::optional<Promise<int>>> copies(3, Promise<int>{});
    const Future<int> future = copies.front()->future();
    together(3, [&](int thread) { copies[thread].reset(); });
    BOOST_REQUIRE_THROW(future.get(), ShutDown);
  }
}

BOOST_AUTO_TEST_CASE(a_coroutine_keeps_its_state_as_it_passes_between_threads) {
  const ThreadPool pool{4};
  for (int round = 0; round < future_rounds; ++round) {
    std::vector<Promise<int>> promises;
    std::vector<Future<int>> parts;
    parts.reserve(3);
    for (int part = 0; part < 3; ++part) parts.push_back(promises.emplace_back(pool.executor()).future());
    const Future<int> sum = sum_of(parts);
    together(3, [&](int thread) { promises[thread].set_value(1 << thread); });
    BOOST_REQUIRE(sum.get() == 7);
  }
  BOOST_TEST(pool.stop(60s));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
