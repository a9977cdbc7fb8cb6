#include "persistence/sqlite/operations.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "persistence/backend.hpp"
#include "persistence/page_room.hpp"

namespace weir::store::sqlite {

// Tables that hold values keep their rowid: without one, a search reads each large value that it passes.
// A log's row is replaced by every commit that appends, so `stamp` orders logs by their latest append.
const char* const schema = R"(
  CREATE TABLE records (scope BLOB, key BLOB, value BLOB, UNIQUE (scope, key));
  CREATE TABLE logs (stamp INTEGER PRIMARY KEY AUTOINCREMENT, scope BLOB, log BLOB, last INTEGER,
                     UNIQUE (scope, log));
  CREATE TABLE entries (scope BLOB, log BLOB, position INTEGER, minor INTEGER, value BLOB,
                        UNIQUE (scope, log, position));
  CREATE TABLE members (scope BLOB, list BLOB, name BLOB, score INTEGER,
                        PRIMARY KEY (scope, list, name)) WITHOUT ROWID;
  CREATE INDEX members_by_score ON members (scope, list, score, name);
  CREATE TABLE sizes (scope BLOB, list BLOB, size INTEGER, PRIMARY KEY (scope, list)) WITHOUT ROWID;
  CREATE TABLE leases (scope BLOB, lease BLOB, fence BLOB, holder BLOB, expires INTEGER, sequence INTEGER,
                       PRIMARY KEY (scope, lease)) WITHOUT ROWID;
  CREATE TABLE releases (scope BLOB, lease BLOB, fence BLOB, sequence INTEGER, expires INTEGER,
                         PRIMARY KEY (scope, lease, fence)) WITHOUT ROWID;
  CREATE INDEX releases_by_expiry ON releases (expires);
)";

namespace {

std::int64_t saturated(std::uint64_t number) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(number, std::numeric_limits<std::int64_t>::max()));
}

struct Lease {
  Fence fence;
  std::string holder;
  Millis expires = 0;
  std::uint64_t sequence = 0;
};

/// The operations on one scope, at one moment.
class Operations {
 public:
  Operations(Database& database, const Scope& scope, Millis now) : db_{database}, scope_{scope}, now_{now} {}

  CommitResult answer(const Commit& commit) {
    if (commit.owner) {
      if (const auto status = reason_to_skip(*commit.owner)) return {*status, 0, to_time(now_)};
    }
    if (const auto failed = failed_guard(commit.guards))
      return {CommitStatus::guard_failed, *failed, to_time(now_)};
    for (const Write& write : commit.writes) std::visit([this](const auto& one) { apply(one); }, write);
    for (const auto& [log, last] : appended_) {
      db_.run("REPLACE INTO logs (scope, log, last) VALUES (?, ?, ?)", scope_, log, last);
    }
    store_sizes();
    if (commit.owner) advance(*commit.owner);
    return {CommitStatus::applied, 0, to_time(now_), tally_};
  }

  Values answer(const Get& get) {
    Values values;
    values.reserve(get.keys.size());
    for (PageRoom room; const std::string& key : get.keys) {
      const std::optional<std::string>& value = values.emplace_back(record(key));
      room.add(value ? value->size() : 0);
      if (get.paged && room.is_used_up()) break;
    }
    return values;
  }

  std::vector<LogEntry> answer(const Read& read) {
    Rows rows = db_.query(
        "SELECT position, minor, value FROM entries WHERE scope = ? AND log = ? AND position >= ? "
        "AND (position, minor) > (?, ?) "
        "ORDER BY position LIMIT ?",
        scope_, read.log, saturated(read.after.major), saturated(read.after.major),
        saturated(read.after.minor), saturated(read.limit));
    std::vector<LogEntry> entries;
    for (PageRoom room; !room.is_used_up() && rows.next(); room.add(entries.back().value.size())) {
      const Position position{static_cast<std::uint64_t>(rows.integer(0)),
                              static_cast<std::uint64_t>(rows.integer(1))};
      entries.push_back({position, rows.bytes(2)});
    }
    return entries;
  }

  std::vector<Member> answer(const Range& range) { return members(range.index, range.page); }

