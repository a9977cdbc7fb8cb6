#include "test/actors/pipeline/fixture.hpp"

using namespace weir;
using namespace weir::test;

BOOST_FIXTURE_TEST_SUITE(control, Fixture)

BOOST_AUTO_TEST_CASE(a_cancel_reaches_the_stop_token_and_the_result_waits_for_the_worker) {
  Gate working;
  Gate leaving;
  std::atomic<StopReason> reason = StopReason::none;
  std::atomic<State> outcome = State::ready;
  pipeline.task("work", [&](TaskContext& context) {
    working.hold(context.stop_token());
    reason = context.stop_reason();
    leaving.pass();
  });
  pipeline.task("tidy", [&](TaskContext& context) { outcome = context.outcome(); }, {.finally = true});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  BOOST_TEST(run.cancel().get());
  BOOST_REQUIRE(leaving.reached());
  BOOST_CHECK_THROW(run.result().get(0s), TimedOut);
  leaving.open();
  BOOST_TEST(wait(run).state == State::cancelled);
  BOOST_TEST(reason.load() == StopReason::cancelled);
  BOOST_TEST(outcome.load() == State::cancelled);
  BOOST_TEST(!run.cancel().get());
}

BOOST_AUTO_TEST_CASE(a_cancel_wakes_waiting_takes_and_emits) {
  pipeline
      .source<int>("endless",
                   [](Sink<int>& out) {
                     for (;;) out.put(1);
                   })
      .map("pass", [](int value) { return value; })
      .transform<int>("never_takes",
                      [](TaskContext& context, Source<int>&, Sink<int>&) { context.sleep_for(forever); })
      .sink("starved", [](int) {});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(
      eventually([&] { return metrics(run, "pass").stalls > 0 && metrics(run, "starved").waits > 0; }));
  run.cancel();
  BOOST_TEST(wait(run).state == State::cancelled);
  for (const TaskStatus& task : run.snapshot().tasks) BOOST_TEST(task.metrics.workers_stopped == 1U);
}

BOOST_AUTO_TEST_CASE(a_worker_that_outlasts_the_stop_timeout_is_abandoned_and_its_emits_are_rejected) {
  Gate stuck;
  std::atomic<bool> rejected = false;
  std::stop_token abandoned;
  pipeline
      .source<int>("stuck",
                   [&](TaskContext& context, Sink<int>& out) {
                     abandoned = context.abandon_token();
                     stuck.pass();
                     try {
                       out.put(1);
                     } catch (const Stopped&) {
                       rejected = true;
                     }
                   })
      .sink("sink", [](int) {}, {.stop_timeout = 1h});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(stuck.reached());
  run.cancel();
  skip(10s);
  const Failure failure = wait(run).failures.at(0);
  BOOST_TEST(failure.kind == FailureKind::stop_timeout);
  BOOST_TEST(contains(failure.message, "stop timeout"));
  BOOST_TEST(eventually([&] { return abandoned.stop_requested(); }));
  stuck.open();
  BOOST_TEST(eventually([&] { return rejected.load(); }));
}

