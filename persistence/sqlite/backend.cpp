#include "persistence/sqlite/backend.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <mutex>
#include <span>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>

#include "persistence/sqlite/database.hpp"
#include "persistence/sqlite/operations.hpp"

namespace weir::store::sqlite {
namespace {

constexpr std::string_view in_memory = ":memory:";
/// "Weir" in ASCII, which marks a file as ours.
constexpr std::int64_t application_id = 0x57656972;
/// Checkpoints are 32 MiB apart, so that a page which many commits change is copied once.
constexpr int pages_per_checkpoint = 8192;

using Steady = std::chrono::steady_clock;
/// When a write by another process was last noticed.
using LastCompany = std::atomic<Steady::time_point>;

/// Creates the file if it is absent. SQLite would let others read it; it gives -wal and -shm the same mode.
void create_private(const std::filesystem::path& path) {
  // Closing a descriptor drops all of this process's locks on the file, so no other store may have it yet.
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  const Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  const int error = errno;
  if (file.get() >= 0 || error == EEXIST) return;
  const std::string cause = error == ENOENT
                                ? fmt::format("the folder {} does not exist", path.parent_path().native())
                                : std::generic_category().message(error);
  throw StoreRefused{fmt::format("the store {} cannot be created: {}", path.native(), cause)};
}

/// Whether the database is still empty. Refuses one that holds anything but a format that we know.
bool is_blank(Database& database, const std::string& path) {
  Rows header = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
      "FROM pragma_application_id, pragma_user_version");
  header.next();
  if (header.integer(0) == 0 && header.integer(1) == 0 && header.integer(2) == 0) return true;
  if (header.integer(0) != application_id) {
    throw StoreRefused{
        fmt::format("{} is another program's database: choose another path for the store", path)};
  }
  check_format(path, header.integer(1));
  return false;
}

void prepare(Database& database, const std::string& path) {
  const bool blank = is_blank(database, path);
  database.run_script(
      "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864;"
      "PRAGMA cache_size = -32768; PRAGMA temp_store = MEMORY");
  if (!blank) return;
  database.run("BEGIN IMMEDIATE");
  // Another process may have got the lock first.
  if (is_blank(database, path)) {
    database.run_script(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}", schema,
                                    application_id, format_version));
  }
  database.run("COMMIT");
}

/// Polls a file for the logs that have been appended to. A store in memory has no other writers to poll for.
class PollingFeed final : public Feed {
 public:
  PollingFeed(const std::string& path, std::shared_ptr<const LastCompany> company, const Signal& stop)
      : company_{std::move(company)} {
    if (path == in_memory) return;
    Rows rows = database_.emplace(path, stop).query("SELECT max(stamp) FROM logs");
    rows.next();
    stamp_ = rows.integer(0);
  }

  void follow(const LogName& log) override { news_.push_back(log); }
  void unfollow(const LogName&) override {}

  std::vector<LogName> wait(const Signal& interrupt) override {
    if (news_.empty()) interrupt.wait(database_ ? next_poll_ - Steady::now() : forever);
    if (database_ && Steady::now() >= next_poll_) poll();
    return std::exchange(news_, {});
  }

 private:
  void poll() {
    const Steady::time_point now = Steady::now();
    next_poll_ = now + longest_pause;
    Rows rows = database_->query("SELECT stamp, scope, log FROM logs WHERE stamp > ? ORDER BY stamp", stamp_);
    while (rows.next()) {
      stamp_ = rows.integer(0);
      news_.push_back({rows.bytes(1), rows.bytes(2)});
      last_news_ = now;
    }
    // While processes are talking, the next word is likely to come soon.
    if (now - company_->load() < std::chrono::seconds{1})
      next_poll_ = now + std::clamp((now - last_news_) / 4, shortest_pause, longest_pause);
  }

  static constexpr Steady::duration shortest_pause = std::chrono::milliseconds{1};
  static constexpr Steady::duration longest_pause = std::chrono::milliseconds{40};

  const std::shared_ptr<const LastCompany> company_;
  std::optional<Database> database_;
  std::int64_t stamp_ = 0;
  Steady::time_point next_poll_;
  Steady::time_point last_news_;
  std::vector<LogName> news_;
};

/// No reply is ever lost here, so a batch is sent again only if it was not carried out, and needs no mark.
class SqliteBackend final : public Backend {
 public:
  // An absolute path survives a change of directory, and SQLite cannot take it for a URI.
  SqliteBackend(const std::string& path, const StoreOptions& options)
      : path_{path == in_memory ? path : std::filesystem::absolute(path).native()},
        clock_{options.clock},
        create_{options.create} {}

