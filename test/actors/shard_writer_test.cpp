#include "actors/flow/shard_writer.hpp"

#include <boost/test/unit_test.hpp>

using weir::flow::ShardWriter;

BOOST_AUTO_TEST_SUITE(shard_writer)

BOOST_AUTO_TEST_CASE(large_calls_stop_the_reading_until_their_effects_are_in_a_commit) {
  ShardWriter writer;
  const std::uint64_t first = writer.issue_receipt({1, 0}, ShardWriter::most_held_size - 1);
  BOOST_TEST(writer.has_room_for_calls());
  writer.issue_receipt({2, 0}, 1);
  weir::flow::Flush flush{"run"};
  flush.receipts.push_back(first);
  writer.add(std::move(flush));
  BOOST_TEST(!writer.has_room_for_calls());
  writer.take_batch();
  BOOST_TEST(writer.has_room_for_calls());
}

BOOST_AUTO_TEST_CASE(a_shelved_call_stays_in_the_inbox_and_takes_no_room) {
  ShardWriter writer;
  const std::uint64_t receipt = writer.issue_receipt({1, 0}, ShardWriter::most_held_size);
  writer.shelve(receipt);
  writer.take_batch();
  BOOST_TEST(writer.has_room_for_calls());
  BOOST_TEST(!writer.settled_through({1, 0}));
  writer.return_receipt(receipt);
  writer.take_batch();
  BOOST_TEST(writer.has_room_for_calls());
  BOOST_TEST(writer.settled_through({1, 0}));
}

BOOST_AUTO_TEST_SUITE_END()
