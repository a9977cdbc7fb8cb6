#include "persistence/run_removal.hpp"

#include <map>
#include <vector>

#include <fmt/format.h>

#include <weir/limits.hpp>

#include "persistence/job/job_requests.hpp"
#include "persistence/listing.hpp"
#include "persistence/pipeline/run_requests.hpp"

namespace weir {
namespace {

struct NestedRun {
  RunLayout layout;
  bool is_job = false;
};

[[noreturn]] void refuse_removal(const RunLayout& layout, std::string_view why) {
  throw WrongState{fmt::format(R"(run "{}" cannot be removed: {})", layout.id(), why)};
}

/// Nothing stored tells which tasks nest, so it looks for each one's run, with one read in each scope.
Future<std::vector<NestedRun>> find_nested_runs(StorePtr store, std::string parent,
                                                messages::RunSetup setup) {
  std::map<store::Scope, std::vector<RunLayout>> by_scope;
  for (const TaskId& task : setup.tasks()) {
    std::string id = RunLayout::nested_id(parent, task);
    if (id.size() > limits::name_size.most) continue;
    const RunLayout layout{std::move(id)};
    by_scope[layout.scope()].push_back(layout);
  }
  std::vector<NestedRun> found;
  for (const auto& [scope, layouts] : by_scope) {
    std::vector<std::string> keys;
    for (const RunLayout& layout : layouts) keys.push_back(layout.header());
    const auto headers = co_await store->get(scope, std::move(keys));
    for (std::size_t at = 0; at < headers.size(); ++at) {
      const auto header = store::decode<messages::RunHeader>(headers[at]);
      if (header.parent() == parent) found.push_back({layouts[at], !header.executions().empty()});
    }
  }
  co_return found;
}

Future<void> erase_with_nested_runs(StorePtr store, RunLayout layout) {
  for (;;) {
    const RunRead read = co_await read_run(store, layout, false);
    if (!read.run.header) co_return;
    const messages::RunHeader& header = *read.run.header;
    if (!header.executions().empty()) refuse_removal(layout, "it is a job's, so remove its instance");
    const State state = from_stored(header.state());
    if (!has_ended(state)) refuse_removal(layout, fmt::format("it is {}", to_string(state)));

    // These go first: if they outlived the run, another with its id would take their work for its own.
    for (const NestedRun& nested : co_await find_nested_runs(store, layout.id(), read.run.setup)) {
      co_await end_if_unowned(store, nested.layout, layout.id());
      co_await (nested.is_job ? job::remove_instance : erase_with_nested_runs)(store, nested.layout);
    }
    store::Commit commit = erasure_of(layout, header, read.header_bytes);
    for (const auto& [task, record] : read.run.tasks) {
      commit.writes.emplace_back(store::Erase{layout.task(task)});
      commit.writes.emplace_back(store::Erase{layout.checkpoint(task)});
    }
    const store::CommitResult result = co_await store->commit(std::move(commit));
    if (result.status == store::CommitStatus::applied) co_return;
  }
}

}  // namespace

Future<void> remove_run(StorePtr store, RunLayout layout) {
  const HeaderRead read = co_await read_header(store, layout);
  if (!read.bytes) throw_unknown_run(layout.id());
  // One whose task has since left the pipeline outlives its parent, and must be removed by its own id.
  if (const std::string& parent = read.header.parent(); !parent.empty()) {
    const HeaderRead above = co_await read_header(store, RunLayout{parent});
    if (above.bytes) refuse_removal(layout, fmt::format(R"(it is part of run "{}")", parent));
  }
  co_await erase_with_nested_runs(store, layout);
}

}  // namespace weir
