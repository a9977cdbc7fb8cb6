#include <optional>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <weir/detail/ring.hpp>

namespace weir::detail {

BOOST_AUTO_TEST_SUITE(ring)

BOOST_AUTO_TEST_CASE(buffers_of_any_length_arrive_as_they_were_put_and_leave_their_source_empty) {
  RingOf<std::string> ring{3};
  std::optional<std::string> slot;
  for (std::size_t at = 0; at < 200; ++at) {
    const std::string sent(at * at % 67, static_cast<char>('a' + at % 26));
    std::string item = sent;
    BOOST_REQUIRE(ring.push(item));
    BOOST_TEST(item.empty());
    BOOST_REQUIRE(ring.pop(slot));
    BOOST_TEST(*slot == sent);
    BOOST_TEST(slot->capacity() <= sent.capacity());
  }
}

BOOST_AUTO_TEST_CASE(a_used_buffer_goes_back_to_the_writer_unless_it_is_large) {
  const auto capacity_that_comes_back = [](std::size_t size) {
    RingOf<std::vector<char>> ring{1};
    std::optional<std::vector<char>> slot;
    std::vector<char> item;
    for (int round = 0; round < 3; ++round) {
      item = std::vector<char>(size);
      BOOST_REQUIRE(ring.push(item) && ring.pop(slot));
    }
    return item.capacity();
  };
  BOOST_TEST(capacity_that_comes_back(100) == 100U);
  BOOST_TEST(capacity_that_comes_back(2 << 20) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::detail
