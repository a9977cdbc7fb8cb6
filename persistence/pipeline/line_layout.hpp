#pragma once

#include <string>
#include <utility>

#include "messages/remote.pb.h"
#include "persistence/pipeline/run_queries.hpp"

namespace weir {

/// Where a line lies, in its run's scope: the two logs between the run's owner and one other node. This is
/// part of the stored format.
struct LineLayout {
  RunLayout run;
  /// Random.
  std::string id;

  std::string orders() const { return "orders:" + id; }
  std::string reports() const { return "reports:" + id; }

  store::Write creation() const;
  /// Holds from the line's creation until its erasure.
  store::Guard exists() const;
  void add_erasure(store::Commit& commit) const;
};

/// Erases the lines that earlier owners of the run left, unless the lease has passed on from `fence`.
Future<void> erase_lines(StorePtr store, RunLayout run, store::Fence fence);

/// The log that all hosts of a pipeline read, each for what is addressed to it.
struct InvitationLayout {
  explicit InvitationLayout(const std::string& pipeline);

  store::Commit commit(const messages::Invitation& invitation) const;

  store::Scope scope;
  std::string log;
};

}  // namespace weir