  std::vector<Member> answer(const Take& take) {
    std::vector<Member> due = members(take.index, {.max = now_, .limit = take.limit});
    for (Member& member : due) {
      member.score = now_ + take.delay;
      apply(SetScore{take.index, member.name, member.score});
    }
    return due;
  }

  Snapshot answer(const Look& look) {
    Snapshot seen{.now = to_time(now_)};
    for (const std::string& key : look.records) seen.records.push_back(record(key));
    for (const auto& [index, member] : look.scores) seen.scores.push_back(score(index, member));
    for (const std::string& index : look.firsts) {
      const std::vector<Member> first = members(index, {.limit = 1});
      seen.firsts.push_back(first.empty() ? std::nullopt : std::optional{first.front().score});
    }
    for (const std::string& index : look.counts) seen.counts.push_back(count(index));
    return seen;
  }

  Transferred answer(const Transfer& transfer) {
    Transferred moved;
    if (failed_guard(transfer.guards)) return moved;
    std::size_t limit = transfer.limit;
    const auto leave_room = [&](const std::string& index, std::size_t most) {
      limit = std::min(limit, most - std::min(most, size(index)));
    };
    if (transfer.capacity < static_cast<std::size_t>(max_score)) leave_room(transfer.to, transfer.capacity);
    const std::optional<Quota>& quota = transfer.quota;
    if (quota) {
      growth_[quota->index] -= db_.change("DELETE FROM members WHERE scope = ? AND list = ? AND score <= ?",
                                          scope_, quota->index, now_);
      store_sizes();
      leave_room(quota->index, quota->count);
    }
    for (const std::string& index : transfer.from) {
      for (Member& member : members(index, {.max = now_, .limit = limit - moved.members.size()})) {
        apply(RemoveMember{index, member.name});
        apply(SetScore{transfer.to, member.name, to_millis(transfer.delay), true});
        if (quota) apply(SetScore{quota->index, quota->tag + member.name, to_millis(quota->period), true});
        moved.records.push_back(record(member.name));
        moved.members.push_back(std::move(member.name));
      }
    }
    store_sizes();
    return moved;
  }

  LeaseGrant answer(const Acquire& acquire) {
    const std::optional<Lease> held = lease(acquire.lease);
    const bool by_another = held && held->fence != acquire.replaces;
    if (by_another && now_ < held->expires) return {std::nullopt, false, state(*held)};
    const Lease granted{acquire.fence, acquire.holder, now_ + acquire.period};
    db_.run("REPLACE INTO leases VALUES (?, ?, ?, ?, ?, 0)", scope_, acquire.lease, granted.fence,
            granted.holder, granted.expires);
    return {granted.fence, by_another, state(granted)};
  }

  LeaseState answer(const Inspect& inspect) { return state(lease(inspect.lease).value_or(Lease{})); }

 private:
  std::optional<std::string> record(const std::string& key) {
    Rows rows = db_.query("SELECT value FROM records WHERE scope = ? AND key = ?", scope_, key);
    return rows.next() ? std::optional{rows.bytes(0)} : std::nullopt;
  }

  std::optional<Score> score(const std::string& index, const std::string& member) {
    Rows rows = db_.query("SELECT score FROM members WHERE scope = ? AND list = ? AND name = ?", scope_,
                          index, member);
    return rows.next() ? std::optional{rows.integer(0)} : std::nullopt;
  }

  std::size_t size(const std::string& index) {
    Rows rows = db_.query("SELECT size FROM sizes WHERE scope = ? AND list = ?", scope_, index);
    return rows.next() ? static_cast<std::size_t>(rows.integer(0)) : 0;
  }

  /// Goes through those that are due or those that are not, whichever are fewer.
  IndexCount count(const std::string& index) {
    const auto between = [&](Score min, Score max, std::size_t limit) {
      Rows rows = db_.query(
          "SELECT count(*) FROM (SELECT 1 FROM members WHERE scope = ? AND list = ? "
          "AND score BETWEEN ? AND ? LIMIT ?)",
          scope_, index, min, max, saturated(limit));
      rows.next();
      return static_cast<std::size_t>(rows.integer(0));
    };
    const std::size_t all = size(index);
    for (std::size_t limit = 16; all > 0; limit *= 8) {
      if (const std::size_t ahead = between(now_ + 1, max_score, limit); ahead < limit)
        return {all, all - ahead};
      if (const std::size_t due = between(-max_score, now_, limit); due < limit) return {all, due};
    }
    return {};
  }

