#include "test/actors/pipeline/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

struct Checkpointing : Fixture {
  /// Emits [0, end), with a checkpoint after every `step` items.
  Stage<void, int> resumable(int end, int step, TaskId name = "source") {
    return pipeline.resumable_source<int, int>(std::move(name),
                                               [this, end, step](ResumableSink<int, int>& out) {
                                                 const int first = out.resume_from().value_or(0);
                                                 resumed_at.add(first);
                                                 for (int value = first; value < end; ++value) {
                                                   out.put(value);
                                                   if ((value + 1) % step == 0) out.checkpoint(value + 1);
                                                 }
                                               });
  }

  /// Throws the first time that it is given `bad`.
  void fail_once_at(int bad, int value) {
    if (value == bad && !failed.exchange(true)) throw Error{"once"};
  }

  Collected<int> resumed_at;
  std::atomic<bool> failed = false;
  const TaskOptions stateless{.stateless = true};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(checkpoints, Checkpointing)

BOOST_AUTO_TEST_CASE(a_source_resumes_from_the_last_checkpoint_whose_items_had_all_finished) {
  resumable(100, 10).sink("sink", [this](int value) { fail_once_at(57, value); }, stateless);
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 50}));
}

BOOST_AUTO_TEST_CASE(items_are_followed_through_filter_flat_map_batch_and_broadcast) {
  Gate quick_is_done;
  std::atomic<int> quick = 0;
  const auto halves =
      resumable(100, 10)
          .filter(
              "even", [](int value) { return value % 2 == 0; }, stateless)
          .flat_map("pair", [](int value) { return std::vector{value, value + 1}; }, stateless);
  halves.sink(
      "quick",
      [&](int) {
        if (++quick == 100) quick_is_done.open();
      },
      stateless);
  halves.batch("sevens", {.size = 7})
      .sink(
          "slow",
          [&](const std::vector<int>& batch) {
            quick_is_done.pass();
            for (const int value : batch) fail_once_at(43, value);
          },
          stateless);
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  // The failed batch is [42, 49).
  BOOST_TEST(resumed_at.all() == (std::vector{0, 40}));
}

BOOST_AUTO_TEST_CASE(one_unfinished_item_holds_the_position_whatever_happens_to_later_ones) {
  Gate others_done;
  std::atomic<int> done = 0;
  resumable(100, 10).sink("sink",
                          [&](int value) {
                            if (value == 25) others_done.pass();
                            fail_once_at(25, value);
                            if (++done == 99) others_done.open();
                          },
                          {.workers = 2, .stateless = true});
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 20}));
}

BOOST_AUTO_TEST_CASE(a_loop_worker_finishes_its_items_by_saying_so) {
  resumable(100, 10).consume(
      "loop",
      [this](Source<int>& in) {
        for (const int value : in) {
          if (value == 34) in.finish();
          fail_once_at(80, value);
        }
      },
      stateless);
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 30}));
}

BOOST_AUTO_TEST_CASE(what_a_loop_worker_emits_keeps_the_items_that_it_held_unfinished) {
  resumable(100, 10)
      .transform<int>(
          "last_of_25",
          [](Source<int>& in, Sink<int>& out) {
            for (const int value : in) {
              if (value % 25 != 24) continue;
              out.put(value);
              in.finish();
            }
          },
          stateless)
      .sink("sink", [this](int value) { fail_once_at(49, value); }, stateless);
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 20}));
}

