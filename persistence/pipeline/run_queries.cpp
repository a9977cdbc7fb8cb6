#include "persistence/pipeline/run_queries.hpp"

#include <fmt/core.h>

#include <weir/codec.hpp>
#include <weir/limits.hpp>

#include "persistence/listing.hpp"

namespace weir {
namespace {

using store::decode;
using store::Values;

}  // namespace

void throw_unknown_run(const std::string& id) { throw NotFound{fmt::format(R"(there is no run "{}")", id)}; }

Future<HeaderRead> read_header(const StorePtr& store, const RunLayout& layout) {
  return store->get(layout.scope(), {layout.header()}).then([](const Values& values) {
    return HeaderRead{values[0], decode<messages::RunHeader>(values[0])};
  });
}

Future<RunRead> read_run(StorePtr store, RunLayout layout, bool to_resume) {
  // The setup names the other records, so they are read again until it is the one that came with them.
  std::optional<std::string> setup_bytes;
  for (;;) {
    RunRead read;
    read.run.setup = decode<messages::RunSetup>(setup_bytes);
    std::vector<std::string> keys{layout.header(), layout.setup()};
    if (to_resume) keys.insert(keys.end(), {layout.timers(), layout.controller()});
    for (const TaskId& task : read.run.setup.tasks()) {
      keys.push_back(layout.task(task));
      if (to_resume) keys.push_back(layout.checkpoint(task));
    }
    Values values = co_await store->get(layout.scope(), std::move(keys));
    if (values[1] != setup_bytes) {
      setup_bytes = std::move(values[1]);
      continue;
    }

    read.header_bytes = std::move(values[0]);
    if (read.header_bytes) read.run.header = decode<messages::RunHeader>(read.header_bytes);
    auto value = values.begin() + 2;
    if (to_resume) {
      read.run.timers = decode<messages::Timers>(*value++);
      read.run.controller = value++->value_or("");
    }
    for (const TaskId& task : read.run.setup.tasks()) {
      if (const auto& bytes = *value++) read.run.tasks[task] = decode<messages::TaskRecord>(bytes);
      if (!to_resume) continue;
      if (const auto& bytes = *value++) read.run.checkpoints[task] = decode<messages::Checkpoint>(bytes);
    }
    co_return read;
  }
}

Future<std::vector<InboxEntry>> read_inbox(const StorePtr& store, const RunLayout& layout,
                                           store::Position after) {
  constexpr std::size_t page_size = 100;
  return store->read(layout.scope(), layout.inbox(), after, page_size)
      .then([](const std::vector<store::LogEntry>& log) {
        std::vector<InboxEntry> entries;
        entries.reserve(log.size());
        for (const auto& entry : log)
          entries.push_back({entry.position, Codec<messages::Request>::decode(entry.value)});
        return entries;
      });
}

Future<RunFigures> read_figures(StorePtr store, RunLayout layout) {
  const Future<Values> record = store->get(layout.scope(), {layout.figures()});
  const store::LeaseState lease = co_await store->inspect(layout.scope(), layout.lease());
  const Values values = co_await record;
  RunFigures figures;
  if (lease.expires > lease.now) figures.owner = lease.holder;
  if (figures.owner.empty() || !values[0]) co_return figures;
  const auto stored = decode<messages::RunFigures>(values[0]);
  figures.measured = time_of(stored.measured());
  for (const auto& task : stored.tasks()) figures.tasks.emplace(task.name(), from_stored(task.figures()));
  co_return figures;
}

Future<RunStatus> read_status(StorePtr store, RunLayout layout) {
  const Future<RunFigures> live = read_figures(store, layout);
  RunRead read = co_await read_run(store, layout, false);
  if (!read.run.header) throw_unknown_run(layout.id());
  RunStatus status{summary_of(layout.id(), *read.run.header), params_of(read.run.setup)};
  RunFigures figures = co_await live;
  if (has_ended(status.state)) figures = {};
  status.owner = figures.owner;
  status.measured = figures.measured;
  for (int at = 0; at < read.run.setup.tasks_size(); ++at) {
    const TaskId& name = read.run.setup.tasks(at);
    TaskStatus& task = status.tasks.emplace_back(status_of(name, read.run.tasks[name]));
    task.shape = shape_of(read.run.setup, at);
    const auto measured = figures.tasks.find(name);
    if (measured == figures.tasks.end()) continue;
    if (task.state == State::running) task.metrics = measured->second;
    task.metrics.breaker = measured->second.breaker;
  }
  co_return status;
}

Future<std::vector<HistoryEntry>> read_history(StorePtr store, RunLayout layout) {
  std::vector<HistoryEntry> history;
  for (store::Position after;;) {
    const std::size_t limit = limits::history_entries - history.size();
    const std::vector<store::LogEntry> page =
        co_await store->read(layout.scope(), layout.history(), after, limit);
    for (const store::LogEntry& entry : page)
      history.push_back(from_stored(Codec<messages::HistoryEntry>::decode(entry.value)));
    if (page.size() == limit || !store::is_full(page, limit)) break;
    after = page.back().position;
  }
  if (history.empty()) throw_unknown_run(layout.id());
  co_return history;
}

Future<RunPage> list_runs(StorePtr store, std::string index, ListOptions options, std::string page) {
  std::vector<std::pair<store::Scope, std::string>> indexes;
  indexes.reserve(RunLayout::scope_count);
  for (std::size_t scope = 0; scope < RunLayout::scope_count; ++scope) {
    indexes.emplace_back(RunLayout::scope_at(scope), index);
  }
  store::IndexRange range;
  range.limit = options.limit;
  const store::ListingPage listed = co_await store::read_listing(store, std::move(indexes), range, page);
  const std::vector<store::Listed>& members = listed.entries;

  RunPage result{.next = listed.next};
  std::vector<Future<HeaderRead>> headers;
  headers.reserve(members.size());
  for (const auto& [scope, member] : members) headers.push_back(read_header(store, RunLayout{member.name}));
  for (std::size_t at = 0; at < members.size(); ++at) {
    const store::Member& run = members[at].member;
    RunSummary summary{
        .id = run.name, .state = options.state.value_or(State::failed), .created = time_of(run.score)};
    try {
      const HeaderRead read = co_await headers[at];
      // It has been removed since it was listed.
      if (!read.bytes) continue;
      summary = summary_of(run.name, read.header);
    } catch (const DecodeError& error) {
      // A damaged header must not hide the other runs on its page.
      summary.failures.push_back({error.what()});
    }
    if (!options.state || summary.state == *options.state) result.runs.push_back(std::move(summary));
  }
  co_return result;
}

}  // namespace weir
