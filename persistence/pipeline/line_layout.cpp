#include "persistence/pipeline/line_layout.hpp"

#include "persistence/placement.hpp"

namespace weir {
namespace {

/// An invitation that is dropped unread goes unanswered, and its work goes elsewhere.
constexpr std::size_t kept_invitations = 1000;

std::string lines_of(const RunLayout& run) { return "lines:" + run.id(); }

}  // namespace

store::Write LineLayout::creation() const { return store::SetScore{lines_of(run), id, 0}; }
store::Guard LineLayout::exists() const { return store::ScoreIs{lines_of(run), id, 0}; }

void LineLayout::add_erasure(store::Commit& commit) const {
  commit.writes.emplace_back(store::RemoveMember{lines_of(run), id});
  commit.writes.emplace_back(store::EraseLog{orders()});
  commit.writes.emplace_back(store::EraseLog{reports()});
}

Future<void> erase_lines(StorePtr store, RunLayout run, store::Fence fence) {
  const store::IndexRange all;
  const std::vector<store::Member> lines = co_await store->range(run.scope(), lines_of(run), all);
  if (lines.empty()) co_return;
  store::Commit commit{run.scope(), store::Ownership{run.lease(), std::move(fence)}};
  for (const store::Member& line : lines) LineLayout{run, line.name}.add_erasure(commit);
  co_await store->commit(std::move(commit));
}

InvitationLayout::InvitationLayout(const std::string& pipeline)
    : scope{RunLayout::scope_at(store::place(pipeline, RunLayout::scope_count))},
      log{"invitations:" + pipeline} {}

store::Commit InvitationLayout::commit(const messages::Invitation& invitation) const {
  return {.scope = scope,
          .writes = {store::Append{log, invitation.SerializeAsString()},
                     store::TrimToLength{log, kept_invitations}}};
}

}  // namespace weir
