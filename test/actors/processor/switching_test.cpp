// Pausing and resuming a processor in one process.

#include "test/support/runtimes.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Switched : SharedStore {
  Processor process() { return runtime.process("p", events, seen.adder(), {.segments = 4}); }

  const Log<int> events{"events"};
  Collected<int> seen;
  Runtime runtime{options()};
  const Processor processor = process();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(switching, Switched)

BOOST_AUTO_TEST_CASE(a_processor_can_be_resumed_the_moment_that_its_pause_is_answered) {
  for (const int value : numbers(0, 30)) {
    runtime.log(events).append({{"key", value}}).get();
    processor.pause().then([&] { processor.resume(); }).get(60s);
  }
  processor.caught_up().get(60s);
  BOOST_TEST(seen.all() == numbers(0, 30));
}

BOOST_AUTO_TEST_CASE(a_pause_frees_the_name_and_a_resume_needs_it_free) {
  BOOST_CHECK_THROW(process(), Conflict);
  processor.pause().get(60s);
  const Processor other = process();
  BOOST_CHECK_THROW(processor.resume(), Conflict);
  other.pause().get(60s);
  processor.resume();
  BOOST_TEST(eventually([&] { return processor.held().size() == 4; }));
}

BOOST_AUTO_TEST_CASE(a_limit_on_segments_that_is_set_during_a_pause_holds_after_it) {
  processor.pause().get(60s);
  BOOST_TEST(processor.held().empty());
  processor.set_max_segments(1);
  processor.resume();
  // It is answered once the instance has taken its whole share.
  BOOST_TEST(processor.claim(2).get(60s));
  BOOST_TEST(eventually([&] { return processor.held().size() == 1; }));
}

BOOST_AUTO_TEST_SUITE_END()
