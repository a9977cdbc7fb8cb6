#include "actors/schedule/scheduler.hpp"
#include "controllers/schedule/schedule_controller.hpp"
#include "persistence/store.hpp"
#include "test/support/runtimes.hpp"

namespace weir::test {
namespace {

/// The clock starts on the hour. Nothing hosts the pipeline unless a test does, so its runs stay open.
struct Scheduling : SharedStore {
  using Ids = std::vector<std::string>;

  Scheduling() {
    clock->advance(start - clock->now());
    report.task("write", [this](TaskContext& context) { regions.add(context.param("region")); });
  }

  RuntimeOptions impatient() {
    RuntimeOptions chosen = options();
    chosen.lease = 10s;
    return chosen;
  }

  messages::ScheduleRecord record() const {
    return Codec<messages::ScheduleRecord>::decode(
        store->get(scheduler::scope, {hourly.name}).get().front().value_or(""));
  }
  void put_record(const std::string& bytes) const {
    store->commit({.scope = scheduler::scope, .writes = {store::Put{hourly.name, bytes}}}).get();
  }

  /// Waits until all is done but for the due time so long after the start.
  void await_next(Duration due) const {
    BOOST_REQUIRE(eventually([&] {
      const messages::ScheduleRecord stored = record();
      return Time{Time::duration{stored.next_due()}} == later(start, due) &&
             stored.last().claimed_until() == 0;
    }));
  }
  void advance(Duration by, Duration next) const {
    clock->advance(by);
    await_next(next);
  }

  /// Leaves the store with the schedule, and with no process that has it.
  void go_down() {
    Runtime runtime{options()};
    runtime.schedule(hourly, report);
    await_next(1h);
  }

  /// What a node leaves that dies just after it has claimed the first due time.
  void claim_and_crash() {
    go_down();
    clock->advance(1h);
    messages::ScheduleTarget target;
    target.set_name("report");
    put_record(ScheduleController{hourly, target, 10s}
                   .decide({.record = record(), .now = clock->now()})
                   .record->SerializeAsString());
  }

  std::string id(Duration due) const { return Timetable{hourly}.run_id(later(start, due)); }

  void check_runs(const std::vector<Duration>& due_times) const {
    Ids expected;
    for (const Duration due : due_times) expected.push_back(id(due));
    Ids found;
    for (const RunSummary& run : client.list().get().runs) found.push_back(run.id);
    std::ranges::sort(found);
    BOOST_TEST(found == expected, boost::test_tools::per_element());
  }

  const Time start = std::chrono::ceil<std::chrono::days>(clock->now());
  const Client client{{.store = dir / "weir.db", .clock = clock}};
  const std::shared_ptr<store::Store> store = store::open_store(dir / "weir.db", {.clock = clock});
  Collected<std::string> regions;
  Pipeline report{"report", {.params = {{"region", "north"}}}};
  Schedule hourly{.name = "hourly", .every = 1h};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(schedules, Scheduling)

BOOST_AUTO_TEST_CASE(each_due_time_starts_one_run_however_many_nodes_have_the_schedule) {
  Runtime first{options()};
  Runtime second{options()};
  for (Runtime* runtime : {&first, &second}) {
    runtime->host(report);
    runtime->schedule(hourly, report, {{"region", "south"}});
  }
  await_next(1h);
  for (const Duration due : {1h, 2h, 3h}) {
    advance(1h, due + 1h);
    BOOST_TEST(client.result(id(due)).get(60s).completed());
  }
  check_runs({1h, 2h, 3h});
  BOOST_TEST(regions.all() == Ids(3, "south"));
}

BOOST_AUTO_TEST_CASE(a_flow_is_started_by_cron_and_skipped_while_it_is_open) {
  const Flow<int> tally{"tally"};
  Runtime runtime{options()};
  runtime.schedule({.name = "hourly", .cron = "30 * * * *", .time_zone = "Asia/Kolkata"}, tally, 7);
  await_next(1h);
  advance(1h, 2h);
  advance(1h, 3h);
  BOOST_CHECK_THROW(client.flow(tally, id(2h)).status().get(), NotFound);

  Flow<int, int> hosted{"tally"};
  hosted.start_step("count").execute([](Context& /*context*/, int input) { return complete(input); });
  runtime.host(hosted);
  BOOST_TEST(client.flow(hosted, id(1h)).result().get(60s) == 7);
  advance(1h, 4h);
  BOOST_TEST(client.flow(hosted, id(3h)).result().get(60s) == 7);
}

BOOST_AUTO_TEST_CASE(a_time_is_skipped_while_the_previous_run_is_open) {
  Runtime runtime{options()};
  runtime.schedule(hourly, report);
  await_next(1h);
  advance(1h, 2h);
  advance(1h, 3h);
  client.cancel(id(1h)).get();
  advance(1h, 4h);
  check_runs({1h, 3h});
}

BOOST_AUTO_TEST_CASE(after_downtime_only_the_latest_missed_time_runs) {
  go_down();
  clock->advance(200min);
  Runtime runtime{options()};
  runtime.schedule(hourly, report);
  await_next(4h);
  check_runs({3h});
}

BOOST_AUTO_TEST_CASE(with_overlap_missed_times_are_caught_up_at_once) {
  hourly.overlap = hourly.catch_up = true;
  go_down();
  clock->advance(200min);
  Runtime runtime{options()};
  runtime.schedule(hourly, report);
  await_next(4h);
  check_runs({1h, 2h, 3h});
}

BOOST_AUTO_TEST_CASE(without_overlap_missed_times_are_caught_up_in_turn) {
  hourly.catch_up = true;
  go_down();
  clock->advance(2h);
  Runtime runtime{options()};
  runtime.schedule(hourly, report);
  await_next(2h);
  BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(1s); }));
  check_runs({1h});
  client.cancel(id(1h)).get();
  advance(1s, 3h);
  advance(1h, 4h);
  check_runs({1h, 2h});
}

