#include <random>

#include "test/actors/pipeline/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(edges, Fixture)

BOOST_AUTO_TEST_CASE(items_pass_in_order_through_map_filter_flat_map_and_batch) {
  Collected<std::vector<int>> batches;
  count_to(pipeline, 6)
      .map("double", [](int value) { return 2 * value; })
      .filter("small", [](int value) { return value < 8; })
      .flat_map("pair", [](int value) { return std::vector{value, value + 1}; })
      .batch("threes", {.size = 3})
      .sink("collect", batches.adder());
  BOOST_TEST(run().completed());
  BOOST_TEST((batches.all() == std::vector<std::vector<int>>{{0, 1, 2}, {3, 4, 5}, {6, 7}}));
}

BOOST_AUTO_TEST_CASE(items_may_be_move_only_and_a_handler_may_return_a_future) {
  Collected<int> seen;
  count_to(pipeline, 3)
      .map("later", [](int value) -> Future<int> { co_return value + 1; })
      .map("box", [](int value) { return std::make_unique<int>(value); })
      .batch("all", {})
      .sink("collect", [&](const std::vector<std::unique_ptr<int>>& boxes) {
        for (const auto& box : boxes) seen.add(*box);
      });
  BOOST_TEST(run().completed());
  BOOST_TEST(seen.all() == numbers(1, 4));
}

BOOST_AUTO_TEST_CASE(a_batch_is_emitted_when_its_time_is_up) {
  Gate rest;
  Collected<std::vector<int>> batches;
  pipeline
      .source<int>("two",
                   [&](Sink<int>& out) {
                     out.put(1);
                     rest.pass();
                     out.put(2);
                   })
      .batch("batch", {.size = 10, .within = 3s})
      .sink("collect", batches.adder());
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  skip(3s);
  BOOST_TEST(eventually([&] { return batches.size() == 1; }));
  rest.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST((batches.all() == std::vector<std::vector<int>>{{1}, {2}}));
}

BOOST_AUTO_TEST_CASE(every_subscriber_gets_every_item_and_one_of_its_workers_takes_it) {
  Collected<int> left;
  Collected<int> right;
  const auto source = count_to(pipeline, 5000);
  source.sink("left", left.adder(), {.capacity = 3});
  source.sink("right", right.adder(), {.workers = 4});
  BOOST_TEST(run().completed());
  BOOST_TEST(left.all() == numbers(0, 5000));
  BOOST_TEST(right.sorted() == numbers(0, 5000));
}

BOOST_AUTO_TEST_CASE(the_slowest_subscriber_sets_the_pace_and_edges_are_served_in_order) {
  Gate slow;
  const auto source = count_to(pipeline, 100);
  source.sink("first", [](int) {});
  source.consume("slow",
                 [&](Source<int>& in) {
                   slow.pass();
                   in.close();
                 },
                 {.capacity = 4});
  source.sink("last", [](int) {});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(
      eventually([&] { return metrics(run, "first").consumed == 5 && metrics(run, "last").consumed == 4; }));
  BOOST_TEST(metrics(run, "count").produced == 4U);
  slow.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(metrics(run, "last").consumed == 100U);
}

BOOST_AUTO_TEST_CASE(fan_in_keeps_each_workers_order_and_an_item_by_two_routes_arrives_twice) {
  Collected<int> seen;
  const auto low = count_to(pipeline, 2000);
  const auto high = count_to(pipeline, 4000, 2000, "high");
  low.merge(low)
      .merge(high)
      .merge(low.map("negate", [](int value) { return -value - 1; }))
      .sink("collect", seen.adder());
  BOOST_TEST(run().completed());
  BOOST_TEST(seen.sorted() == numbers(-2000, 4000));
  std::vector<int> from_high = seen.all();
  std::erase_if(from_high, [](int value) { return value < 2000; });
  BOOST_TEST(from_high == numbers(2000, 4000));
}

BOOST_AUTO_TEST_CASE(a_full_queue_suspends_the_emitter_and_a_try_answers_full) {
  Gate reader;
  std::atomic<int> accepted = 0;
  Collected<int> seen;
  pipeline
      .source<int>("source",
                   [&](Sink<int>& out) {
                     for (int value = 0; out.try_put(value); value = ++accepted) continue;
                     out.put(accepted);
                   })
      .consume("reader",
               [&](Source<int>& in) {
                 reader.pass();
                 for (const int value : in) seen.add(value);
               },
               {.capacity = 5});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(eventually([&] { return metrics(run, "source").stalls == 2; }));
  BOOST_TEST(accepted == 5);
  BOOST_TEST(metrics(run, "reader").queue_depth == 5U);
  reader.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(seen.all() == numbers(0, 6));
}

