#include <array>

#include "actors/parcel_stack.hpp"
#include "actors/pipeline/input_queue.hpp"
#include "test/support/runtimes.hpp"
#include "test/threads/together.hpp"

namespace weir::test {
namespace {

constexpr int items_each = 5000;

/// Long enough to own memory, which the ring trades between its ends.
std::string as_item(int number) { return std::to_string(number) + std::string(number % 50, ' '); }

struct NumberedParcel final : Parcel {
  explicit NumberedParcel(int given) : number{given} {}
  void open(ActorBase& /*receiver*/) override {}
  int number;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(queues)

BOOST_AUTO_TEST_CASE(a_ring_passes_buffers_in_order_from_one_thread_to_another) {
  detail::RingOf<std::string> ring{64};
  std::vector<int> taken;
  together(2, [&](int thread) {
    std::optional<std::string> slot;
    for (int number = 0; number < items_each; ++number) {
      std::string item = as_item(number);
      while (!(thread == 0 ? ring.push(item) : ring.pop(slot))) std::this_thread::yield();
      if (thread == 1) taken.push_back(std::stoi(*slot));
    }
  });
  BOOST_TEST(taken == numbers(0, items_each));
}

BOOST_AUTO_TEST_CASE(an_input_queue_gives_each_item_to_one_of_the_readers_that_sleep_on_it) {
  InputQueue queue{detail::item_type<std::string>.make_ring(16), 2, false};
  std::array<Signal, 5> signals;
  const std::atomic<bool> closed = false;
  const auto write = [&](int writer) {
    for (int number = writer * items_each; number < (writer + 1) * items_each; ++number) {
      std::string item = as_item(number);
      while (queue.push(&item, false, {}, closed) == InputQueue::Push::full)
        queue.writers().wait(signals.at(writer), [&] { return queue.has_room(); });
    }
    queue.close_edge();
  };
  Collected<int> taken;
  const auto read = [&](Signal& signal) {
    std::optional<std::string> slot;
    for (int pops = 0; !queue.drained();) {
      Receipt receipt;
      if (!queue.pop(&slot, receipt)) {
        queue.readers().wait(signal, [&] { return queue.depth() > 0 || queue.drained(); });
      } else if (++pops % 10 == 0) {
        queue.give_back(&slot, std::move(receipt), false);
      } else {
        taken.add(std::stoi(*slot));
      }
    }
    queue.readers().wake_all();
  };
  together(5, [&](int thread) { thread < 2 ? write(thread) : read(signals.at(thread)); });
  BOOST_TEST(taken.sorted() == numbers(0, 2 * items_each));
}

BOOST_AUTO_TEST_CASE(a_mailbox_keeps_the_order_of_each_sender) {
  ParcelStack parcels;
  std::array<std::vector<int>, 3> received;
  together(4, [&](int thread) {
    if (thread < 3) {
      for (int number = 0; number < items_each; ++number)
        parcels.push(std::make_unique<NumberedParcel>(thread * items_each + number));
      return;
    }
    for (int left = 3 * items_each; left > 0; std::this_thread::yield()) {
      parcels.drain([&](Parcel& parcel) {
        const int number = static_cast<NumberedParcel&>(parcel).number;
        received.at(number / items_each).push_back(number % items_each);
        --left;
      });
    }
  });
  for (const std::vector<int>& from_one : received) BOOST_TEST(from_one == numbers(0, items_each));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
