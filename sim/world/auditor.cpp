#include "sim/world/auditor.hpp"

#include <fmt/core.h>

#include "messages/processor.pb.h"

namespace weir::sim {

void Auditor::see(const store::Request& request) {
  if (const auto* grant = std::get_if<store::Acquire>(&request))
    tenures_[{grant->scope, grant->lease}] = {grant->fence};
  const auto* commit = std::get_if<store::Commit>(&request);
  if (commit == nullptr || !commit->owner) return;
  const Name lease{commit->scope, commit->owner->lease};
  check_owner(lease, *commit->owner);
  if (!commit->scope.starts_with("log:")) return;
  // A segment's record has the name of its lease.
  for (const store::Write& write : commit->writes) {
    const auto* put = std::get_if<store::Put>(&write);
    if (put != nullptr && put->key == lease.second) check_token(lease, put->value);
  }
}

void Auditor::check_owner(const Name& lease, const store::Ownership& owner) {
  Tenure& tenure = tenures_[lease];
  if (owner.fence != tenure.fence) {
    journal_->broken(fmt::format("an owner that had lost {} in {} committed", lease.second, lease.first));
  } else if (owner.sequence != 0 && owner.sequence != ++tenure.commits) {
    journal_->broken(fmt::format("commit {} under {} in {} was applied again, or out of turn", owner.sequence,
                                 lease.second, lease.first));
  }
  if (owner.release) tenure = {};
}

void Auditor::check_token(const Name& segment, const std::string& record) {
  messages::SegmentRecord stored;
  stored.ParseFromString(record);
  const auto [revision, position] = std::exchange(tokens_[segment], {stored.revision(), stored.position()});
  if (stored.revision() == revision && stored.position() < position) {
    journal_->broken(
        fmt::format("the token of {} went back from {} to {}", segment.second, position, stored.position()));
  }
}

}  // namespace weir::sim
