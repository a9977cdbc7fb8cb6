#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/time.hpp>

namespace weir::store {

/// The unit of atomicity. Records, logs, indexes and leases each have names of their own within a scope,
/// and every name may hold any bytes.
using Scope = std::string;

/// A random value that names one grant of a lease.
using Fence = std::string;

/// Names one entry of a log. The default precedes every entry.
struct Position {
  std::uint64_t major = 0;
  std::uint64_t minor = 0;
  auto operator<=>(const Position&) const = default;
};

/// Orders the members of an index. It is exact up to 2^53; times are milliseconds on the store's clock.
using Score = std::int64_t;
/// A score further from zero than this is taken as this.
inline constexpr Score max_score = Score{1} << 53;

/// Holds if the record has this value or, without one, is absent.
struct RecordIs {
  std::string key;
  std::optional<std::string> value;
};
struct RecordExists {
  std::string key;
};
/// Holds if the member has this score or, without one, is absent.
struct ScoreIs {
  std::string index;
  std::string member;
  std::optional<Score> score;
};
/// Holds if these indexes have at most so many members between them.
struct SizeAtMost {
  std::vector<std::string> indexes;
  std::size_t most = 0;
};
/// Holds if the log has an entry at exactly this position.
struct HasEntry {
  std::string log;
  Position position;
};
using Guard = std::variant<RecordIs, RecordExists, ScoreIs, SizeAtMost, HasEntry>;

struct Put {
  std::string key;
  std::string value;
};
struct Erase {
  std::string key;
};
/// Adds to the decimal number in a record, which is 0 while absent. Nothing else may be put there.
struct Increment {
  std::string key;
  std::int64_t by = 1;
};
struct Append {
  std::string log;
  std::string value;
};
/// Appends an entry that stands for `count` items, at least one, and adds them to the record `tally` as
/// Increment would. The entry's position is the new tally, and then the store's time in milliseconds. A log
/// that is appended to in this way is appended to in no other, and nothing else changes its tally.
struct AppendCounted {
  std::string log;
  std::string value;
  std::string tally;
  std::uint32_t count = 1;
};
/// Drops the entries up to and including a position. Later appends still get later positions.
struct TrimThrough {
  std::string log;
  Position last;
};
/// Drops all but the newest entries.
struct TrimToLength {
  std::string log;
  std::size_t length = 0;
};
/// Removes a log and all trace of it. Positions read from it mean nothing afterwards.
struct EraseLog {
  std::string log;
};
struct SetScore {
  std::string index;
  std::string member;
  Score score = 0;
  /// Adds the store's time to the score.
  bool from_now = false;
};
struct RemoveMember {
  std::string index;
  std::string member;
};
using Write = std::variant<Put, Erase, Increment, Append, AppendCounted, TrimThrough, TrimToLength, EraseLog,
                           SetScore, RemoveMember>;

/// A commit's claim to act under a lease.
struct Ownership {
  std::string lease;
  Fence fence;
  /// Counts this fence's commits from 1. Zero leaves a commit unnumbered, so that it may overtake others
  /// and be applied more than once; renewals are sent that way.
  std::uint64_t sequence = 0;
  /// Makes the lease last this long from now, even if it had expired, as long as nobody took it.
  std::optional<Duration> renew_for = {};
  /// Gives the lease up after the writes.
  bool release = false;
  /// For an unnumbered commit: the number of one that was applied. If the store lacks that, it is a gap.
  std::uint64_t follows = 0;
};

/// Writes within one scope, applied together if every guard holds, or not at all.
struct Commit {
  Scope scope = {};
  std::optional<Ownership> owner = {};
  std::vector<Guard> guards = {};
  std::vector<Write> writes = {};
  /// Whether this admits or grows work. A full store refuses it with StoreFull, and passes the others,
  /// except that SQLite refuses any commit for which the disk has no room.
  bool grows = false;
};

enum class CommitStatus {
  /// Applied, now or by an earlier sending.
  applied,
  /// Nothing was written, and the sequence number is still unused.
  guard_failed,
  /// The lease is no longer held under that fence.
  fenced,
  /// The store lacks an earlier commit of this owner, so it has lost writes.
  gap,
};

struct CommitResult {
  CommitStatus status = CommitStatus::applied;
  /// The first guard that failed.
  std::size_t failed_guard = 0;
  /// The store's clock, in whole milliseconds. It is what `from_now` and `renew_for` counted from.
  Time time = {};
  /// For a commit without an owner: the tally that its last AppendCounted left.
  std::uint64_t tally = 0;
};

}  // namespace weir::store
