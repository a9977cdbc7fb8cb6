#include <array>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "persistence/backend.hpp"
#include "persistence/sqlite/database.hpp"
#include "test/persistence/fixtures.hpp"

using namespace weir;
using namespace weir::test;
namespace fs = std::filesystem;

namespace {

constexpr std::size_t appends_of_a_child = 20;

/// Another program's connection to a file.
struct Outsider {
  explicit Outsider(const std::string& path) : database{path, stop} {}

  Signal stop;
  sqlite::Database database;
};

/// While this exists, each new connection finds its disk full at about 1 MB.
class SmallDisk {
 public:
  SmallDisk() { ::sqlite3_auto_extension(reinterpret_cast<void (*)()>(limit_pages)); }
  ~SmallDisk() { ::sqlite3_reset_auto_extension(); }

 private:
  static int limit_pages(sqlite3* connection, char**, const sqlite3_api_routines*) {
    return ::sqlite3_exec(connection, "PRAGMA max_page_count = 256", nullptr, nullptr, nullptr);
  }
};

/// While this exists, another program tries to write whenever a new connection begins a checkpoint.
class Intruder {
 public:
  Intruder() { ::sqlite3_auto_extension(reinterpret_cast<void (*)()>(watch)); }
  ~Intruder() { ::sqlite3_reset_auto_extension(); }

  static inline std::atomic<int> kept_out = 0;
  static inline std::atomic<int> let_in = 0;

 private:
  static int watch(sqlite3* connection, char**, const sqlite3_api_routines*) {
    return ::sqlite3_trace_v2(connection, SQLITE_TRACE_STMT, intrude, connection);
  }

  static int intrude(unsigned, void* connection, void*, void* sql) {
    if (!std::string_view{static_cast<const char*>(sql)}.contains("wal_checkpoint")) return 0;
    Outsider outsider{::sqlite3_db_filename(static_cast<sqlite3*>(connection), "main")};
    outsider.stop.raise();
    try {
      outsider.database.run("BEGIN IMMEDIATE");
      ++let_in;
    } catch (const Outage&) {
      ++kept_out;
    }
    return 0;
  }
};

}  // namespace

// Runs only when named, which a test below does.
BOOST_AUTO_TEST_CASE(child_process, *boost::unit_test::disabled()) {
  const Opened s{boost::unit_test::framework::master_test_suite().argv[1]};
  for (std::size_t i = 0; i < appends_of_a_child; ++i) BOOST_TEST(s.write({Append{"log", "x"}}) == applied);
}

BOOST_FIXTURE_TEST_SUITE(sqlite_store, File)

BOOST_AUTO_TEST_CASE(the_files_are_private_and_outlast_the_store) {
  Opened{url}.write({Put{"a", "1"}});
  const Opened reopened{url, {.create = false}};
  BOOST_TEST(reopened.value("a") == "1");
  for (const char* suffix : {"", "-wal", "-shm"}) {
    BOOST_CHECK(fs::status(url + suffix).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  }
}

BOOST_AUTO_TEST_CASE(several_processes_can_create_and_use_one_file_at_once) {
  std::array<std::string, 6> words{
      "/proc/self/exe", "--run_test=child_process", "--report_level=no", "--log_level=nothing", "--", url};
  std::array<char*, 7> argv{};
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  std::array<pid_t, 8> children{};
  for (pid_t& child : children)
    BOOST_REQUIRE(::posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ) == 0);
  for (const pid_t child : children) {
    int status = -1;
    ::waitpid(child, &status, 0);
    BOOST_TEST(status == 0);
  }
  BOOST_TEST(Opened{url}.entries("log").size() == children.size() * appends_of_a_child);
}

BOOST_AUTO_TEST_CASE(a_missing_folder_or_file_is_refused) {
  BOOST_TEST(contains(refusal(folder / "missing/weir.db"), folder / "missing does not exist"));
  BOOST_TEST(contains(refusal(url, {.create = false}), "there is no store at " + url));
  BOOST_TEST(contains(refusal(folder.path()), folder.path()));
  BOOST_TEST(fs::is_empty(folder.path()));
}

