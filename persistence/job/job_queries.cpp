#include "persistence/job/job_queries.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include <weir/limits.hpp>

#include "core/flow/keys.hpp"
#include "persistence/listing.hpp"

namespace weir::job {
namespace {

void end_with(const messages::JobExecution& execution, messages::StepRecord& step) {
  const BatchStatus end = execution.has_failure() ? BatchStatus::failed : BatchStatus::stopped;
  step.set_status(stored_status(end));
  step.set_ended(execution.ended());
  step.mutable_progress()->set_exit_status(final_exit_status(step.progress().exit_status(), end));
}

/// What the job's controller recorded in an execution's flow.
Future<std::deque<HistoryEntry>> read_events(StorePtr store, std::string run, std::uint64_t execution) {
  std::deque<HistoryEntry> events;
  const std::optional<flow::RunPlace> place = co_await find_flow(store, run, execution);
  if (!place) co_return events;
  const std::vector<HistoryEntry> entries = co_await flow::read_history(*place);
  for (const HistoryEntry& entry : entries) {
    if (entry.event != "event") continue;
    HistoryEntry& event =
        events.emplace_back(from_stored(Codec<messages::HistoryEntry>::decode(entry.payload)));
    event.time = entry.time;
  }
  co_return events;
}

}  // namespace

Future<InstanceRead> read_instance(StorePtr store, RunLayout layout) {
  // The header names the other records, so they are read again until it names the same as last time.
  for (messages::RunHeader last;;) {
    std::vector<std::string> keys{layout.header()};
    for (const std::uint64_t execution : last.executions()) keys.push_back(execution_record(execution));
    const flow::Values values = co_await store->get(layout.scope(), std::move(keys));
    auto header = store::decode<messages::RunHeader>(values[0]);
    if (!std::ranges::equal(header.executions(), last.executions())) {
      last = std::move(header);
      continue;
    }
    std::vector<messages::JobExecution> executions(values.size() - 1);
    std::transform(values.begin() + 1, values.end(), executions.begin(),
                   store::decode<messages::JobExecution>);
    InstanceRead read{values[0],
                      {layout.id(), values[0] ? std::optional{header} : std::nullopt, std::move(executions)}};
    co_return read;
  }
}

Future<std::optional<flow::RunPlace>> find_flow(StorePtr store, std::string run, std::uint64_t execution) {
  try {
    co_return co_await flow::find_run(store, flow_type(execution), run);
  } catch (const NotFound&) {
    co_return std::nullopt;
  }
}

Future<std::vector<messages::StepRecord>> read_steps(StorePtr store, std::string run,
                                                     messages::JobExecution execution) {
  constexpr std::size_t at_once = 1000;
  std::vector<messages::StepRecord> steps;
  const std::optional<flow::RunPlace> place = co_await find_flow(store, run, execution.id());
  if (!place) co_return steps;

  // The checkpoints are read first, as a step that ends meanwhile then has a record that outdates its own.
  const flow::StoredFlow stored = co_await flow::read_flow(*place);
  std::map<std::string, messages::StepRecord> checkpoints;
  for (const messages::Execution& open : stored.executions) {
    auto checkpoint = Codec<messages::StepRecord>::decode(open.heartbeat());
    if (open.has_heartbeat()) checkpoints[checkpoint.name()] = checkpoint;
  }
  const std::string prefix = flow::attribute_part(flow::instance_prefix(steps_map));
  const std::vector<std::string> parts =
      co_await flow::read_part_names(*place, prefix, std::numeric_limits<std::size_t>::max());
  for (auto first = parts.begin(); first != parts.end();) {
    std::vector<std::string> some{first, first + std::min<std::ptrdiff_t>(at_once, parts.end() - first)};
    first += std::ssize(some);
    const flow::Values values = co_await place->get(std::move(some));
    std::ranges::transform(values, std::back_inserter(steps), store::decode<messages::StepRecord>);
  }
  for (messages::StepRecord& step : steps) {
    if (step.status() != messages::BATCH_STARTED) continue;
    if (const auto found = checkpoints.find(step.name()); found != checkpoints.end()) step = found->second;
    if (has_ended(batch_status(execution.status()))) end_with(execution, step);
  }
  std::ranges::sort(steps, {}, [](const messages::StepRecord& step) {
    return std::tuple{step.started(), step.order(), step.id()};
  });
  co_return steps;
}

Future<std::vector<JobExecution>> read_executions(StorePtr store, RunLayout layout, std::size_t most) {
  const InstanceRead read = co_await read_instance(store, layout);
  read.instance.check_is_job();
  const std::vector<InboxEntry> requests = co_await read_inbox(store, layout, store::Position());
  const bool is_stopping = std::ranges::any_of(
      requests, [](const InboxEntry& entry) { return asks_for_stop(entry.request.kind()); });
  const auto mark_stopping = [&](BatchStatus& status) {
    if (is_stopping && status == BatchStatus::started) status = BatchStatus::stopping;
  };

  const std::vector<messages::JobExecution>& records = read.instance.executions();
  std::vector<JobExecution> executions;
  for (std::size_t at = records.size() - std::min(most, records.size()); at < records.size(); ++at) {
    const std::vector<messages::StepRecord> steps = co_await read_steps(store, layout.id(), records[at]);
    JobExecution& execution =
        executions.emplace_back(job_execution(read.instance.header().pipeline(), records[at]));
    mark_stopping(execution.batch_status);
    for (const messages::StepRecord& step : steps)
      mark_stopping(execution.steps.emplace_back(step_execution(step)).batch_status);
  }
  co_return executions;
}

Future<std::vector<HistoryEntry>> read_whole_history(StorePtr store, RunLayout layout) {
  std::vector<HistoryEntry> outer = co_await read_history(store, layout);
  const HeaderRead read = co_await read_header(store, layout);
  if (read.header.executions().empty()) co_return outer;

  std::vector<HistoryEntry> history;
  std::deque<HistoryEntry> within;
  const auto add_events_before = [&](Time time) {
    for (; !within.empty() && within.front().time < time; within.pop_front())
      history.push_back(within.front());
  };
  for (const HistoryEntry& entry : outer) {
    const bool is_midway = entry.event == "execution-resumed" || entry.event == "stop-requested";
    add_events_before(is_midway ? entry.time : never);
    history.push_back(entry);
    if (entry.event != "execution-started" || entry.attempt > read.header.executions_size()) continue;
    within = co_await read_events(store, layout.id(), read.header.executions(entry.attempt - 1));
    for (HistoryEntry& event : within) event.attempt = entry.attempt;
  }
  add_events_before(never);
  for (std::size_t at = 0; at < history.size(); ++at) history[at].number = at + 1;
  co_return history;
}

Future<std::vector<std::string>> read_job_names(StorePtr store) {
  std::set<std::string> names;
  store::IndexRange any_one;
  any_one.limit = 1;
  for (std::size_t at = 0; at < RunLayout::scope_count; ++at) {
    const auto known = co_await store::read_names(store, RunLayout::scope_at(at), names_index);
    // A name outlasts the removal of its instances.
    for (const std::string& name : known) {
      if (names.contains(name)) continue;
      const auto instances = co_await store->range(RunLayout::scope_at(at), instances_index(name), any_one);
      if (!instances.empty()) names.insert(name);
    }
  }
  co_return std::vector<std::string>(names.begin(), names.end());
}

Future<RunPage> list_instances(StorePtr store, JobQuery query) {
  // Few runs are unfinished, and any number may have ended.
  const bool by_state = query.state && !has_ended(*query.state);
  const std::string index = by_state ? RunLayout::listing(query.state) : instances_index(query.name);
  RunPage page{.next = query.page};
  do {
    const ListOptions options{query.state, query.limit - page.runs.size()};
    RunPage more = co_await list_runs(store, index, options, page.next);
    page.next = more.next;
    std::ranges::copy_if(more.runs, std::back_inserter(page.runs), [&](const RunSummary& run) {
      return run.is_job && (query.name.empty() || run.pipeline == query.name);
    });
  } while (page.runs.size() < query.limit && !page.next.empty());
  co_return page;
}

Future<std::size_t> count_instances(StorePtr store, std::string job) {
  std::vector<store::Scope> scopes(RunLayout::scope_count);
  for (std::size_t at = 0; at < scopes.size(); ++at) scopes[at] = RunLayout::scope_at(at);
  const std::vector indexes{instances_index(job)};
  co_return (co_await store::count_listings(store, std::move(scopes), indexes)).front();
}

}  // namespace weir::job
