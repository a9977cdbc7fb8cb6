#include <boost/test/unit_test.hpp>

#include <weir/clock.hpp>
#include <weir/codec.hpp>
#include <weir/future.hpp>

#include "messages/values.pb.h"

using namespace weir;
using namespace std::chrono_literals;

namespace {

template <class T>
T round_trip(const T& value) {
  return Codec<T>::decode(Codec<T>::encode(value));
}

Future<int> add_one(Future<int> value) { co_return 1 + co_await value; }

}  // namespace

BOOST_AUTO_TEST_SUITE(values)

BOOST_AUTO_TEST_CASE(codecs_give_back_what_they_were_given) {
  BOOST_TEST(round_trip(-5) == -5);
  BOOST_TEST(round_trip(UINT64_MAX) == UINT64_MAX);
  BOOST_TEST(round_trip(0.1F) == 0.1F);
  const std::vector<std::vector<std::string>> nested{{}, {"", std::string{"\0\xff", 2}}};
  BOOST_TEST((round_trip(nested) == nested));
  messages::List list;
  list.add_elements("one");
  BOOST_TEST(round_trip(list).elements(0) == "one");
  BOOST_TEST(Codec<int>::encode(258) == std::string("\2\1\0\0\0\0\0\0", 8));
}

BOOST_AUTO_TEST_CASE(bytes_of_another_type_or_range_do_not_decode) {
  BOOST_CHECK_THROW(Codec<int>::decode("abc"), DecodeError);
  BOOST_CHECK_THROW(Codec<std::int8_t>::decode(Codec<int>::encode(300)), DecodeError);
  BOOST_CHECK_THROW(Codec<std::vector<int>>::decode("\xff"), DecodeError);
}

BOOST_AUTO_TEST_CASE(a_future_passes_its_first_result_down_a_chain) {
  const Promise<int> promise;
  const Future<std::string> text =
      promise.future().then([](int value) -> Future<int> { co_return 2 * value; }).then([](int value) {
        return std::to_string(value);
      });
  const Future<int> awaited = add_one(promise.future());
  BOOST_CHECK_THROW(text.get(0s), TimedOut);
  promise.set_value(21);
  promise.set_value(0);
  BOOST_TEST(text.get() == "42");
  BOOST_TEST(awaited.get() == 22);
}

BOOST_AUTO_TEST_CASE(an_error_skips_continuations_and_a_dropped_promise_is_one) {
  const Future<int> dropped = Promise<int>{}.future();
  BOOST_CHECK_THROW(dropped.then([](int) { throw TimedOut{"not reached"}; }).get(), ShutDown);
  BOOST_CHECK_THROW(add_one(dropped).get(), ShutDown);
}

BOOST_AUTO_TEST_CASE(a_coroutines_result_comes_after_its_locals_are_destroyed) {
  const auto hold_until = [](std::shared_ptr<int> argument, Future<void> gate) -> Future<void> {
    const std::vector local{argument};
    co_await gate;
  };
  const auto held = std::make_shared<int>();
  const Promise<void> gate;
  const Future<long> holders = hold_until(held, gate.future()).then([&] { return held.use_count(); });
  gate.set_value();
  BOOST_TEST(holders.get() == 1);
}

BOOST_AUTO_TEST_CASE(time_saturates) {
  const Time now{1000s};
  BOOST_TEST((later(now, 1.5s) == now + 1500ms));
  BOOST_TEST((later(now, -1s) == now));
  BOOST_TEST((later(now, forever) == never));
  BOOST_TEST((later(now, std::chrono::hours::max()) == never));
  BOOST_TEST((later(never, 1s) == never));
}

BOOST_AUTO_TEST_CASE(timers_fire_in_order_unless_they_are_dropped) {
  ManualClock clock;
  std::string fired;
  const Timer second = clock.after(2s, [&] { fired += 'b'; });
  const Timer first = clock.after(1s, [&] { fired += 'a'; });
  const Timer late = clock.after(3s, [&] { fired += 'c'; });
  Timer dropped = clock.after(1s, [&] { fired += 'x'; });
  dropped = {};
  clock.advance(2s);
  BOOST_TEST(fired == "ab");
  BOOST_TEST(clock.has_timer_in(1s));
}

BOOST_AUTO_TEST_CASE(the_system_clock_wakes_for_an_earlier_timer_and_never_early) {
  const std::shared_ptr<Clock> clock = make_system_clock();
  const Timer distant = clock->after(1h, [] {});
  const Time due = later(clock->now(), 2ms);
  const Promise<Time> fired;
  const Timer near = clock->at(due, [fired, source = clock.get()] { fired.set_value(source->now()); });
  BOOST_TEST((fired.future().get(60s) >= due));
}

BOOST_AUTO_TEST_SUITE_END()