  void store_sizes() {
    for (const auto& [index, growth] : std::exchange(growth_, {})) {
      if (growth == 0) continue;
      db_.run("INSERT INTO sizes VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET size = size + excluded.size",
              scope_, index, growth);
      if (growth < 0) db_.run("DELETE FROM sizes WHERE scope = ? AND list = ? AND size = 0", scope_, index);
    }
  }

  std::int64_t last_position(const std::string& log) {
    if (const auto found = appended_.find(log); found != appended_.end()) return found->second;
    Rows rows = db_.query("SELECT last FROM logs WHERE scope = ? AND log = ?", scope_, log);
    return rows.next() ? rows.integer(0) : 0;
  }

  std::vector<Member> members(const std::string& index, const IndexRange& page) {
    // Each bound is one pair, so that the search starts at the page however many members share a score.
    const std::optional<Member>& after = page.after;
    const Member from = !page.descending && after && after->score >= page.min
                            ? Member{after->name + '\0', after->score}
                            : Member{"", page.min};
    const Member until =
        page.descending && after && after->score <= page.max ? *after : Member{"", page.max + 1};
    Rows rows =
        db_.query(page.descending ? "SELECT name, score FROM members WHERE scope = ? AND list = ? "
                                    "AND (score, name) >= (?, ?) AND (score, name) < (?, ?) "
                                    "ORDER BY score DESC, name DESC LIMIT ?"
                                  : "SELECT name, score FROM members WHERE scope = ? AND list = ? "
                                    "AND (score, name) >= (?, ?) AND (score, name) < (?, ?) "
                                    "ORDER BY score, name LIMIT ?",
                  scope_, index, from.score, from.name, until.score, until.name, saturated(page.limit));
    std::vector<Member> found;
    while (rows.next()) found.push_back({rows.bytes(0), rows.integer(1)});
    return found;
  }

  std::optional<Lease> lease(const std::string& name) {
    Rows rows = db_.query("SELECT fence, holder, expires, sequence FROM leases WHERE scope = ? AND lease = ?",
                          scope_, name);
    if (!rows.next()) return std::nullopt;
    return Lease{rows.bytes(0), rows.bytes(1), rows.integer(2), static_cast<std::uint64_t>(rows.integer(3))};
  }

  LeaseState state(const Lease& lease) const { return {lease.holder, to_time(lease.expires), to_time(now_)}; }

  /// The answer to a commit that must not be applied, because of its fence or its number.
  std::optional<CommitStatus> reason_to_skip(const Ownership& owner) {
    const std::optional<Lease> held = lease(owner.lease);
    if (!held || held->fence != owner.fence) {
      return repeats_released(owner) ? CommitStatus::applied : CommitStatus::fenced;
    }
    if (owner.follows > held->sequence) return CommitStatus::gap;
    if (owner.sequence == 0 || owner.sequence == held->sequence + 1) return std::nullopt;
    return owner.sequence <= held->sequence ? CommitStatus::applied : CommitStatus::gap;
  }

  bool repeats_released(const Ownership& owner) {
    Rows rows = db_.query("SELECT sequence FROM releases WHERE scope = ? AND lease = ? AND fence = ?", scope_,
                          owner.lease, owner.fence);
    if (!rows.next()) return false;
    return owner.sequence == 0 ? owner.release : saturated(owner.sequence) <= rows.integer(0);
  }

  void advance(const Ownership& owner) {
    if (owner.sequence != 0) {
      db_.run("UPDATE leases SET sequence = sequence + 1 WHERE scope = ? AND lease = ?", scope_, owner.lease);
    }
    if (owner.renew_for) {
      db_.run("UPDATE leases SET expires = ? WHERE scope = ? AND lease = ?",
              now_ + to_millis(*owner.renew_for), scope_, owner.lease);
    }
    if (owner.release) {
      db_.run("DELETE FROM releases WHERE expires <= ?", now_);
      db_.run(
          "INSERT INTO releases SELECT scope, lease, fence, sequence, ? FROM leases WHERE scope = ? AND "
          "lease = ?",
          now_ + answer_lifetime, scope_, owner.lease);
      db_.run("DELETE FROM leases WHERE scope = ? AND lease = ?", scope_, owner.lease);
    }
  }

