#include <csignal>
#include <optional>
#include <random>
#include <thread>

#include <boost/test/unit_test.hpp>

#include <weir/client.hpp>

#include "test/cli/sandbox.hpp"
#include "test/support/redis_server.hpp"

namespace weir::test {
namespace {

constexpr int rounds = 8;
constexpr auto vendors_file = WEIR_SOURCE_DIR "/config/vendors.yaml";

enum class Victim { weir, redis, both };

/// Runs config/vendors.yaml as it is. Through BASH_ENV, each command notes its task's name as it starts.
struct Vendors : Sandbox {
  Vendors() {
    ranking = shell(R"(grep -F '(hex)' /usr/share/ieee-data/oui.txt | cut -f3 | tr -d '\r' |
                       sort | uniq -c | sort -rn | tee shell.txt)")
                  .out;
    top_ten = shell("head shell.txt").out;
    BOOST_REQUIRE(has(top_ten, "Apple"));
    environment["BASH_ENV"] = folder.write("note.sh", "echo \"$WEIR_TASK\" >> started\n");
    environment["WEIR_STORE"] = folder / "weir.db";
  }

  void use_redis() { environment["WEIR_STORE"] = redis.emplace().url(); }

  Child start_run(const std::string& id, const char* lease) {
    return start_weir({"run", vendors_file, "--id", id, "--set", "OUT=" + id, "--lease", lease});
  }

  /// Returns how long the run took.
  Duration run_undisturbed() {
    const auto start = std::chrono::steady_clock::now();
    const Ended ended = start_run("undisturbed", "1h").wait();
    BOOST_TEST(ended.code == 0, ended.err);
    BOOST_TEST(ended.out == top_ten);
    BOOST_TEST((folder.read("undisturbed") == ranking));
    return std::chrono::steady_clock::now() - start;
  }

  Words tasks_of_completed_regions(const std::string& id) {
    try {
      const RunStatus status = Client{{.store = environment["WEIR_STORE"]}}.status(id).get();
      if (status.tasks.empty()) return {};
      const auto done = [&](const char* task) { return status.task(task).state == State::completed; };
      if (done("top")) return {"read", "names", "rank", "top"};
      return done("read") && done("names") && done("rank") ? Words{"read", "names", "rank"} : Words{};
    } catch (const NotFound&) {
      return {};
    }
  }

  void crash_and_resume(const std::string& id, Victim victim, Duration moment) {
    folder.write("started", "");
    Child run = start_run(id, victim == Victim::redis ? "1h" : "500ms");
    std::this_thread::sleep_for(moment);
    if (victim != Victim::weir) redis->kill();
    if (victim != Victim::redis) run.signal(SIGKILL);
    if (victim != Victim::weir) redis->restart();
    const Ended first = run.wait();
    BOOST_TEST(all_processes_end());
    if (victim == Victim::redis) {
      BOOST_TEST(first.code == 0, first.err);
      BOOST_TEST(first.out == top_ten);
      BOOST_TEST(folder.read("started").size() == std::string_view{"read names names rank top "}.size());
    }

    const Words completed = tasks_of_completed_regions(id);
    folder.write("started", "");
    const Ended second = start_run(id, "1h").wait();
    BOOST_TEST(second.code == 0, second.err);
    // A short lease may run out early, and the process that had it then prints again.
    BOOST_TEST((second.out.empty() ? first.out.ends_with(top_ten) : second.out == top_ten),
               first.out << second.out);
    BOOST_TEST((folder.read(id) == ranking));
    for (const std::string& task : completed)
      BOOST_TEST(!has(folder.read("started"), task), task << " ran again");
    BOOST_TEST(all_processes_end());
  }

  /// One moment from each equal part of the time that a run takes.
  void crash_at_random_moments(Victim victim) {
    const Duration whole = run_undisturbed();
    std::mt19937 random{static_cast<unsigned>(victim)};
    for (int round = 0; round < rounds; ++round) {
      const Duration moment = whole * (round + std::uniform_real_distribution{}(random)) / rounds;
      BOOST_TEST_CONTEXT("killed after " << moment.count() << " s") {
        crash_and_resume("round-" + std::to_string(round), victim, moment);
      }
    }
  }

  std::optional<RedisServer> redis;
  std::string ranking;
  std::string top_ten;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(crashes, Vendors)

BOOST_AUTO_TEST_CASE(the_ranking_survives_the_death_of_weir_on_sqlite) {
  crash_at_random_moments(Victim::weir);
}

BOOST_AUTO_TEST_CASE(the_ranking_survives_the_death_of_weir_on_redis) {
  use_redis();
  crash_at_random_moments(Victim::weir);
}

BOOST_AUTO_TEST_CASE(the_ranking_survives_the_death_of_redis) {
  use_redis();
  crash_at_random_moments(Victim::redis);
}

BOOST_AUTO_TEST_CASE(the_ranking_survives_the_death_of_both) {
  use_redis();
  crash_at_random_moments(Victim::both);
}

BOOST_FIXTURE_TEST_CASE(a_second_ctrl_c_gets_out_while_the_store_is_away, Sandbox) {
  const RedisServer redis;
  folder.write("p.yaml", "tasks: {hold: {run: touch held; sleep 100}}");
  Child run = start_weir({"run", "p.yaml", "--store", redis.url(), "--lease", "1h"});
  await_file("held");
  redis.freeze();
  run.signal(SIGINT);
  run.await_error("Ctrl-C again");
  run.signal(SIGINT);
  BOOST_TEST(run.wait().code == 130);
  BOOST_TEST(all_processes_end());
}

BOOST_FIXTURE_TEST_CASE(ctrl_c_gets_out_while_connecting, Sandbox) {
  RedisServer redis;
  redis.kill();
  folder.write("p.yaml", "tasks: {a: {run: echo a}}");
  Child run = start_weir({"run", "p.yaml", "--store", "unix://" + redis.socket()});
  run.await_error("weir: ");
  run.signal(SIGINT);
  BOOST_TEST(run.wait().code == 130);
}

BOOST_FIXTURE_TEST_CASE(the_hint_to_resume_leaves_out_the_password, Sandbox) {
  const RedisServer redis;
  redis.command({"ACL", "SETUSER", "user", "on", ">sesame", "~*", "&*", "+@all"});
  folder.write("p.yaml", "tasks: {a: {run: exit 1}}");
  const Ended ended =
      weir({"run", "p.yaml", "--store", "redis://user:sesame@127.0.0.1:" + std::to_string(redis.port())});
  CHECK_HAS(ended.err, " --store URL\n");
  BOOST_TEST(!has(ended.err, "sesame"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weir::test
