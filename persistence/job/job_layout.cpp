#include "persistence/job/job_layout.hpp"

#include <random>

#include "persistence/placement.hpp"

namespace weir::job {

std::uint64_t new_execution_id(const std::string& run) {
  std::random_device source;
  const std::uint64_t random = std::uniform_int_distribution<std::uint64_t>{1, (1ULL << 42U) - 1}(source);
  return random * RunLayout::scope_count + store::place(run, RunLayout::scope_count);
}

store::Commit commit_of(const RunLayout& layout, const InstanceUpdate& update) {
  store::Commit commit{.scope = layout.scope(), .writes = layout.writes(update.run, update.state_before)};
  for (const messages::JobExecution& execution : update.executions)
    commit.writes.emplace_back(store::Put{execution_record(execution.id()), execution.SerializeAsString()});
  if (!update.added) return commit;
  const messages::RunHeader& header = *update.run.header;
  commit.grows = update.state_before != State::ready;
  commit.guards.emplace_back(store::RecordIs{execution_record(*update.added), std::nullopt});
  commit.writes.insert(commit.writes.end(),
                       {store::SetScore{names_index, header.pipeline()},
                        store::SetScore{instances_index(header.pipeline()), layout.id(), header.created()},
                        store::SetScore{instances_index({}), layout.id(), header.created()}});
  return commit;
}

}  // namespace weir::job
