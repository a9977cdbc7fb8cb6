#include <filesystem>
#include <thread>

#include "persistence/pipeline/run_layout.hpp"
#include "persistence/store.hpp"
#include "test/actors/pipeline/fixture.hpp"

using namespace weir;
using namespace weir::test;

namespace {

std::ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator{folder}, std::filesystem::directory_iterator{});
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runs, Fixture)

BOOST_AUTO_TEST_CASE(running_a_failed_id_again_keeps_its_completed_regions_and_its_params) {
  Collected<std::string> ran;
  std::atomic<bool> mended = false;
  const auto first =
      pipeline.task("first", [&](TaskContext& context) { ran.add("first " + context.param("day")); });
  pipeline
      .task("second",
            [&](TaskContext& context) {
              ran.add("second " + context.param("day") + " " + context.idempotency_key());
              if (!mended) throw Error{"broken"};
            })
      .needs(first);
  BOOST_TEST(run("id", {{"day", "1"}}).state == State::failed);
  mended = true;
  BOOST_TEST(run("id").completed());
  BOOST_TEST(run("id").completed());
  BOOST_TEST(ran.all() ==
             (std::vector<std::string>{"first 1", "second 1 2:id/second", "second 1 2:id/second"}));
}

BOOST_AUTO_TEST_CASE(a_shutdown_is_no_cancel_and_another_runtime_resumes_at_once) {
  Gate working;
  Collected<StopReason> reasons;
  pipeline.task("work", [&](TaskContext& context) {
    if (reasons.size() == 0) working.hold(context.stop_token());
    reasons.add(context.stop_reason());
  });
  Runtime first{options()};
  const RunHandle cut_off = first.run(pipeline, "run");
  BOOST_REQUIRE(working.reached());
  first.request_shutdown();
  BOOST_CHECK_THROW(wait(cut_off), ShutDown);
  BOOST_TEST(first.shutdown().abandoned.empty());
  BOOST_CHECK_THROW(first.run(pipeline), ShutDown);
  BOOST_CHECK_THROW(cut_off.cancel().get(), ShutDown);

  const Client client{{.store = dir / "weir.db", .clock = clock}};
  BOOST_TEST(client.status("run").get().state == State::running);
  BOOST_TEST(client.status("run").get().owner.empty());
  BOOST_TEST(run().completed());
  BOOST_TEST((reasons.all() == std::vector{StopReason::shutdown, StopReason::none}));
  BOOST_TEST(client.status("run").get().task("work").attempts == 1);
}

BOOST_AUTO_TEST_CASE(a_shutdown_keeps_to_its_limit_and_reports_the_workers_that_it_abandoned) {
  const auto stuck = std::make_shared<Gate>();
  pipeline.task("stuck", [stuck] { stuck->pass(); });
  Runtime runtime{{.store = ":memory:", .log = [](LogLevel, std::string_view) {}}};
  const RunHandle run = runtime.run(pipeline, "run");
  BOOST_REQUIRE(stuck->reached());
  BOOST_TEST(runtime.shutdown(100ms).abandoned == std::vector<std::string>{"run/stuck"});
  BOOST_CHECK_THROW(wait(run), ShutDown);
  stuck->open();
}

BOOST_AUTO_TEST_CASE(a_task_that_runs_to_its_end_during_a_shutdown_is_not_repeated) {
  Gate unaware;
  Gate aware;
  std::atomic<int> starts = 0;
  pipeline.task("unaware", [&] { ++starts, unaware.pass(); });
  pipeline.task("aware", [&](TaskContext& context) { aware.hold(context.stop_token()), unaware.open(); });
  {
    Runtime runtime{options()};
    runtime.run(pipeline, "run");
    BOOST_REQUIRE(unaware.reached() && aware.reached());
  }
  aware.open();
  BOOST_TEST(run().completed());
  BOOST_TEST(starts == 1);
}

BOOST_AUTO_TEST_CASE(a_call_by_id_straight_after_run_finds_that_run) {
  std::atomic<int> starts = 0;
  pipeline.task("work", [&] {
    if (++starts == 1) throw Error{"once"};
  });
  Runtime runtime{options()};
  const RunHandle first = runtime.run(pipeline, "run");
  BOOST_TEST(runtime.result("run").get(60s).state == State::failed);
  wait(first);
  runtime.run(pipeline, "run");
  BOOST_TEST(runtime.result("run").get(60s).completed());
}

