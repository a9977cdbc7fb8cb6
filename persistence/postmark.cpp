#include "persistence/postmark.hpp"

namespace weir::store {

Future<CommitResult> commit_posted(Store& store, Commit commit, const std::optional<Postmark>& postmark) {
  if (!postmark) return store.commit(std::move(commit));
  commit.grows = false;
  commit.guards.emplace(commit.guards.begin(), RecordIs{postmark->key, postmark->before});
  commit.writes.emplace_back(Put{postmark->key, postmark->after});
  return store.commit(std::move(commit)).then([](CommitResult result) {
    if (result.status == CommitStatus::guard_failed && result.failed_guard-- == 0) throw MarkMoved{};
    return result;
  });
}

}  // namespace weir::store
