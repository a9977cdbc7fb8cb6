#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/lease.hpp"
#include "controllers/pipeline/run_protocol.hpp"
#include "persistence/pipeline/run_layout.hpp"

namespace weir {

/// Keeps one commit of a run in flight. What changes meanwhile is merged into the next, and effects are held
/// until what justifies them is durable.
class RunWriter {
 public:
  /// `header_bytes` and `state` are what was read of the run, if it existed. `first_writes` go with the
  /// first update.
  RunWriter(std::shared_ptr<Lease> lease, RunLayout layout, std::optional<std::string> header_bytes,
            std::optional<State> state, std::vector<store::Write> first_writes);

  void add(RunChanges changes);
  /// Makes the next commit the last, which gives up the lease.
  void release(std::vector<store::Write> last_writes) { last_writes_ = std::move(last_writes); }

  /// Sends what is waiting, unless a commit is in flight or there is nothing to write.
  std::optional<Future<store::CommitResult>> send();
  /// The commit in flight has been applied. Gives what it held.
  RunChanges committed();
  /// The effects that wait for no commit.
  std::vector<RunEffect> take_unwritten_effects();

  bool released() const { return released_ && !in_flight_; }

 private:
  std::shared_ptr<Lease> lease_;
  RunLayout layout_;
  /// The beginning of the next commit. The first is guarded against a client's change to the run as read.
  store::Commit next_;
  std::optional<State> stored_state_;
  RunChanges waiting_;
  std::optional<RunChanges> in_flight_;
  std::optional<std::vector<store::Write>> last_writes_;
  bool released_ = false;
};

}  // namespace weir
