#include "core/flow/flow_records.hpp"

#include <boost/test/unit_test.hpp>

namespace weir::test {

BOOST_AUTO_TEST_SUITE(flow_records)

BOOST_AUTO_TEST_CASE(an_execution_in_an_unknown_stage_counts_as_damaged) {
  messages::Execution execution;
  execution.set_stage(messages::Execution::EXECUTE);
  BOOST_TEST(flow::status_of(execution).stage == "execute");
  execution.set_stage(static_cast<messages::Execution::Stage>(messages::Execution::Stage_ARRAYSIZE));
  BOOST_CHECK_THROW(flow::status_of(execution), DecodeError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
