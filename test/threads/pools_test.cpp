#include "actors/thread_pool.hpp"
#include "test/support/runtimes.hpp"
#include "test/threads/together.hpp"

namespace weir::test {
namespace {

/// ThreadSanitizer cannot see into `wait`, which is in the compiled standard library.
bool opens(const std::latch& latch) {
  return eventually([&] { return latch.try_wait(); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pools)

BOOST_AUTO_TEST_CASE(each_job_runs_once_however_it_was_given) {
  constexpr std::size_t each = 2000;
  const ThreadPool pool{8};
  std::vector<int> runs(3 * each);
  std::latch ended{3 * each};
  together(3, [&](int thread) {
    for (std::size_t number = thread * each; number < (thread + 1) * each; ++number) {
      const auto job = [&, number] {
        ++runs[number];
        ended.count_down();
      };
      std::optional<ThreadPool::Cork> cork;
      if (thread == 0) cork.emplace(pool);
      if (thread < 2) {
        pool.run(job);
      } else if (pool.queue(job)) {
        pool.wake();
      }
    }
  });
  BOOST_REQUIRE(opens(ended));
  BOOST_TEST(std::ranges::count(runs, 1) == std::ssize(runs));
  BOOST_TEST(pool.stop(60s));
}

BOOST_AUTO_TEST_CASE(a_pool_grows_while_its_jobs_are_blocked_and_no_further_than_its_limit) {
  const ThreadPool pool{32};
  Gate gate;
  for (int job = 0; job < 32; ++job) pool.run([&] { gate.pass(); });
  BOOST_TEST(gate.reached(32));
  BOOST_TEST(!pool.try_run([] {}));
  gate.open();
  BOOST_TEST(pool.stop(60s));
}

BOOST_AUTO_TEST_CASE(jobs_that_wait_for_later_jobs_make_room_for_them) {
  const ThreadPool pool{64};
  std::vector<Promise<int>> links(20);
  for (std::size_t link = 0; link + 1 < links.size(); ++link)
    pool.run([&, link] { links[link].set_value(links[link + 1].future().get() + 1); });
  pool.run([&] { links.back().set_value(1); });
  BOOST_TEST(links.front().future().get() == 20);
  BOOST_TEST(pool.stop(60s));
}

BOOST_AUTO_TEST_CASE(a_clock_calls_every_timer_that_is_kept_while_others_are_dropped) {
  constexpr std::size_t each = 500;
  std::latch kept{3 * each};
  std::vector<int> calls(3 * each);
  const auto clock = make_system_clock();
  std::vector<Timer> timers(3 * each);
  together(3, [&](int thread) {
    for (std::size_t number = thread * each; number < (thread + 1) * each; ++number) {
      const Timer dropped = clock->after(Duration::zero(), [] {});
      timers[number] = clock->after(Duration::zero(), [&, number] {
        ++calls[number];
        kept.count_down();
      });
    }
  });
  BOOST_REQUIRE(opens(kept));
  BOOST_TEST(std::ranges::count(calls, 1) == std::ssize(calls));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