BOOST_AUTO_TEST_CASE(a_time_that_a_dead_node_claimed_is_started_when_the_claim_runs_out) {
  claim_and_crash();
  Runtime first{options()};
  Runtime second{options()};
  for (Runtime* runtime : {&first, &second}) runtime->schedule(hourly, report);
  skip(1s);
  check_runs({});
  advance(9s, 2h);
  check_runs({1h});
}

BOOST_AUTO_TEST_CASE(a_run_that_a_dead_node_started_is_not_started_again) {
  claim_and_crash();
  client.start("report", id(1h), {{"region", "first"}}).get();
  Runtime runtime{options()};
  runtime.schedule(hourly, report);
  await_next(2h);
  check_runs({1h});
  BOOST_TEST(client.status(id(1h)).get().params.at("region") == "first");
}

BOOST_AUTO_TEST_CASE(a_changed_schedule_counts_from_the_change) {
  go_down();
  clock->advance(130min);
  Runtime runtime{options()};
  runtime.schedule({.name = "hourly", .every = 30min, .catch_up = true}, report);
  await_next(150min);
  advance(20min, 3h);
  check_runs({150min});
}

BOOST_AUTO_TEST_CASE(the_newer_of_two_rules_holds_while_a_node_has_it) {
  hourly.overlap = true;
  Runtime old{impatient()};
  old.schedule(hourly, report);
  await_next(1h);
  advance(1h, 2h);
  BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(1min); }));
  Runtime updated{impatient()};
  updated.schedule({.name = "hourly", .every = 3h, .overlap = true}, report);
  await_next(3h);
  advance(1h, 3h);
  advance(1h, 6h);
  updated.shutdown();
  advance(3h + 10s, 7h);
  check_runs({1h, 3h, 6h});
}

BOOST_AUTO_TEST_CASE(a_drained_runtime_leaves_its_schedules_to_others) {
  Runtime drained{options()};
  drained.schedule(hourly, report, {{"region", "drained"}});
  await_next(1h);
  BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(1min); }));
  BOOST_TEST(drained.drain(60s));
  BOOST_REQUIRE(eventually([&] { return !clock->has_timer_in(1min); }));
  BOOST_CHECK_THROW(drained.schedule({.name = "other", .every = 1h}, report), ShutDown);

  clock->advance(1h);
  Runtime other{options()};
  other.schedule(hourly, report, {{"region", "other"}});
  await_next(2h);
  BOOST_TEST(client.status(id(1h)).get().params.at("region") == "other");
}

BOOST_AUTO_TEST_CASE(a_record_that_does_not_decode_holds_the_schedule_up_and_says_so) {
  put_record("\xff");
  Runtime runtime{options()};
  runtime.schedule(hourly, report);
  skip(1s);
  BOOST_REQUIRE(eventually([&] { return clock->has_timer_in(1s); }));
  BOOST_REQUIRE(log.size() == 1);
  BOOST_TEST(contains(log.all().front(), R"(schedule "hourly" is held up)"));
  put_record("");
  advance(1s, 1h);
}

BOOST_AUTO_TEST_CASE(what_could_never_start_is_refused_at_once) {
  Runtime runtime{options()};
  BOOST_CHECK_THROW(runtime.schedule({.name = "hourly", .cron = "0 0 30 2 *"}, report), InvalidArgument);
  BOOST_CHECK_THROW(runtime.schedule(hourly, Flow<>{""}), InvalidArgument);
  const std::string too_large(limits::value_size.most + 1, 'x');
  BOOST_CHECK_THROW(runtime.schedule(hourly, Flow<std::string>{"f"}, too_large), LimitExceeded);
  BOOST_CHECK_THROW(runtime.schedule(hourly, report, {{"region", too_large}}), LimitExceeded);
  runtime.schedule(hourly, report);
  BOOST_CHECK_THROW(runtime.schedule(hourly, report), Conflict);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