BOOST_AUTO_TEST_CASE(a_timeout_stops_an_attempt_which_is_then_retried) {
  Collected<StopReason> reasons;
  Gate hung;
  pipeline.task("slow",
                [&](TaskContext& context) {
                  if (context.attempt() == 1) hung.hold(context.stop_token());
                  reasons.add(context.stop_reason());
                },
                {.timeout = 20s, .retry = {.delay = 3s, .jitter = 0}});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(hung.reached());
  skip(20s);
  skip(3s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST((reasons.all() == std::vector{StopReason::timed_out, StopReason::none}));
}

BOOST_AUTO_TEST_CASE(heartbeats_come_after_a_quiet_interval_and_missed_ones_do_not_pile_up) {
  Gate working;
  pipeline.task("work", [&] { working.pass(); });
  pipeline.controller(Scripted::with(
      [&](const PipelineView&, const PipelineEvent& event) {
        beats += std::holds_alternative<Heartbeat>(event) ? 1 : 0;
        return std::nullopt;
      },
      7s));
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  skip_to_heartbeat(7s);
  BOOST_TEST(eventually([&] { return beats == 1 && clock->has_timer_in(7s); }));
  clock->advance(70s);
  BOOST_TEST(eventually([&] { return clock->has_timer_in(7s); }));
  BOOST_TEST(beats == 2);
  BOOST_TEST(runtime.history(run.id()).get().size() == 2U);
  working.open();
  BOOST_TEST(wait(run).completed());
}

BOOST_AUTO_TEST_CASE(a_heartbeat_interval_that_is_not_positive_or_a_throw_is_a_controller_error) {
  pipeline.task("work", [] {});
  pipeline.controller(
      Scripted::with([](const PipelineView&, const PipelineEvent&) { return std::nullopt; }, 0s));
  BOOST_TEST(to_string(run("zero").failures.at(0)) ==
             "controller error: the heartbeat interval must be positive");
  pipeline.controller([]() -> std::unique_ptr<PipelineController> { throw Error{"no controller"}; });
  BOOST_TEST(to_string(run("throws").failures.at(0)) == "controller error: no controller");
}

BOOST_AUTO_TEST_CASE(a_tasks_end_is_delivered_before_the_downstream_ends_that_it_caused) {
  count_to(pipeline, 3, 0, "a").map("b", [](int value) { return value; }).sink("c", [](int) {});
  Collected<std::string> events;
  pipeline.controller(Scripted::with([&](const PipelineView&, const PipelineEvent& event) {
    if (const auto* started = std::get_if<TaskStarted>(&event)) events.add("+" + started->task);
    if (const auto* completed = std::get_if<TaskCompleted>(&event)) events.add("-" + completed->task);
    if (std::holds_alternative<Ended>(event)) events.add("end");
    return std::nullopt;
  }));
  Runtime runtime{options()};
  std::vector<std::string> expected;
  for (int round = 0; round < 30; ++round) {
    BOOST_TEST(wait(runtime.run(pipeline)).completed());
    expected.insert(expected.end(), {"+c", "+b", "+a", "-a", "-b", "-c", "end"});
  }
  BOOST_TEST(events.all() == expected);
}

BOOST_AUTO_TEST_CASE(a_paused_task_takes_nothing_until_it_is_resumed) {
  Gate source;
  std::atomic<int> count = 0;
  pipeline
      .source<int>("source",
                   [&](Sink<int>& out) {
                     source.pass();
                     for (const int value : numbers(0, 5)) out.put(value);
                   })
      .sink("sink", [&](int) { ++count; });
  pipeline.controller(
      Scripted::at_heartbeats(beats, {{PauseTask{"sink"}, ScaleTask{"sink", 2}}, {ResumeTask{"sink"}}}));
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(source.reached());
  skip_to_heartbeat(7s);
  // The second worker shows that the pause, which came before it, has arrived.
  BOOST_TEST(eventually([&] { return metrics(run, "sink").live_workers == 2; }));
  source.open();
  BOOST_TEST(reaches(run, "source", State::completed));
  BOOST_TEST(run.snapshot().task("sink").paused);
  BOOST_TEST(count == 0);
  skip_to_heartbeat(7s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(count == 5);
}

BOOST_AUTO_TEST_CASE(workers_can_be_added_while_one_is_blocked_and_a_removed_one_finishes_its_item) {
  Gate items;
  Collected<int> seen;
  count_to(pipeline, 100).sink("sink", [&](TaskContext& context, int value) {
    items.pass(context.stop_token());
    seen.add(value);
  });
  pipeline.controller(Scripted::at_heartbeats(beats, {{ScaleTask{"sink", 4}}, {ScaleTask{"sink", 1}}}));
  std::atomic<int> stop_requests = 0;
  pipeline.listen([&](const Notice& notice) {
    stop_requests += notice.kind == NoticeKind::worker_stop_requested ? 1 : 0;
  });
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(items.reached() && reaches(run, "count", State::completed));
  skip_to_heartbeat(7s);
  BOOST_REQUIRE(items.reached(4));
  skip_to_heartbeat(7s);
  BOOST_TEST(eventually([&] { return stop_requests == 3; }));
  items.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(seen.sorted() == numbers(0, 100));
  BOOST_TEST(metrics(run, "sink").workers_stopped == 3U);
}

BOOST_AUTO_TEST_CASE(workers_can_join_one_that_is_busy_and_no_item_is_lost_or_doubled) {
  std::atomic<bool> enough = false;
  long sent = 0;
  std::atomic<long> received = 0;
  const auto until_enough = [&](Sink<long>& out) {
    for (long value = 0; !enough; sent += value++) out.put(value);
  };
  pipeline.source<long>("source", until_enough)
      .map("pass", [](long value) { return value; })
      .sink("sum", [&](long value) { received += value; });
  pipeline.controller(Scripted::at_heartbeats(beats, {{ScaleTask{"pass", 3}, ScaleTask{"sum", 2}}}));
  Runtime runtime{options()};
  for (int round = 0; round < 10; ++round) {
    enough = false;
    const RunHandle run = runtime.run(pipeline);
    BOOST_TEST(eventually([&] { return metrics(run, "sum").consumed > 0; }));
    skip_to_heartbeat(7s);
    BOOST_TEST(eventually([&] { return metrics(run, "sum").live_workers == 2; }));
    const std::uint64_t so_far = metrics(run, "sum").consumed;
    BOOST_TEST(eventually([&] { return metrics(run, "sum").consumed > so_far + 5000; }));
    enough = true;
    BOOST_TEST(wait(run).completed());
    BOOST_TEST(received == sent);
  }
}

BOOST_AUTO_TEST_CASE(a_run_can_be_terminated_while_its_controller_blocks_on_its_first_event) {
  Gate controller;
  pipeline.task("work", [] {});
  pipeline.controller(Scripted::with(
      [&](const PipelineView&, const PipelineEvent&) { return controller.pass(), std::nullopt; }));
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(controller.reached());
  BOOST_TEST(run.terminate().get(60s));
  BOOST_TEST(wait(run).state == State::cancelled);
  controller.open();
}

BOOST_AUTO_TEST_CASE(a_listener_that_holds_its_own_run_is_dropped_after_the_end) {
  pipeline.task("work", [] {});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  const auto held = std::make_shared<int>();
  run.add_listener([run, held](const Notice&) {});
  BOOST_TEST(eventually([&] { return held.use_count() == 1; }));
}

BOOST_AUTO_TEST_CASE(the_autoscaler_adds_workers_while_the_queue_is_deep) {
  Gate items;
  count_to(pipeline, 1000)
      .sink("sink", [&](int) { items.pass(); }, {.autoscale = {.max_workers = 3, .interval = 2s}});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(reaches(run, "count", State::completed));
  for (int tick = 0; tick < 5; ++tick) skip(2s);
  BOOST_TEST(items.reached(3));
  items.open();
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(metrics(run, "sink").workers_started == 3U);
}

BOOST_AUTO_TEST_CASE(a_task_controller_can_replace_a_worker_that_could_not_be_made) {
  struct Replaces : DefaultTaskController {
    explicit Replaces(Collected<std::string>& events) : events{events} {}
    TaskActions on_worker_failed(const TaskView&, WorkerId worker, const Failure& error) override {
      events.add(std::to_string(worker) + " " + error.message);
      return {SetTimer{4s, "again"}};
    }
    TaskActions on_timer(const TaskView&, const std::string&) override { return {StartWorker{}}; }
    TaskActions on_heartbeat(const TaskView&) override {
      events.add("heartbeat");
      return {};
    }
    void on_task_ended(const TaskView&, const Outcome& outcome) override {
      events.add(std::string{to_string(outcome.state)});
    }
    // Short only after the failure, so that a timer in 3 s shows that the answer to it has been applied.
    Duration heartbeat_interval() const override { return events.size() == 0 ? 60s : 3s; }
    Collected<std::string>& events;
  };
  Collected<std::string> events;
  std::atomic<int> made = 0;
  pipeline.task("work", per_worker([&] {
                  if (++made == 1) throw Error{"no connection"};
                  return [] {};
                }),
                {.controller = [&] { return std::make_unique<Replaces>(events); }});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(eventually([&] { return events.size() == 1; }));
  skip(3s);
  skip(1s);
  BOOST_TEST(wait(run).completed());
  BOOST_TEST(events.all() == (std::vector<std::string>{"0 no connection", "heartbeat", "completed"}));
}

BOOST_AUTO_TEST_CASE(a_blocked_controller_holds_up_only_its_own_run_which_can_be_terminated) {
  Gate controller;
  std::atomic<State> seen_later = State::ready;
  Gate working;
  pipeline.task("work", [&](TaskContext& context) { working.pass(context.stop_token()); });
  pipeline.task("tidy", [] {}, {.finally = true});
  pipeline.controller(Scripted::with([&](const PipelineView& view, const PipelineEvent& event) {
    if (std::holds_alternative<CancelRequested>(event)) {
      controller.pass();
      seen_later = view.state("work");
    }
    return std::nullopt;
  }));
  Pipeline other{"other"};
  other.task("work", [] {});

  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(working.reached());
  run.cancel();
  BOOST_REQUIRE(controller.reached());
  BOOST_TEST(wait(runtime.run(other)).completed());
  BOOST_TEST(Client{{.store = dir / "weir.db"}}.terminate(run.id()).get());
  BOOST_TEST(wait(run).state == State::cancelled);
  BOOST_TEST(run.snapshot().task("tidy").attempts == 0);
  controller.open();
  BOOST_TEST(eventually([&] { return seen_later == State::running; }));
}

BOOST_AUTO_TEST_CASE(listeners_hear_in_order_and_one_that_throws_affects_nothing) {
  Collected<std::pair<int, NoticeKind>> heard;
  pipeline.task("work", [] {});
  for (const int listener : {1, 2}) {
    pipeline.listen([&, listener](const Notice& notice) {
      heard.add({listener, notice.kind});
      if (listener == 1) throw Error{"deaf"};
    });
  }
  BOOST_TEST(run().completed());
  using enum NoticeKind;
  std::vector<std::pair<int, NoticeKind>> expected;
  for (const NoticeKind kind :
       {pipeline_started, task_started, worker_started, worker_ended, task_ended, pipeline_ended}) {
    expected.insert(expected.end(), {{1, kind}, {2, kind}});
  }
  BOOST_TEST((heard.all() == expected));
  BOOST_TEST(log.all().at(0) == "a listener threw: deaf");
}

BOOST_AUTO_TEST_CASE(listeners_can_be_added_and_removed_at_any_time) {
  Gate working;
  Collected<NoticeKind> removed;
  Collected<NoticeKind> late;
  Collected<State> after_the_end;
  std::atomic<bool> worker_announced = false;
  pipeline.task("work", [&](TaskContext& context) { working.pass(context.stop_token()); });
  pipeline.listen([&](const Notice& notice) {
    worker_announced = worker_announced || notice.kind == NoticeKind::worker_started;
  });
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(eventually([&] { return worker_announced.load(); }));
  run.remove_listener(run.add_listener([&](const Notice& notice) { removed.add(notice.kind); }));
  run.add_listener([&](const Notice& notice) { late.add(notice.kind); });
  run.cancel();
  wait(run);
  run.add_listener([&](const Notice& notice) { after_the_end.add(notice.state); });
  using enum NoticeKind;
  BOOST_TEST(removed.size() == 0U);
  BOOST_TEST((late.all() == std::vector{cancel_requested, task_cancel_requested, worker_stop_requested,
                                        worker_ended, task_ended, pipeline_ended}));
  BOOST_TEST(eventually([&] { return after_the_end.all() == std::vector{State::cancelled}; }));
}

BOOST_AUTO_TEST_CASE(a_snapshot_counts_an_emit_once_and_keeps_the_figures_of_ended_workers) {
  const auto source = count_to(pipeline, 500);
  source.sink("left", [](TaskContext& context, int value) { context.count("sum", value); }, {.workers = 3});
  source.sink("right", [](int) {});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(run.snapshot().tasks.size() == 3U);
  std::uint64_t last = 0;
  BOOST_TEST(eventually([&] {
    BOOST_REQUIRE(std::exchange(last, metrics(run, "left").consumed) <= last);
    return run.result().ready();
  }));
  const TaskMetrics left = metrics(run, "left");
  BOOST_TEST(run.snapshot().state == State::completed);
  BOOST_TEST(metrics(run, "count").produced == 500U);
  BOOST_TEST(left.consumed == 500U);
  BOOST_TEST(left.workers_started == 3U);
  BOOST_TEST(left.workers_completed == 3U);
  BOOST_TEST(left.live_workers == 0U);
  BOOST_TEST(left.custom.at("sum") == 499U * 500 / 2);
  BOOST_TEST(metrics(run, "left").waits == left.waits);
  BOOST_TEST(runtime.status(run.id()).get().task("right").metrics.consumed == 500U);
}

BOOST_AUTO_TEST_SUITE_END()