  std::optional<std::size_t> failed_guard(const std::vector<Guard>& guards) {
    for (std::size_t i = 0; i < guards.size(); ++i) {
      if (!std::visit([this](const auto& guard) { return holds(guard); }, guards[i])) return i;
    }
    return std::nullopt;
  }

  bool holds(const RecordIs& guard) { return record(guard.key) == guard.value; }
  bool holds(const RecordExists& guard) {
    return db_.query("SELECT 1 FROM records WHERE scope = ? AND key = ?", scope_, guard.key).next();
  }
  bool holds(const ScoreIs& guard) { return score(guard.index, guard.member) == guard.score; }
  bool holds(const SizeAtMost& guard) {
    std::size_t total = 0;
    for (const std::string& index : guard.indexes) total += size(index);
    return total <= guard.most;
  }
  bool holds(const HasEntry& guard) {
    return db_
        .query("SELECT 1 FROM entries WHERE scope = ? AND log = ? AND position = ? AND minor = ?", scope_,
               guard.log, saturated(guard.position.major), saturated(guard.position.minor))
        .next();
  }

  void apply(const Put& put) {
    db_.run("INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", scope_,
            put.key, put.value);
  }
  void apply(const Erase& erase) {
    db_.run("DELETE FROM records WHERE scope = ? AND key = ?", scope_, erase.key);
  }
  void apply(const Increment& increment) {
    db_.run("INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
            scope_, increment.key, increment.by);
  }
  void apply(const Append& append) { insert(append.log, last_position(append.log) + 1, 0, append.value); }
  void apply(const AppendCounted& append) {
    apply(Increment{append.tally, append.count});
    tally_ = last_position(append.log) + append.count;
    insert(append.log, saturated(tally_), now_, append.value);
  }
  void apply(const TrimThrough& trim) { drop_through(trim.log, saturated(trim.last.major)); }
  void apply(const TrimToLength& trim) {
    drop_through(trim.log, last_position(trim.log) - saturated(trim.length));
  }
  void apply(const EraseLog& erase) {
    drop_through(erase.log, last_position(erase.log));
    db_.run("DELETE FROM logs WHERE scope = ? AND log = ?", scope_, erase.log);
    appended_.erase(erase.log);
  }
  void apply(const SetScore& set) {
    const Score score = set.from_now ? std::min(now_ + set.score, max_score) : set.score;
    if (db_.change("INSERT OR IGNORE INTO members VALUES (?, ?, ?, ?)", scope_, set.index, set.member,
                   score) > 0) {
      ++growth_[set.index];
    } else {
      db_.run("UPDATE members SET score = ? WHERE scope = ? AND list = ? AND name = ?", score, scope_,
              set.index, set.member);
    }
  }
  void apply(const RemoveMember& remove) {
    growth_[remove.index] -= db_.change("DELETE FROM members WHERE scope = ? AND list = ? AND name = ?",
                                        scope_, remove.index, remove.member);
  }

  void insert(const std::string& log, std::int64_t position, std::int64_t minor, const std::string& value) {
    db_.run("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", scope_, log, position, minor, value);
    appended_[log] = position;
  }

  void drop_through(const std::string& log, std::int64_t position) {
    db_.run("DELETE FROM entries WHERE scope = ? AND log = ? AND position <= ?", scope_, log, position);
  }

  Database& db_;
  const Scope& scope_;
  const Millis now_;
  /// The last position of each log that this commit has appended to.
  std::map<std::string, std::int64_t> appended_;
  /// What the table of sizes has yet to be told of each index.
  std::map<std::string, std::int64_t> growth_;
  std::uint64_t tally_ = 0;
};

}  // namespace

Answer perform(Database& database, const Request& request, Millis now) {
  return std::visit(
      [&]<class Kind>(const Kind& one) -> Answer {
        if constexpr (std::is_same_v<Kind, Now>) {
          return to_time(now);
        } else {
          return Operations{database, one.scope, now}.answer(one);
        }
      },
      request);
}

}  // namespace weir::store::sqlite
