#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "persistence/backend.hpp"
#include "persistence/sqlite/database.hpp"
#include "sim/kernel/scheduler.hpp"
#include "sim/world/auditor.hpp"

namespace weir::sim {

/// The store that all the processes share. SQLite's operations keep its data and check its guards, fences and
/// sequence numbers. Around them it behaves as Redis does: it knows a batch that comes again, fills up, and
/// has a replica.
class Server {
 public:
  using Listener = std::function<void(const store::LogName&)>;

  explicit Server(const Journal& journal);

  /// The calls are of one batch.
  std::vector<store::Answer> execute(const std::string& sender, std::span<const store::Call> calls);

  /// The replica gets no writes from now on.
  void detach_replica();
  void attach_replica();
  /// Goes back to what the detached replica has.
  void fail_over();

  /// Whether replies that need the replica are being held back.
  bool awaits_replica() const { return needs_replica && replica_; }
  /// Rises when all connections break.
  int era() const { return era_; }
  void break_connections();

  bool down = false;
  bool full = false;
  bool needs_replica = true;
  /// How far its clock is ahead.
  Nanos skew = {};
  /// They hear of each append, and of an empty name when connections break.
  std::set<const Listener*> listeners;

 private:
  /// A sender's latest batch in a scope, and the answers that it got.
  struct Mark {
    std::uint64_t batch = 0;
    std::map<std::uint64_t, store::Answer> answers = {};
  };
  using Marks = std::map<std::pair<std::string, store::Scope>, Mark>;

  struct Replica {
    Marks marks;
    Auditor auditor;
  };

  store::Answer answer_again(const store::Call& call, const Mark& mark);
  store::Answer perform(const store::Request& request);
  bool has_no_room_for(const store::Commit& commit);
  void publish(const store::Commit& commit) const;
  std::int64_t changes();
  store::Millis time() const;

  const Journal& journal_;
  const store::Signal never_stopped_;
  store::sqlite::Database database_{":memory:", never_stopped_};
  Marks marks_;
  Auditor auditor_{journal_};
  std::optional<Replica> replica_;
  int era_ = 0;
};

}  // namespace weir::sim