BOOST_AUTO_TEST_CASE(nested_runs_end_with_a_parent_that_is_cancelled_or_terminated_while_it_has_no_owner) {
  Gate working;
  Pipeline child{"child"};
  child.task("work", [&](TaskContext& context) { working.pass(context.stop_token()); });
  pipeline.nest("inner", child);
  {
    Runtime runtime{options()};
    for (const char* id : {"cancelled", "terminated"}) runtime.run(pipeline, id);
    BOOST_REQUIRE(working.reached(2));
  }
  const Client client{{.store = dir / "weir.db", .clock = clock}};
  client.cancel("cancelled").get();
  client.terminate("terminated").get();
  BOOST_TEST(run("cancelled").state == State::cancelled);
  BOOST_TEST(client.list({.state = State::cancelled}).get().runs.size() == 4U);
  BOOST_TEST(client.status("terminated/inner").get().task("work").state == State::cancelled);
}

BOOST_AUTO_TEST_CASE(a_drain_takes_no_new_runs_and_lets_those_in_progress_end) {
  Gate working;
  pipeline.task("work", [&](TaskContext& context) { working.pass(context.stop_token()); });
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_TEST(!runtime.drain(0s));
  BOOST_CHECK_THROW(runtime.run(pipeline), ShutDown);
  working.open();
  BOOST_TEST(runtime.drain(60s));
  BOOST_TEST(wait(run).completed());
}

BOOST_AUTO_TEST_CASE(a_cancel_that_was_committed_with_no_owner_is_obeyed_by_the_next_and_starts_no_worker) {
  Gate working;
  std::atomic<int> starts = 0;
  pipeline.task("work", [&](TaskContext& context) {
    ++starts;
    working.pass(context.stop_token());
  });
  {
    Runtime runtime{options()};
    runtime.run(pipeline, "run");
    BOOST_REQUIRE(working.reached());
  }
  BOOST_TEST(Client{{.store = dir / "weir.db"}}.cancel("run").get());
  BOOST_TEST(run().state == State::cancelled);
  BOOST_TEST(starts == 1);
  working.open();
  BOOST_TEST(run().completed());
}

BOOST_AUTO_TEST_CASE(starting_is_idempotent_and_a_wait_may_begin_before_any_host_is_up) {
  Collected<std::string> ran;
  pipeline.task("work", [&](TaskContext& context) { ran.add(context.param("who")); });
  const Client client{{.store = dir / "weir.db", .clock = clock}};
  BOOST_TEST(client.start("test", "run", {{"who", "first"}}).get());
  BOOST_TEST(!client.start("test", "run", {{"who", "second"}}).get());
  BOOST_CHECK_THROW(client.start("other", "run").get(), Conflict);
  BOOST_TEST(client.status("run").get().state == State::ready);
  const Future<Outcome> result = client.result("run");

  Runtime runtime{options()};
  runtime.host(pipeline);
  BOOST_TEST(result.get(60s).completed());
  BOOST_TEST(ran.all() == std::vector<std::string>{"first"});
}

BOOST_AUTO_TEST_CASE(a_cancel_before_the_start_runs_nothing_and_the_controller_hears_nothing) {
  std::atomic<int> controllers = 0;
  pipeline.task("work", [] {});
  pipeline.controller([&] { return ++controllers, std::make_unique<DefaultPipelineController>(); });
  Runtime runtime{options()};
  runtime.start("test", "cancelled").get();
  BOOST_TEST(runtime.cancel("cancelled").get());
  runtime.host(pipeline);
  runtime.start("test", "kept").get();
  BOOST_TEST(runtime.result("kept").get(60s).completed());
  BOOST_TEST(runtime.result("cancelled").get().state == State::cancelled);
  BOOST_TEST(controllers == 1);
}

BOOST_AUTO_TEST_CASE(a_run_that_is_retried_before_its_host_has_let_go_of_it_is_offered_again) {
  Gate ending;
  std::atomic<int> calls = 0;
  pipeline.task("work", [&] {
    if (++calls == 1) throw Error{"the first time"};
  });
  // A controller hears of the end once that is stored, and the node has the run until it has answered.
  pipeline.controller(Scripted::with([&](const PipelineView& /*view*/, const PipelineEvent& event) {
    if (std::holds_alternative<Ended>(event)) ending.pass();
    return std::nullopt;
  }));
  Runtime runtime{options()};
  runtime.host(pipeline);
  runtime.start("test", "run").get();
  BOOST_REQUIRE(ending.reached());
  runtime.retry("run").get();
  const auto store = store::open_store(dir / "weir.db", {.clock = clock});
  BOOST_TEST(eventually([&] {
    // Finding it hides it for a lease period, which never passes here.
    const store::IndexCount offered =
        store->look({.scope = RunLayout{"run"}.scope(), .counts = {RunLayout::unowned("test")}})
            .get()
            .counts[0];
    return offered.members == 1 && offered.due == 0;
  }));
  BOOST_TEST(calls == 1);
  ending.open();
  BOOST_TEST(runtime.result("run").get(60s).completed());
}