  void connect(const Signal& stop) override {
    if (database_) return;
    if (path_ != in_memory) ensure_file();
    try {
      auto database = std::make_unique<Database>(path_, stop);
      prepare(*database, path_);
      database->leave_checkpoints_to_caller(wal_pages_);
      if (path_ != in_memory) latch_.emplace(path_, stop);
      database_ = std::move(database);
    } catch (const Outage&) {
      throw;
    } catch (const StoreError& error) {
      throw StoreRefused{error.what()};
    }
  }

  void execute(const Batch& batch) override {
    batch.meanwhile();
    isolate_failures(batch.calls);
    if (std::exchange(wal_pages_, 0) >= pages_per_checkpoint) checkpoint();
  }

  std::unique_ptr<Feed> open_feed(const Signal& stop) const override {
    return std::make_unique<PollingFeed>(path_, company_, stop);
  }

  bool feed_is_prompt() const override { return false; }

 private:
  void ensure_file() const {
    if (create_) {
      create_private(path_);
    } else if (std::error_code unreadable; !std::filesystem::exists(path_, unreadable) && !unreadable) {
      throw StoreRefused{fmt::format("there is no store at {}", path_)};
    }
  }

  /// An error undoes the whole transaction, so its calls are tried again in halves until the culprit is
  /// alone.
  void isolate_failures(std::span<Call* const> calls) {
    try {
      transact(calls);
    } catch (const Outage&) {
      throw;
    } catch (const OutcomeUnknown&) {
      throw;
    } catch (const StoreError&) {
      if (calls.size() == 1) {
        calls.front()->answer = std::current_exception();
      } else {
        isolate_failures(calls.first(calls.size() / 2));
        isolate_failures(calls.subspan(calls.size() / 2));
      }
    }
  }

  void transact(std::span<Call* const> calls) {
    const bool writes = std::ranges::any_of(calls, [](const Call* call) { return may_write(call->request); });
    std::vector<Answer> answers;
    try {
      database_->run(writes ? "BEGIN IMMEDIATE" : "BEGIN");
      note_company();
      const Millis time = now();
      for (const Call* call : calls) answers.push_back(perform(*database_, call->request, time));
      commit();
    } catch (...) {
      database_->roll_back();
      throw;
    }
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i]->answer = std::move(answers[i]);
  }

  /// Before SQLite 3.51.3, a commit that restarts the write-ahead log just as another process begins a
  /// checkpoint can corrupt the file. So a second connection holds the write lock meanwhile. A full
  /// checkpoint would take that itself, but would also wait for readers such as a backup.
  void checkpoint() {
    try {
      latch_->run("BEGIN IMMEDIATE");
      database_->run("PRAGMA wal_checkpoint(PASSIVE)");
    } catch (const StoreError&) {  // NOLINT(bugprone-empty-catch): the next commit tries again.
    }
    latch_->roll_back();
  }

  void note_company() {
    Rows rows = database_->query("PRAGMA data_version");
    rows.next();
    if (std::exchange(data_version_, rows.integer(0)).value_or(rows.integer(0)) != rows.integer(0))
      *company_ = Steady::now();
  }

  void commit() {
    try {
      database_->run("COMMIT");
    } catch (const Outage&) {
      throw;
    } catch (const StoreFull&) {
      throw;
    } catch (const StoreError& error) {
      // After a failed sync the transaction may yet be found on disk.
      throw OutcomeUnknown{error.what()};
    }
  }

  Millis now() const {
    using std::chrono::floor, std::chrono::milliseconds;
    const Time time = clock_ ? clock_->wall() : floor<Time::duration>(std::chrono::system_clock::now());
    return floor<milliseconds>(time).time_since_epoch().count();
  }

  const std::string path_;
  const std::shared_ptr<Clock> clock_;
  const bool create_;
  int wal_pages_ = 0;
  std::unique_ptr<Database> database_;
  std::optional<Database> latch_;
  /// Changes when another connection has committed.
  std::optional<std::int64_t> data_version_;
  const std::shared_ptr<LastCompany> company_ = std::make_shared<LastCompany>();
};

}  // namespace

std::shared_ptr<Backend> make_backend(const std::string& path, const StoreOptions& options) {
  return std::make_shared<SqliteBackend>(path, options);
}

}  // namespace weir::store::sqlite
