#include "persistence/pipeline/run_layout.hpp"
#include "persistence/store.hpp"
#include "test/server/served.hpp"

namespace weir::test {
namespace {

struct Runs : Served {
  /// The run's status, once it passes the check.
  template <class Check>
  output::Status once(const std::string& id, Check check) const {
    output::Status status;
    BOOST_REQUIRE(eventually([&] {
      const HttpResponse response = ask("GET", "run?id=" + id);
      return response.status != 404 && check(status = parsed<output::Status>(response));
    }));
    return status;
  }
  output::Status once_it_is(const std::string& id, const std::string& state) const {
    return once(id, [&](const output::Status& status) { return status.state() == state; });
  }
  void await_breaker(const std::string& task, const std::string& position) const {
    once("r", [&](const output::Status& status) {
      return status.measured().seconds() > 0 && status.tasks().at(task).breaker() == position;
    });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(run_api, Runs)

BOOST_AUTO_TEST_CASE(a_running_pipeline_shows_its_graph_depths_and_bottleneck_to_another_client) {
  Pipeline pipeline{"sluice"};
  const auto last = pipeline
                        .source<int>("count",
                                     [](Sink<int>& out) {
                                       for (int n = 0; n < 1000; ++n) out.put(n);
                                     })
                        .map("pass", [](int n) { return n; }, {.capacity = 4})
                        .sink("hold", [this](TaskContext& context, int) { gate.pass(context.stop_token()); },
                              {.workers = 2, .capacity = 8});
  pipeline.task("after", [] {}).needs(last);
  runtime->run(pipeline, "r");
  const output::Status status = once("r", [](const output::Status& now) {
    return now.has_measured() && now.tasks().at("pass").queue_depth() == 4 &&
           now.tasks().at("hold").queue_depth() == 8;
  });
  const output::Task& hold = status.tasks().at("hold");
  BOOST_TEST(
      (hold.from(0) == "pass" && hold.order() == 2 && hold.workers() == 2 && hold.queue_capacity() == 8));
  BOOST_TEST(hold.breaker().empty());
  BOOST_TEST(status.tasks().at("after").needs(0) == "hold");
  for (const auto& [name, task] : status.tasks()) BOOST_TEST(task.bottleneck() == (name == "hold"), name);
  BOOST_TEST(!get<output::Overview>("overview").runs().running(0).owner().empty());

  gate.open();
  const output::Status ended = once_it_is("r", "completed");
  BOOST_TEST(!ended.has_measured());
  BOOST_TEST(ended.tasks().at("hold").queue_depth() == 0);
  BOOST_TEST(get<output::History>("run/history?id=r").entries(0).event() == "run-started");
}

BOOST_AUTO_TEST_CASE(a_source_that_its_readers_wait_for_is_the_bottleneck) {
  RunStatus status;
  status.tasks = {{.name = "slow", .state = State::running},
                  {.name = "idle",
                   .state = State::running,
                   .metrics = {.consumed = 10, .waits = 10},
                   .shape = {.sources = {"slow"}, .capacity = 8}}};
  BOOST_TEST(status.bottlenecks() == std::vector<TaskId>{"slow"});
  status.tasks[1].metrics.queue_depth = 4;
  BOOST_TEST(status.bottlenecks() == std::vector<TaskId>{"idle"});
}

BOOST_AUTO_TEST_CASE(the_breakers_of_items_and_of_whole_tasks_are_seen_and_reset) {
  const TaskOptions guarded{.retry = {.attempts = unlimited, .delay = 1ms},
                            .breaker = {.failures = 1, .open_for = 1h}};
  const auto call = [this] {
    if (!mended) throw Error{"it is down"};
  };
  Pipeline pipeline{"fragile"};
  pipeline.source<int>("one", [](Sink<int>& out) { out.put(1); })
      .sink("item", [call](int) { call(); }, guarded);
  pipeline.task("whole", call, guarded);
  runtime->run(pipeline, "r");
  await_breaker("item", "open");
  await_breaker("whole", "open");
  BOOST_TEST(get<output::Status>("run?id=r").tasks().at("item").has_breaker_until());
  BOOST_TEST(get<output::Overview>("overview").runs().running(0).open_breakers_size() == 2);

  mended = true;
  BOOST_TEST(post<output::Receipt>("run/reset-breaker?id=r&task=whole").accepted());
  await_breaker("whole", "closed");
  post<output::Receipt>("run/open-breaker?id=r&task=item");
  once("r", [](const output::Status& now) { return !now.tasks().at("item").has_breaker_until(); });
  post<output::Receipt>("run/reset-breaker?id=r&task=item");
  once_it_is("r", "completed");
}

BOOST_AUTO_TEST_CASE(a_failed_command_keeps_the_whole_last_lines_of_its_standard_error) {
  dir.write("p.yaml", "tasks: {noisy: {run: 'seq 10000 19999 >&2; exit 3'}}");
  runtime->run(load_pipeline(dir / "p.yaml", {.on_error_line = [](const TaskId&, std::string_view) {}}), "r");
  const std::string tail = once_it_is("r", "failed").tasks().at("noisy").failure().output();
  BOOST_TEST(tail.size() == limits::error_output_size / 6 * 6);
  BOOST_TEST(tail.ends_with("\n19998\n19999\n"));
  BOOST_TEST(get<output::Overview>("overview").runs().failed(0).id() == "r");
}

BOOST_AUTO_TEST_CASE(a_run_can_be_removed_once_it_has_ended) {
  post<output::Submission>("run/start?name=unhosted&id=r");
  CHECK_SAYS(verdict(ask("POST", "run/remove?id=r")), "409 wrong_state");
  post<output::Receipt>("run/cancel?id=r");
  BOOST_TEST(post<output::Receipt>("run/remove?id=r").accepted());
  CHECK_SAYS(verdict(ask("GET", "run?id=r")), "404 not_found");
  BOOST_TEST(get<output::List>("runs").runs_size() == 0);
}

BOOST_AUTO_TEST_CASE(a_retry_of_a_failed_run_does_only_what_did_not_complete) {
  const auto first_calls = std::make_shared<std::atomic<int>>(0);
  Pipeline pipeline{"report"};
  pipeline.task("first", [first_calls] { ++*first_calls; });
  pipeline
      .task("second",
            [this](TaskContext& context) {
              if (!mended || context.params().at("day") != "a=b") throw Error{"no"};
            })
      .needs("first");
  runtime->host(pipeline);
  BOOST_TEST(post<output::Submission>("run/start?name=report&id=r&param=day=a=b").started());
  once_it_is("r", "failed");
  BOOST_TEST(get<output::List>("runs?state=failed").runs_size() == 1);

  mended = true;
  post<output::Receipt>("run/retry?id=r");
  BOOST_TEST(once_it_is("r", "completed").failures_size() == 0);
  BOOST_TEST(*first_calls == 1);
  BOOST_TEST(get<output::Overview>("overview").runs().counts().at("failed") == 0);
  CHECK_SAYS(verdict(ask("POST", "run/retry?id=r")),
             "409 wrong_state: run \"r\" cannot be retried: it is completed");
  CHECK_SAYS(verdict(ask("POST", "run/retry?id=other")), "404 not_found");
}

BOOST_AUTO_TEST_CASE(a_run_that_nobody_hosts_is_cancelled_and_retried) {
  post<output::Submission>("run/start?name=report&id=r");
  BOOST_TEST(get<output::Overview>("overview").runs().ready(0).id() == "r");
  BOOST_TEST(post<output::Receipt>("run/cancel?id=r").accepted());
  BOOST_TEST(!post<output::Receipt>("run/terminate?id=r").accepted());
  post<output::Receipt>("run/retry?id=r");
  BOOST_TEST(!once_it_is("r", "ready").has_ended());
}

BOOST_AUTO_TEST_CASE(a_list_is_whole_and_in_order_even_if_its_runs_lie_in_one_scope) {
  std::vector<std::string> newest_first;
  for (int number = 1000; newest_first.size() < 45; ++number) {
    const std::string id = std::to_string(number);
    if (number > 1004 && key_hash(id) % 16 != 0) continue;
    client.start("report", id).get();
    newest_first.insert(newest_first.begin(), id);
  }
  for (const std::string limit : {"1", "4", "20", "44", "45"}) {
    std::vector<std::string> listed;
    std::string page;
    do {
      const auto list = get<output::List>(("runs?limit=" + limit).append("&page=").append(page));
      for (const auto& run : list.runs()) listed.push_back(run.id());
      page = list.next();
      BOOST_TEST((page.empty() || std::to_string(list.runs_size()) == limit));
    } while (!page.empty());
    BOOST_TEST(listed == newest_first, boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(newer_runs_hide_no_stuck_one_from_the_overview) {
  Pipeline pipeline{"held"};
  pipeline.task("hold", [this](TaskContext& context) { gate.pass(context.stop_token()); });
  {
    Runtime leaving{{.store = dir / "weir.db"}};
    leaving.run(pipeline, "left");
    BOOST_REQUIRE(gate.reached());
  }
  client.start("forgotten", "waiting").get();
  for (int number = 0; number < 21; ++number) {
    runtime->run(pipeline, "running-" + std::to_string(number));
    client.start("busy", "ready-" + std::to_string(number)).get();
  }
  BOOST_REQUIRE(gate.reached(22));
  const output::Overview::Runs runs = get<output::Overview>("overview").runs();
  BOOST_TEST(runs.running().rbegin()->run().id() == "left");
  BOOST_TEST((runs.ready(0).id() == "waiting" && runs.ready(1).id() == "ready-0"));
}

BOOST_AUTO_TEST_CASE(a_damaged_run_or_schedule_hides_nothing_else) {
  for (const char* const id : {"good", "bad"}) client.start("report", id).get();
  const auto store = store::open_store(dir / "weir.db");
  const RunLayout bad{"bad"};
  store->commit({.scope = bad.scope(), .writes = {store::Put{bad.header(), "\xff"}}}).get();
  store->commit({.scope = "schedules", .writes = {store::Put{"s", "\xff"}, store::SetScore{"names", "s"}}})
      .get();
  const auto list = get<output::List>("runs");
  // Runs of one millisecond may be listed in either order.
  std::map<std::string, int> failures;
  for (const auto& run : list.runs()) failures[run.id()] = run.failures_size();
  BOOST_TEST((failures == std::map<std::string, int>{{"bad", 1}, {"good", 0}}));
  CHECK_SAYS(get<output::Overview>("overview").schedules(0).rule(), "damaged");
}

BOOST_AUTO_TEST_CASE(a_job_shows_its_graph_and_the_path_of_each_execution) {
  Job job{"nightly"};
  job.step("load").batchlet("work").next_on("OK", "send").fail_on("*");
  job.step("send").batchlet("work");
  job.batchlet("work", [this](StepContext&) -> std::string {
    if (!mended) throw Error{"no"};
    return "OK";
  });
  runtime->host(job);
  post<output::Submission>("run/start?name=nightly&id=j");
  BOOST_TEST(once_it_is("j", "failed").is_job());
  CHECK_SAYS(verdict(ask("POST", "run/retry?id=j")), "restart it");
  mended = true;
  BOOST_TEST(post<output::JobReceipt>("job/restart?id=j&param=day=2").has_execution_id());
  once_it_is("j", "completed");

  const auto report = get<output::JobReport>("job?id=j");
  BOOST_TEST(report.graph().elements(0).transitions(0).to() == "send");
  BOOST_TEST_REQUIRE(report.executions_size() == 2);
  BOOST_TEST(report.executions(0).steps_size() == 1);
  BOOST_TEST(report.executions(1).steps(1).name() == "send");
  BOOST_TEST(get<output::JobNames>("job-names").jobs(0).instances() == 1);
  BOOST_TEST(get<output::List>("jobs?name=nightly").runs(0).is_job());
  CHECK_SAYS(verdict(ask("POST", "job/stop?id=j")), "409 wrong_state");
  CHECK_SAYS(verdict(ask("POST", "job/abandon?id=j&execution=1")), "has no execution 1");
  CHECK_SAYS(verdict(ask("POST", "job/restart?id=j&execution=1")), "has no execution 1");
  post<output::JobReceipt>("job/abandon?id=j");
  post<output::JobReceipt>("job/remove?id=j");
  CHECK_SAYS(verdict(ask("GET", "job?id=j")), "404 not_found");
  BOOST_TEST(!client.job("j").outline().get().has_value());
}

BOOST_AUTO_TEST_CASE(nodes_and_schedules_are_listed) {
  Pipeline pipeline{"report"};
  pipeline.task("write", [] {});
  runtime->host(pipeline);
  runtime->schedule({.name = "yearly", .cron = "0 3 1 1 *"}, pipeline);
  BOOST_REQUIRE(eventually([&] { return get<output::Schedules>("schedules").schedules_size() == 1; }));
  const auto schedule = get<output::Overview>("overview").schedules(0);
  BOOST_TEST(
      (schedule.rule() == "0 3 1 1 * in UTC" && schedule.target() == "report" && schedule.kind() == "run"));
  BOOST_TEST(schedule.next_due().seconds() > 0);
  BOOST_TEST(eventually([&] { return get<output::Nodes>("nodes").nodes_size() == 1; }));

  runtime.reset();
  BOOST_TEST(post<output::Schedules>("schedule/forget?name=yearly").schedules_size() == 0);
  CHECK_SAYS(verdict(ask("POST", "schedule/forget?name=yearly")), "404 not_found");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
