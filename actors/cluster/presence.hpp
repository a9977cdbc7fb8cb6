#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <weir/nodes.hpp>

#include "actors/services.hpp"

namespace weir {

/// Keeps a node in the store's census, with what it hosts and holds. Safe on any thread.
class Presence : public std::enable_shared_from_this<Presence> {
 public:
  /// Fills in what changes. It may give the same definition once for each part of it, in any order.
  using Survey = std::function<void(NodeStatus&)>;

  Presence(std::shared_ptr<Services> services, NodeStatus identity, Duration period, Survey survey);

  /// Writes the entry soon, and from then on at intervals. A node that never calls this is not listed.
  void refresh();
  /// For a change of load: writes the entry within a moment, once for all the changes in it.
  void hasten();
  /// Set once the entry is gone.
  Future<store::CommitResult> leave();

 private:
  void write();
  void written();

  const std::shared_ptr<Services> services_;
  const NodeStatus identity_;
  const Duration period_;
  const Survey survey_;

  std::mutex mutex_;
  Timer timer_;
  Timer moment_;
  bool hastened_ = false;
  bool listed_ = false;
  bool writing_ = false;
  bool stale_ = false;
  bool left_ = false;
};

}  // namespace weir