BOOST_AUTO_TEST_CASE(a_host_carries_out_a_bounded_number_of_runs_at_once) {
  Gate working;
  pipeline.task("work", [&] { working.pass(); });
  Runtime runtime{options()};
  runtime.host(pipeline);
  BOOST_CHECK_THROW(runtime.host(pipeline), Conflict);
  std::vector<Future<Outcome>> results;
  for (const int id : numbers(0, 100))
    results.push_back(runtime.start("test", std::to_string(id)).then([&, id](bool) {
      return runtime.result(std::to_string(id));
    }));
  BOOST_REQUIRE(working.reached(limits::hosted_runs));
  BOOST_TEST(eventually(
      [&] { return runtime.list({.state = State::ready}).get().runs.size() == 100 - limits::hosted_runs; }));
  working.open();
  for (const auto& result : results) BOOST_TEST(result.get(60s).completed());
}

BOOST_AUTO_TEST_CASE(a_run_that_another_live_runtime_holds_or_another_pipeline_owns_is_refused) {
  Gate working;
  pipeline.task("work", [&] { working.pass(); });
  RuntimeOptions real_time{.store = dir / "weir.db", .lease = 4s, .log = options().log};
  Runtime owner{real_time};
  Runtime rival{real_time};
  const RunHandle run = owner.run(pipeline, "run");
  BOOST_REQUIRE(working.reached());
  const RunHandle same = owner.run(pipeline, "run");
  BOOST_CHECK_THROW(owner.run(pipeline, "run", {{"other", "params"}}), Conflict);
  BOOST_CHECK_THROW(wait(rival.run(pipeline, "run")), Conflict);
  BOOST_TEST(!rival.status("run").get().owner.empty());
  working.open();
  BOOST_TEST((wait(run).completed() && wait(same).completed()));

  Pipeline other{"other"};
  other.task("work", [] {});
  BOOST_CHECK_THROW(wait(rival.run(other, "run")), Conflict);
  BOOST_TEST(wait(rival.run(pipeline, "run")).completed());
}

BOOST_AUTO_TEST_CASE(runs_are_listed_newest_first_by_state_and_in_pages) {
  pipeline.task("work", [](TaskContext& context) {
    if (context.run_id() == "3") throw Error{"broken"};
  });
  Runtime runtime{options()};
  for (const int id : numbers(0, 7)) {
    wait(runtime.run(pipeline, std::to_string(id)));
    clock->advance(1s);
  }
  std::string ids;
  RunPage page;
  do {
    page = runtime.list({.limit = 3}, page.next).get();
    for (const RunSummary& summary : page.runs) ids += summary.id;
    ids += ' ';
  } while (!page.next.empty());
  BOOST_TEST(ids == "654 321 0 ");
  const std::vector<RunSummary> failed = runtime.list({.state = State::failed}).get().runs;
  BOOST_REQUIRE(failed.size() == 1U);
  BOOST_TEST(failed[0].failures.at(0).message == "broken");
  BOOST_TEST(runtime.list({.limit = limits::page_size.most}).get().runs.size() == 7U);
  BOOST_CHECK_THROW(runtime.list({.limit = limits::page_size.most + 1}).get(), LimitExceeded);
  BOOST_CHECK_THROW(runtime.list({}, "nonsense").get(), InvalidArgument);
}

BOOST_AUTO_TEST_CASE(the_history_keeps_its_latest_entries_and_their_numbers) {
  for (const int task : numbers(0, 5100)) pipeline.task(std::to_string(task), [] {});
  Runtime runtime{options()};
  BOOST_TEST(runtime.run(pipeline, "run").result().get(4min).completed());
  const std::vector<HistoryEntry> history = runtime.history("run").get();
  BOOST_TEST(history.size() == limits::history_entries);
  BOOST_TEST(history.front().number == 203U);
  BOOST_TEST(history.back().event == "run-completed");
}

BOOST_AUTO_TEST_CASE(ids_params_and_failures_are_held_to_their_limits_and_may_be_any_bytes) {
  const std::string longest = std::string{"{\0\xff}", 4} + std::string(limits::name_size.most - 4, 'x');
  pipeline.task(longest, [] { throw Error{"\xff" + std::string(limits::failure_message_size, 'x')}; });
  Runtime runtime{options()};
  BOOST_TEST(wait(runtime.run(pipeline, longest)).state == State::failed);
  BOOST_TEST(runtime.status(longest).get().task(longest).failure->message.size() ==
             limits::failure_message_size);
  BOOST_CHECK_THROW(runtime.run(pipeline, longest + "x"), LimitExceeded);
  BOOST_CHECK_THROW(runtime.run(pipeline, "big", {{"value", std::string(limits::value_size.most, 'x')}}),
                    LimitExceeded);
  BOOST_CHECK_THROW(runtime.status(""), InvalidArgument);
  BOOST_CHECK_THROW(runtime.status("big").get(), NotFound);
  BOOST_CHECK_THROW(runtime.history("big").get(), NotFound);
  BOOST_CHECK_THROW(runtime.cancel("big").get(), NotFound);
  BOOST_CHECK_THROW(runtime.result("big").get(), NotFound);
}