BOOST_AUTO_TEST_CASE(an_item_reaches_an_idle_reader_although_its_emitter_then_blocks) {
  constexpr int rounds = 2000;
  std::atomic<int> arrived = 0;
  pipeline
      .source<int>("source",
                   [&](Sink<int>& out) {
                     for (int round = 1; round <= rounds; ++round) {
                       out.put(round);
                       arrived.wait(round - 1);
                     }
                   })
      .map("pass", [](int round) { return round; })
      .sink("sink", [&](int round) {
        arrived = round;
        arrived.notify_one();
      });
  BOOST_TEST(run().completed());
  BOOST_TEST(arrived == rounds);
}

BOOST_AUTO_TEST_CASE(no_worker_hoards_items_while_its_siblings_idle) {
  Gate all;
  count_to(pipeline, 8).sink("block", [&](int) { all.pass(); }, {.workers = 8});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(all.reached(8));
  all.open();
  BOOST_TEST(wait(run).completed());
}

BOOST_AUTO_TEST_CASE(several_workers_can_emit_in_input_order) {
  Gate first;
  std::atomic<int> handled = 0;
  Collected<int> seen;
  count_to(pipeline, 3000)
      .flat_map("uneven",
                [&](int value) {
                  if (value == 0) first.pass();
                  if (++handled == 3) first.open();
                  return value % 3 == 0 ? std::vector{value, value + 1, value + 2} : std::vector<int>{};
                },
                {.workers = 4, .ordered = true})
      .sink("collect", seen.adder());
  BOOST_TEST(run().completed());
  BOOST_TEST(seen.all() == numbers(0, 3000));
}

BOOST_AUTO_TEST_CASE(item_nothing_yet_and_end_of_stream_are_distinct_and_the_end_repeats) {
  Gate source;
  Collected<TakeStatus> seen;
  pipeline
      .source<std::string>("source",
                           [&](Sink<std::string>& out) {
                             source.pass();
                             out.put("");
                           })
      .consume("reader", [&](Source<std::string>& in) {
        seen.add(in.try_take().status);
        seen.add(in.take_for(2s).status);
        source.open();
        for (int takes = 0; takes < 3; ++takes) seen.add(in.take().status);
        seen.add(in.try_take().status);
      });
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  skip(2s);
  BOOST_TEST(wait(run).completed());
  using enum TakeStatus;
  BOOST_TEST((seen.all() ==
              std::vector{nothing_yet, nothing_yet, item, end_of_stream, end_of_stream, end_of_stream}));
}

BOOST_AUTO_TEST_CASE(the_stream_ends_for_every_worker_only_when_every_edge_has_closed) {
  Gate late;
  std::atomic<int> ends = 0;
  count_to(pipeline, 3)
      .merge(pipeline.source<int>("late", [&](Sink<int>&) { late.pass(); }))
      .consume("reader",
               [&](Source<int>& in) {
                 while (in.take()) continue;
                 ++ends;
               },
               {.workers = 3});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(reaches(run, "count", State::completed));
  BOOST_TEST(ends == 0);
  late.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(ends == 3);
}

BOOST_AUTO_TEST_CASE(closing_twice_does_nothing_and_even_a_waiting_emit_then_fails) {
  Gate closer;
  Gate reader;
  std::atomic<int> refused = 0;
  Collected<int> seen;
  pipeline
      .source<int>("source",
                   [&](TaskContext& context, Sink<int>& out) {
                     try {
                       if (context.worker() == 1) {
                         closer.pass();
                         out.close();
                         out.close();
                       }
                       for (;;) out.put(context.worker());
                     } catch (const OutputClosed&) {
                       if (++refused == 2) reader.open();
                     }
                   },
                   {.workers = 2})
      .consume("reader",
               [&](Source<int>& in) {
                 reader.pass();
                 for (const int value : in) seen.add(value);
               },
               {.capacity = 1});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(eventually([&] { return metrics(run, "source").stalls == 1; }));
  closer.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(seen.all() == std::vector{0});
}

BOOST_AUTO_TEST_CASE(a_failed_source_never_causes_end_of_stream) {
  Gate reading;
  std::atomic<TakeStatus> last = TakeStatus::item;
  pipeline
      .source<int>("source",
                   [&](Sink<int>& out) {
                     out.put(1);
                     reading.pass();
                     throw std::runtime_error{"broken"};
                   })
      .consume("reader", [&](Source<int>& in) {
        while ((last = in.take().status) == TakeStatus::item) reading.open();
      });
  const Outcome outcome = run();
  BOOST_TEST(to_string(outcome.failures.at(0)) == "task \"source\" failed: broken");
  BOOST_TEST(outcome.failures.at(0).is<std::runtime_error>());
  BOOST_TEST(last.load() == TakeStatus::stopped);
}