BOOST_AUTO_TEST_CASE(a_file_that_is_not_ours_is_refused_and_left_as_it_was) {
  const auto refusal_without_change = [&] {
    const std::string before = folder.read("weir.db");
    std::string message = refusal(url);
    BOOST_CHECK(folder.read("weir.db") == before);
    BOOST_TEST(std::distance(fs::directory_iterator{folder.path()}, {}) == 1);
    return message;
  };
  folder.write("weir.db", "some notes\n");
  BOOST_TEST(contains(refusal_without_change(), "not a database"));

  folder.write("weir.db", "");
  Outsider{url}.database.run("CREATE TABLE accounts (id)");
  BOOST_TEST(contains(refusal_without_change(), "another program's database"));

  fs::remove(url);
  open_store(url);
  Outsider{url}.database.run("PRAGMA user_version = 2");
  BOOST_TEST(contains(refusal_without_change(), "format version 2"));
  BOOST_TEST(contains(refusal_without_change(), "version 1"));
}

BOOST_AUTO_TEST_CASE(a_locked_file_is_an_outage_for_writes_and_none_for_reads) {
  const Opened patient{url};
  const Opened impatient = open_impatient(url);
  Outsider writer{url};
  writer.database.run("BEGIN IMMEDIATE");
  const auto result = patient.store->commit({.scope = scope, .writes = {Put{"a", "1"}}});
  BOOST_TEST(Opened{url}.value("a") == "absent");
  BOOST_CHECK_THROW(impatient.write({Put{"b", "1"}}), OutcomeUnknown);
  impatient.store->close();
  BOOST_TEST(!result.ready());
  writer.database.run("COMMIT");
  BOOST_TEST(result.get().status == applied);
}

BOOST_AUTO_TEST_CASE(checkpoints_keep_other_writers_out_and_the_write_ahead_log_short) {
  constexpr std::size_t size = 17 << 20;
  const Intruder intruder;
  const Opened s{url};
  for (const char* key : {"a", "b", "c", "d"}) s.write({Put{key, std::string(size, 'v')}});
  BOOST_TEST(Intruder::kept_out == 2);
  BOOST_TEST(Intruder::let_in == 0);
  BOOST_TEST(fs::file_size(url) > 4 * size);
  BOOST_TEST(fs::file_size(url + "-wal") < 3 * size);
  BOOST_TEST(Opened{url}.write({Erase{"a"}}) == applied);
}

BOOST_AUTO_TEST_CASE(a_full_disk_refuses_whole_commits_and_only_those_that_do_not_fit) {
  const SmallDisk disk;
  const Opened s{url};
  const Commit small{.scope = scope, .writes = {Append{"log", "small"}}};
  const Commit large{
      .scope = scope, .writes = {Append{"log", "large"}, Put{"a", std::string(2 << 20, 'v')}}, .grows = true};
  std::vector<Future<CommitResult>> results;
  for (const Commit& commit : {small, small, large, small}) results.push_back(s.store->commit(commit));
  BOOST_CHECK_THROW(results[2].get(), StoreFull);
  BOOST_TEST(s.log("log") == "small small small");
}

BOOST_AUTO_TEST_CASE(the_clock_of_the_options_decides_what_is_due_and_what_has_expired) {
  const auto clock = std::make_shared<ManualClock>();
  const Opened s{url, {.clock = clock}};
  BOOST_CHECK(s.store->now().get() == clock->wall());
  s.acquire("one", 10s);
  s.write({SetScore{"index", "m", 10'000, true}});
  clock->advance(9999ms);
  BOOST_CHECK(!s.acquire("two").fence);
  BOOST_TEST(s.store->take(scope, "index", 1, 1s).get().empty());
  clock->advance(1ms);
  BOOST_TEST(s.acquire("two").took_over);
  BOOST_TEST(s.store->take(scope, "index", 1, 1s).get().size() == 1U);
}

BOOST_AUTO_TEST_CASE(released_leases_are_forgotten_in_time) {
  const auto clock = std::make_shared<ManualClock>();
  const Opened s{url, {.clock = clock}};
  for (int run = 0; run < 3; ++run) {
    s.write_as({.lease = "lease", .fence = s.acquire("one").fence.value(), .release = true});
    clock->advance(std::chrono::milliseconds{answer_lifetime});
  }
  Outsider reader{url};
  sqlite::Rows rows =
      reader.database.query("SELECT (SELECT count(*) FROM releases) + (SELECT count(*) FROM leases)");
  BOOST_TEST(rows.next());
  BOOST_TEST(rows.integer(0) == 1);
}

BOOST_AUTO_TEST_SUITE_END()