BOOST_AUTO_TEST_CASE(a_worker_past_the_runtimes_limit_fails_with_a_named_error) {
  const auto wait_for_stop = [](TaskContext& context) { context.sleep_for(forever); };
  pipeline.task("most", wait_for_stop, {.workers = static_cast<int>(limits::workers.most)});
  Pipeline other{"other"};
  other.task("one_more", [] {});
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline);
  BOOST_REQUIRE(eventually([&] { return metrics(run, "most").live_workers == limits::workers.most; }));
  BOOST_TEST(eventually([&] {
    const Outcome outcome = wait(runtime.run(other));
    return !outcome.completed() && contains(outcome.failures.at(0).message, "workers limit of 4096");
  }));
}

BOOST_AUTO_TEST_CASE(a_nested_pipeline_is_resumed_only_by_its_parent_and_keeps_its_completed_regions) {
  Collected<std::string> ran;
  std::atomic<bool> mended = false;
  Pipeline child{"child"};
  child.task("a", [&](TaskContext& context) { ran.add(context.run_id() + " " + context.param("day")); });
  child
      .task("b",
            [&] {
              if (!mended) throw Error{"broken"};
            })
      .needs("a");
  pipeline.nest("inner", child);
  BOOST_TEST(to_string(run("run", {{"day", "1"}}).failures.at(0)) ==
             R"(task "inner" failed: task "b" failed: broken)");
  mended = true;
  {
    Runtime runtime{options()};
    BOOST_CHECK_THROW(wait(runtime.run(child, "run/inner")), Conflict);
  }
  BOOST_TEST(run().completed());
  BOOST_TEST(ran.all() == std::vector<std::string>{"run/inner 1"});
}

BOOST_AUTO_TEST_CASE(a_nested_pipeline_is_suspended_and_cancelled_with_its_parent) {
  Gate working;
  Collected<State> tidied;
  Pipeline child{"child"};
  child.task("work", [&](TaskContext& context) { working.pass(context.stop_token()); });
  child.task("tidy", [&](TaskContext& context) { tidied.add(context.outcome()); }, {.finally = true});
  pipeline.nest("inner", child);
  {
    Runtime runtime{options()};
    runtime.run(pipeline, "run");
    BOOST_REQUIRE(working.reached());
  }
  Runtime runtime{options()};
  const RunHandle run = runtime.run(pipeline, "run");
  BOOST_REQUIRE(working.reached(2));
  run.cancel();
  BOOST_TEST(wait(run).state == State::cancelled);
  BOOST_TEST(runtime.status("run/inner").get().state == State::cancelled);
  BOOST_TEST(tidied.all() == std::vector{State::cancelled});
}

BOOST_AUTO_TEST_CASE(a_continuation_may_block_and_a_coroutine_may_await_calls) {
  pipeline.task("work", [] {});
  Runtime runtime{options()};
  const auto nested_wait = runtime.run(pipeline, "run").result().then([&](const Outcome&) {
    return runtime.status("run").get().state;
  });
  BOOST_TEST(nested_wait.get(60s) == State::completed);
  const auto submit = [](const Client* client) -> Future<State> {
    co_await client->start("test", "awaited");
    const RunPage page = co_await client->list({.state = State::ready});
    co_return page.runs.at(0).state;
  };
  BOOST_TEST(submit(&runtime).get(60s) == State::ready);
}

BOOST_AUTO_TEST_CASE(closing_a_client_fails_the_waits_that_are_pending) {
  std::optional<Client> client{ClientOptions{.store = ":memory:"}};
  client->start("test", "run").get();
  const Future<Outcome> result = client->result("run");
  client.reset();
  BOOST_CHECK_THROW(result.get(60s), ShutDown);
}

BOOST_AUTO_TEST_CASE(runtimes_leave_no_thread_or_descriptor_behind) {
  count_to(pipeline, 10).sink("sink", [](int) {});
  const auto threads = entries_in("/proc/self/task");
  const auto descriptors = entries_in("/proc/self/fd");
  for (int round = 0; round < 30; ++round) {
    Runtime runtime{{.store = dir / "weir.db"}};
    runtime.host(pipeline);
    const RunHandle run = runtime.run(pipeline);
    if (round % 2 == 0) wait(run);
  }
  BOOST_TEST(eventually([&] {
    return entries_in("/proc/self/task") <= threads && entries_in("/proc/self/fd") <= descriptors;
  }));
}

BOOST_AUTO_TEST_SUITE_END()