BOOST_AUTO_TEST_CASE(returning_before_the_end_of_the_input_fails_as_an_early_exit) {
  count_to(pipeline, 10).consume("lazy", [](Source<int>& in) { in.take(); });
  const Failure failure = run().failures.at(0);
  BOOST_TEST(failure.kind == FailureKind::early_exit);
  BOOST_TEST(failure.task == "lazy");
  BOOST_TEST(contains(failure.message, "\"count\""));
}

BOOST_AUTO_TEST_CASE(closing_the_input_completes_a_task_and_every_source_left_without_readers) {
  std::atomic<StopReason> reason = StopReason::none;
  pipeline
      .source<int>("idle",
                   [&](TaskContext& context, Sink<int>& out) {
                     out.put(1);
                     try {
                       context.sleep_for(forever);
                     } catch (const Stopped&) {
                       reason = context.stop_reason();
                     }
                   })
      .map("pass", [](int value) { return value; })
      .consume("head", [](Source<int>& in) {
        in.take();
        in.close();
      });
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(wait(run).completed());
  for (const TaskStatus& task : run.snapshot().tasks) BOOST_TEST(task.state == State::completed);
  BOOST_TEST(reason.load() == StopReason::no_readers);
}

BOOST_AUTO_TEST_CASE(a_task_that_closed_its_output_goes_on_after_its_readers_have_completed) {
  Gate rest;
  std::atomic<int> count = 0;
  count_to(pipeline, 5000)
      .transform<int>("preview",
                      [&](Source<int>& in, Sink<int>& out) {
                        out.close();
                        rest.pass();
                        while (in.take()) ++count;
                      })
      .sink("show", [](int) {});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(reaches(run, "show", State::completed));
  rest.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(count == 5000);
}

BOOST_AUTO_TEST_CASE(a_take_can_be_given_up_and_a_per_item_handler_can_close_its_input) {
  Gate source;
  std::stop_source give_up;
  const auto endless = pipeline.source<int>("endless", [&](Sink<int>& out) {
    source.pass();
    for (;;) out.put(1);
  });
  endless.sink("first", [](TaskContext& context, int) { context.close_input(); });
  endless.consume("impatient", [&](Source<int>& in) {
    if (in.take(give_up.get_token()).status == TakeStatus::nothing_yet) source.open();
    in.close();
  });
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(eventually([&] { return metrics(run, "impatient").waits == 1; }));
  give_up.request_stop();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(metrics(run, "first").consumed == 1U);
}

BOOST_AUTO_TEST_CASE(each_worker_gets_a_handler_of_its_own_from_a_factory) {
  std::atomic<int> made = 0;
  std::atomic<int> total = 0;
  count_to(pipeline, 100)
      .sink("sum", per_worker([&] {
              ++made;
              return [&total, own = std::make_unique<int>(0)](int value) mutable { total += * own = value; };
            }),
            {.workers = 3});
  BOOST_TEST(run().completed());
  BOOST_TEST(made == 3);
  BOOST_TEST(total == 4950);
}

BOOST_AUTO_TEST_CASE(random_graphs_deliver_every_item_once_per_route) {
  Runtime runtime{{.store = ":memory:"}};
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random{seed};
    const auto below = [&](std::size_t bound) { return static_cast<int>(random() % bound); };
    const auto any_options = [&] { return TaskOptions{.workers = 1 + below(3), .capacity = 1 + below(20)}; };
    Pipeline graph{"random"};
    std::vector<std::pair<Stream<int>, long>> routes{{count_to(graph, 300), 1}};
    for (int task = 0; task < 5; ++task) {
      const int first = below(routes.size());
      const int second = below(routes.size());
      const long count = routes[first].second + (first == second ? 0 : routes[second].second);
      const auto input = routes[first].first.merge(routes[second].first);
      routes.emplace_back(
          input.map(std::to_string(task), [](int value) { return value; }, any_options()), count);
    }
    Stream<int> all = routes.front().first;
    long expected = 0;
    for (const auto& [stream, count] : routes) {
      all = all.merge(stream);
      expected += count * 299 * 300 / 2;
    }
    std::atomic<long> sum = 0;
    all.sink("sum", [&](int value) { sum += value; }, any_options());
    BOOST_TEST(wait(runtime.run(graph)).completed(), "seed " << seed);
    BOOST_TEST(sum == expected, "seed " << seed);
  }
}

BOOST_AUTO_TEST_SUITE_END()
