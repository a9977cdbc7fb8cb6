#include <weir/limits.hpp>

#include "persistence/pipeline/run_queries.hpp"
#include "persistence/reading.hpp"
#include "test/persistence/fixtures.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(queries, StoreIn<Memory>)

BOOST_AUTO_TEST_CASE(a_history_of_several_pages_is_read_whole) {
  const RunLayout run{"run"};
  messages::HistoryEntry entry;
  entry.set_detail(std::string(limits::batch_size / 2, 'v'));
  for (std::uint64_t number = 1; number <= 7; ++number) {
    entry.set_number(number);
    store->commit({.scope = run.scope(), .writes = {Append{run.history(), entry.SerializeAsString()}}});
  }
  const std::vector<HistoryEntry> history = read_history(store, run).get();
  BOOST_REQUIRE_EQUAL(history.size(), 7U);
  for (std::size_t at = 0; at < history.size(); ++at) BOOST_TEST(history[at].number == at + 1);
}

BOOST_AUTO_TEST_CASE(records_of_several_pages_are_each_visited_with_their_place) {
  for (const char key : {'a', 'b', 'd', 'e', 'f'}) write({Put{{key}, std::string(limits::batch_size, key)}});
  std::string visited;
  for_each_record(
      store, scope, {"a", "b", "c", "d", "e", "f"},
      [&](std::size_t at, const std::string& value) { visited += std::to_string(at) + value.front(); })
      .get();
  BOOST_TEST(visited == "0a1b3d4e5f");
}

BOOST_AUTO_TEST_SUITE_END()
