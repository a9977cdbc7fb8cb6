// The same parts as a Runtime puts them together, with callers on several threads.

#include "test/support/runtimes.hpp"
#include "test/threads/together.hpp"

namespace weir::test {
namespace {

constexpr int callers = 4;
constexpr int calls_each = 100;
constexpr int all_calls = callers * calls_each;

struct InMemory {
  /// Calls `call` with each number below `all_calls`.
  static void from_many_threads(const std::function<void(int)>& call) {
    together(callers, [&](int caller) {
      for (int number = 0; number < calls_each; ++number) call(caller * calls_each + number);
    });
  }

  Collected<int> handled;
  Runtime runtime{{.store = ":memory:", .lease = 1h}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runtime, InMemory)

BOOST_AUTO_TEST_CASE(a_pipeline_hands_items_between_lone_workers_and_teams) {
  std::vector<int> arrived;
  Pipeline pipeline{"teams"};
  pipeline
      .source<int>("numbers",
                   [](Sink<int>& out) {
                     for (int number = 0; number < 5000; ++number) out.put(number);
                   })
      .map("print", [](int number) { return std::to_string(number); })
      .map("parse", [](const std::string& text) { return std::stoi(text); }, {.workers = 4, .ordered = true})
      .sink("keep", [&](int number) { arrived.push_back(number); });
  BOOST_REQUIRE(runtime.run(pipeline).result().get().completed());
  BOOST_TEST(arrived == numbers(0, 5000));
}

BOOST_AUTO_TEST_CASE(a_consumers_handlers_take_each_message_once) {
  const Queue<int> queue{"numbers"};
  runtime.consume(queue, [&](MessageContext& /*context*/, int number) { handled.add(number); },
                  {.concurrency = 8});
  from_many_threads([&](int number) { runtime.enqueue(queue, number).get(); });
  runtime.queue("numbers").drained().get();
  BOOST_TEST(handled.sorted() == numbers(0, all_calls));
}

BOOST_AUTO_TEST_CASE(flows_answer_the_callers_that_wait_for_them) {
  Flow<int, int> echo{"echo"};
  echo.start_step("echo").execute([](Context& /*context*/, int number) { return complete<int>(number); });
  runtime.host(echo);
  from_many_threads([&](int number) {
    const auto flow = runtime.flow(echo, std::to_string(number));
    flow.start(number).get();
    handled.add(flow.result().get());
  });
  BOOST_TEST(handled.sorted() == numbers(0, all_calls));
}

BOOST_AUTO_TEST_CASE(segments_count_each_event_once_while_they_are_split) {
  const Log<int> events{"events"};
  const AttributeMap<int> count{"count"};
  const Processor counter = runtime.process("counter", events, [=](EventContext& context, int /*number*/) {
    context.set(count, context.key(), context.get(count, context.key()).value_or(0) + 1);
  });
  const Future<bool> scaled = counter.scale(20);
  from_many_threads([&](int number) { runtime.append(events, std::to_string(number % 10), number).get(); });
  scaled.get();
  counter.caught_up().get();
  for (int key = 0; key < 10; ++key)
    BOOST_TEST(counter.get(count, std::to_string(key)).get().value_or(0) == all_calls / 10);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
