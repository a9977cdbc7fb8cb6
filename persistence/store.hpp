#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/clock.hpp>
#include <weir/future.hpp>
#include <weir/log.hpp>

#include "persistence/commit.hpp"

namespace weir::store {

struct LogEntry {
  Position position;
  std::string value;
};

/// Whether a limit ended this page of a log, so that more may follow it.
bool is_full(const std::vector<LogEntry>& page, std::size_t limit);

/// For each record, its value if it exists.
using Values = std::vector<std::optional<std::string>>;

struct Member {
  std::string name;
  Score score = 0;
};

/// A page of an index, in order of score and then name.
struct IndexRange {
  Score min = -(Score{1} << 53);
  Score max = Score{1} << 53;
  bool descending = false;
  /// The last member of the previous page.
  std::optional<Member> after = {};
  std::size_t limit = 1000;
};

/// What to read of a scope as of one moment.
struct Look {
  Scope scope = {};
  std::vector<std::string> records = {};
  /// Each is an index and a member's name.
  std::vector<std::pair<std::string, std::string>> scores = {};
  /// The indexes whose earliest score is wanted, and those whose members are to be counted.
  std::vector<std::string> firsts = {};
  std::vector<std::string> counts = {};
};

struct IndexCount {
  std::size_t members = 0;
  /// Those whose score is not past the store's time.
  std::size_t due = 0;
};

/// The answers to a Look, in its order.
struct Snapshot {
  Time now = {};
  Values records = {};
  std::vector<std::optional<Score>> scores = {};
  std::vector<std::optional<Score>> firsts = {};
  std::vector<IndexCount> counts = {};
};

/// Lets transfers move at most `count` members in any `period`.
struct Quota {
  /// Keeps a member for each that was moved within the period, named `tag` and then as that one.
  std::string index;
  std::string tag;
  std::size_t count = 0;
  Duration period = {};
};

/// Moves members that are due from some indexes to another, if every guard holds.
struct Transfer {
  Scope scope = {};
  std::vector<Guard> guards = {};
  /// Each gives its earliest first, and all that it has due before the next gives any.
  std::vector<std::string> from = {};
  std::string to = {};
  std::size_t limit = 0;
  /// The members' new score is this long from now.
  Duration delay = {};
  /// `to` is not filled beyond this.
  std::size_t capacity = max_score;
  std::optional<Quota> quota = {};
};

struct Transferred {
  std::vector<std::string> members = {};
  /// For each member, the record of the same name.
  Values records = {};
};

struct LeaseState {
  /// Empty if the lease was never taken, or was released.
  std::string holder;
  Time expires = {};
  /// The store's clock.
  Time now = {};
};

struct LeaseGrant {
  /// Absent if another holder's lease has not expired.
  std::optional<Fence> fence;
  /// Whether the grant replaced a lease that expired without being released.
  bool took_over = false;
  LeaseState state;
};

/// Ends a watch when the last copy is destroyed. A wake-up that has begun is not waited for.
using Watch = std::shared_ptr<void>;

/// Durable records, logs, indexes and leases. Safe to use from any thread; no call blocks.
///
/// The calls in one scope take effect in the order made. While the store is away they are sent again, which
/// never applies a commit twice, until their deadline fails them with OutcomeUnknown. Futures are settled on
/// the store's own threads, so their continuations must not block. A read that is sent again may see writes
/// that were called after it. A call that is past a limit fails its future with LimitExceeded.
class Store {
 public:
  virtual ~Store() = default;

  /// Answers once the writes are durable. Commits that are ready together share one sync. One with an
  /// owner has no deadline: it is sent until its outcome is known.
  virtual Future<CommitResult> commit(Commit commit) = 0;

  /// The records' values, all as of one moment.
  virtual Future<Values> get(Scope scope, std::vector<std::string> keys) = 0;

  /// The values of as many of the records, from the first, as fit in a page. A page ends once what follows
  /// its first value has `limits::batch_size` bytes, so it has room for two of any size.
  virtual Future<Values> get_page(Scope scope, std::vector<std::string> keys) = 0;

  /// Up to `limit` entries, and no more than fit in a page. So ask `is_full`, and do not count them.
  virtual Future<std::vector<LogEntry>> read(Scope scope, std::string log, Position after,
                                             std::size_t limit) = 0;

  /// Calls `wake` once the watch is in place, and from then on after any process appends to the log.
  /// Wake-ups may be merged or spurious but are never lost, even across an outage. It must not block.
  /// The wake-ups of a scope come from one thread of the store's, never from within this call.
  [[nodiscard]] virtual Watch watch(Scope scope, std::string log, std::function<void()> wake) = 0;

  virtual Future<std::vector<Member>> range(Scope scope, std::string index, IndexRange range) = 0;

  /// Moves up to `limit` members that are due, earliest first, to `delay` from now, and returns them with
  /// their new scores. Those of a lost reply come due again.
  virtual Future<std::vector<Member>> take(Scope scope, std::string index, std::size_t limit,
                                           Duration delay) = 0;

  /// Counting takes time in proportion to the members on SQLite, and next to none on Redis.
  virtual Future<Snapshot> look(Look look) = 0;

  /// It is durable, passes a full store, and is applied once. If its reply is lost, the answer has those of
  /// the members that have not been moved or removed since.
  virtual Future<Transferred> transfer(Transfer transfer) = 0;

  /// Takes the lease under a new fence if it is free, has expired, or is still held under `replaces`.
  /// It has expired once the store's clock reaches `expires`.
  virtual Future<LeaseGrant> acquire(Scope scope, std::string lease, std::string holder, Duration period,
                                     std::optional<Fence> replaces) = 0;

  virtual Future<LeaseState> inspect(Scope scope, std::string lease) = 0;

  virtual Future<Time> now() = 0;

  /// The URL without its password.
  virtual std::string name() const = 0;

  /// Fails pending and later calls with ShutDown, and returns promptly even if the store is away.
  virtual void close() = 0;
};

class Backend;
/// Is given the backend that a URL names, and gives the one to use. It is how tests put faults in.
using BackendWrapper = std::function<std::shared_ptr<Backend>(std::shared_ptr<Backend>)>;

struct StoreOptions {
  /// How long a call, and opening, may wait for an absent store, in real time.
  Duration deadline = std::chrono::seconds{30};
  /// Gives SQLite its time; the system's if null.
  std::shared_ptr<Clock> clock = nullptr;
  LogSink log = nullptr;
  /// Whether a SQLite file that does not exist is created, or refused.
  bool create = true;
  BackendWrapper wrap_backend = nullptr;
};

/// Throws StoreRefused for a store that must not be used, and OutcomeUnknown for one that stays absent.
std::shared_ptr<Store> open_store(const std::string& url, StoreOptions options = {});

}  // namespace weir::store