BOOST_AUTO_TEST_CASE(a_source_pauses_at_ten_thousand_unfinished_items_and_does_not_complete_before_them) {
  Gate first;
  Gate last;
  resumable(15'000, 100)
      .sink("sink",
            [&](int value) {
              if (value == 0) first.pass();
              if (value == 14'999) last.pass();
            },
            {.capacity = 50'000, .stateless = true});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(eventually([&] { return metrics(run, "source").produced >= limits::unfinished_items; }));
  BOOST_TEST(runtime.status(run.id()).get().state == State::running);
  BOOST_TEST(metrics(run, "source").produced == limits::unfinished_items);
  first.open();
  BOOST_TEST(last.reached());
  BOOST_TEST(runtime.status(run.id()).get().task("source").state == State::running);
  last.open();
  BOOST_TEST(wait(run).completed());
}

BOOST_AUTO_TEST_CASE(a_partial_batch_is_flushed_when_its_source_pauses) {
  Collected<std::size_t> sizes;
  resumable(25'000, 100)
      .batch("huge", {.size = 1'000'000})
      .sink("sink", [&](const std::vector<int>& batch) { sizes.add(batch.size()); }, stateless);
  BOOST_TEST(run().completed());
  const std::vector<std::size_t> all = sizes.all();
  BOOST_TEST(std::accumulate(all.begin(), all.end(), std::size_t{0}) == 25'000U);
  BOOST_TEST(all.front() == limits::unfinished_items);
  BOOST_TEST(all.size() < 10U);
}

BOOST_AUTO_TEST_CASE(items_held_by_a_worker_that_finishes_only_by_completing_do_not_pause_the_source) {
  std::atomic<int> count = 0;
  resumable(30'000, 1).consume(
      "all",
      [&](Source<int>& in) {
        while (in.take()) ++count;
      },
      stateless);
  BOOST_TEST(run().completed());
  BOOST_TEST(count == 30'000);
}

BOOST_AUTO_TEST_CASE(a_hooks_state_commits_with_the_checkpoint_so_a_sum_is_exact) {
  std::atomic<long> per_item = -1;
  long in_loop = -1;
  const auto values =
      resumable(1000, 64).map("pass", [](int value) { return value; }, {.workers = 3, .stateless = true});
  values.batch("batch", {.size = 50})
      .sink("per_item",
            [&](const std::vector<int>& batch) {
              for (const int value : batch) {
                per_item += value;
                fail_once_at(700, value);
              }
            },
            {.workers = 2,
             .hook = checkpoint_hook([&] { return per_item.load(); },
                                     [&](std::optional<long> saved) { per_item = saved.value_or(0); })});
  values.consume("loop",
                 [&](Source<int>& in) {
                   for (const int value : in) in_loop += value;
                 },
                 {.hook = checkpoint_hook([&] { return in_loop; },
                                          [&](std::optional<long> saved) { in_loop = saved.value_or(0); })});
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 640}));
  BOOST_TEST(per_item == 499'500);
  BOOST_TEST(in_loop == 499'500);
}

BOOST_AUTO_TEST_CASE(what_a_hook_flushes_as_it_saves_is_in_the_states_downstream_exactly_once) {
  long window = 0;
  long total = 0;
  Sink<long>* output = nullptr;
  const auto flush = [&] {
    output->put(std::exchange(window, 0));
    return 0;
  };
  const auto windowed = [&](Source<int>& in, Sink<long>& out) {
    output = &out;
    for (const int value : in) {
      fail_once_at(77, value);
      window += value;
    }
    flush();
  };
  resumable(100, 10)
      .transform<long>("window", windowed,
                       {.hook = checkpoint_hook(flush, [&](std::optional<int>) { window = 0; })})
      .sink("total", [&](long sum) { total += sum; },
            {.hook = checkpoint_hook([&] { return total; },
                                     [&](std::optional<long> saved) { total = saved.value_or(0); })});
  BOOST_TEST(run().state == State::failed);
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 70}));
  BOOST_TEST(total == 4950);
}

BOOST_AUTO_TEST_CASE(
    batches_stay_full_while_a_source_waits_to_complete_and_are_flushed_for_one_that_only_tries) {
  Collected<std::size_t> sizes;
  const auto measure = [&](const std::vector<int>& batch) { sizes.add(batch.size()); };
  resumable(900, 100)
      .map(
          "pass", [](int value) { return value; }, stateless)
      .batch("batch", {.size = 300})
      .sink("sink", measure, stateless);
  BOOST_TEST(run().completed());
  BOOST_TEST(sizes.all() == std::vector<std::size_t>(3, 300));

  pipeline = Pipeline{"test"};
  const auto try_all = [](ResumableSink<int, int>& out) {
    for (int value = 0; value < 15'000;) value += out.try_put(value) ? 1 : 0;
  };
  pipeline.resumable_source<int, int>("tries", try_all)
      .batch("huge", {.size = 50'000})
      .sink("sink", measure, stateless);
  BOOST_TEST(run().completed());
}

BOOST_AUTO_TEST_CASE(a_hook_that_throws_fails_its_own_task) {
  resumable(10, 5).sink(
      "sink", [](int) {},
      {.hook = checkpoint_hook([]() -> int { throw Error{"disk full"}; }, [](std::optional<int>) {})});
  BOOST_TEST(to_string(run().failures.at(0)) == "task \"sink\" failed: disk full");
}

BOOST_AUTO_TEST_CASE(a_restarted_region_goes_on_from_its_checkpoint) {
  resumable(100, 10).consume("loop",
                             [this](Source<int>& in) {
                               for (const int value : in) {
                                 fail_once_at(75, value);
                                 in.finish();
                               }
                             },
                             {.retry = {.delay = 0s}, .stateless = true});
  BOOST_TEST(run().completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 70}));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_dropped_when_the_params_change) {
  resumable(100, 10).sink("sink", [this](int value) { fail_once_at(57, value); }, stateless);
  BOOST_TEST(run("run", {{"day", "1"}}).state == State::failed);
  BOOST_TEST(run("run", {{"day", "2"}}).completed());
  BOOST_TEST(resumed_at.all() == (std::vector{0, 0}));
}

BOOST_AUTO_TEST_CASE(a_subscriber_that_closes_its_input_does_not_hold_the_source_up) {
  std::atomic<int> count = 0;
  const auto source = resumable(20'000, 100);
  source.consume(
      "head",
      [](Source<int>& in) {
        in.take();
        in.close();
      },
      stateless);
  source.sink("all", [&](int) { ++count; }, stateless);
  BOOST_TEST(run().completed());
  BOOST_TEST(count == 20'000);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_past_the_value_limit_fails_its_source) {
  pipeline
      .resumable_source<int, std::string>("source",
                                          [](ResumableSink<int, std::string>& out) {
                                            out.checkpoint(std::string(limits::value_size.most + 1, 'x'));
                                          })
      .sink("sink", [](int) {}, stateless);
  BOOST_TEST(run().failures.at(0).is<LimitExceeded>());
}

BOOST_AUTO_TEST_SUITE_END()
