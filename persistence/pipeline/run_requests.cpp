#include "persistence/pipeline/run_requests.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/names.hpp"
#include "core/trace_headers.hpp"
#include "persistence/pipeline/line_layout.hpp"

namespace weir {
namespace {

using messages::Request;

store::Commit submission(const RunLayout& layout, const std::string& pipeline, messages::RunSetup setup,
                         Time now) {
  RunUpdate update{.header = messages::RunHeader{}, .setup = std::move(setup)};
  update.header->set_pipeline(pipeline);
  set_current_trace(*update.header);
  update.header->set_created(to_stored(now));
  update.history.push_back(next_history_entry(*update.header, {.time = now, .event = "run-submitted"}));
  store::Commit commit{.scope = layout.scope(),
                       .guards = {store::RecordIs{layout.header(), std::nullopt}},
                       .writes = layout.writes(update, std::nullopt),
                       .grows = true};
  std::ranges::move(layout.offer(pipeline), std::back_inserter(commit.writes));
  return commit;
}

store::Commit resubmission(const RunLayout& layout, const HeaderRead& read, Time now) {
  const State state = from_stored(read.header.state());
  const auto refuse = [&](std::string_view why) {
    throw WrongState{fmt::format(R"(run "{}" cannot be retried: {})", layout.id(), why)};
  };
  if (!read.header.executions().empty()) refuse("it is a job's, so restart it");
  if (!read.header.parent().empty()) refuse(fmt::format(R"(it is part of run "{}")", read.header.parent()));
  if (state != State::failed && state != State::cancelled) refuse(fmt::format("it is {}", to_string(state)));

  RunUpdate update{.header = read.header};
  update.header->set_state(messages::READY);
  update.header->set_verdict(messages::READY);
  update.header->clear_ended();
  update.header->clear_failures();
  update.header->clear_crashes();
  update.history.push_back(
      next_history_entry(*update.header, {.time = now, .event = "run-submitted", .detail = "as a retry"}));
  store::Commit commit{.scope = layout.scope(),
                       .guards = {store::RecordIs{layout.header(), read.bytes}},
                       .writes = layout.writes(update, state)};
  std::ranges::move(layout.offer(read.header.pipeline()), std::back_inserter(commit.writes));
  return commit;
}

store::Commit cancellation(const RunLayout& layout, const RunRead& read, Time now, const std::string& why) {
  RunUpdate update{.header = read.run.header};
  update.header->set_state(messages::CANCELLED);
  update.header->set_verdict(messages::CANCELLED);
  update.header->set_ended(to_stored(now));
  update.header->clear_failures();
  update.header->clear_inbox_major();
  update.header->clear_inbox_minor();
  for (auto [task, record] : read.run.tasks) {
    if (record.state() != messages::RUNNING && record.restart_due() == 0) continue;
    record.set_state(messages::CANCELLED);
    record.clear_restart_due();
    update.tasks[task] = std::move(record);
  }
  update.history.push_back(
      next_history_entry(*update.header, {.time = now, .event = "run-cancelled", .detail = why}));
  return {.scope = layout.scope(),
          .guards = {store::RecordIs{layout.header(), read.header_bytes}},
          .writes = layout.writes(update, from_stored(read.run.header->state()))};
}

store::Commit inbox_entry(const RunLayout& layout, Request::Kind kind, const TaskId& task) {
  Request request;
  request.set_kind(kind);
  request.set_task(task);
  return {.scope = layout.scope(),
          .guards = {store::RecordExists{layout.open_mark()}},
          .writes = {store::Append{layout.inbox(), request.SerializeAsString()}}};
}

}  // namespace

void check_identity(const std::string& id, const messages::RunHeader& header, const std::string& pipeline,
                    const std::string& parent) {
  if (header.pipeline() != pipeline) {
    throw Conflict{fmt::format(R"(run "{}" belongs to {} "{}", not "{}")", id,
                               header.executions().empty() ? "pipeline" : "job", header.pipeline(),
                               pipeline)};
  }
  if (header.parent() == parent) return;
  throw Conflict{
      header.parent().empty()
          ? fmt::format(R"(the id "{}" of a nested run is taken by another run)", id)
          : fmt::format(R"(run "{}" is nested, and only run "{}" can resume it)", id, header.parent())};
}

Future<bool> submit_run(StorePtr store, RunLayout layout, std::string pipeline, Params params) {
  check_name(pipeline, "the pipeline's name");
  const messages::RunSetup setup = to_stored(params);
  // The run that is in the way may be removed before it can be read.
  for (;;) {
    const Time now = co_await store->now();
    const store::CommitResult result = co_await store->commit(submission(layout, pipeline, setup, now));
    if (result.status == store::CommitStatus::applied) co_return true;
    const HeaderRead existing = co_await read_header(store, layout);
    if (!existing.bytes) continue;
    check_identity(layout.id(), existing.header, pipeline, "");
    co_return false;
  }
}

Future<bool> send_request(StorePtr store, RunLayout layout, Request::Kind kind, TaskId task) {
  const bool ends_run = kind == Request::CANCEL || kind == Request::TERMINATE;
  if (!ends_run) {
    const RunStatus status = co_await read_status(store, layout);
    if (!status.tasks.empty()) status.task(task);
  }
  // A guard fails only when the run has moved on to another state.
  for (;;) {
    const HeaderRead read = co_await read_header(store, layout);
    if (!read.bytes) throw_unknown_run(layout.id());
    if (has_ended(from_stored(read.header.state()))) co_return false;
    store::Commit commit = inbox_entry(layout, kind, task);
    if (ends_run && read.header.state() == messages::READY) {
      const Time now = co_await store->now();
      const RunRead ready{read.bytes, {read.header}};
      commit = cancellation(layout, ready, now, "before it started");
    }
    const store::CommitResult result = co_await store->commit(std::move(commit));
    if (result.status != store::CommitStatus::applied) continue;
    if (kind == Request::TERMINATE) co_await end_if_unowned(store, layout, std::nullopt);
    co_return true;
  }
}

Future<void> retry_run(StorePtr store, RunLayout layout) {
  for (;;) {
    const Time now = co_await store->now();
    const HeaderRead read = co_await read_header(store, layout);
    if (!read.bytes) throw_unknown_run(layout.id());
    const store::CommitResult result = co_await store->commit(resubmission(layout, read, now));
    if (result.status == store::CommitStatus::applied) co_return;
  }
}

store::Commit erasure_of(const RunLayout& layout, const messages::RunHeader& header,
                         const std::optional<std::string>& header_bytes) {
  return {
      .scope = layout.scope(),
      .guards = {store::RecordIs{layout.header(), header_bytes}},
      .writes = {store::Erase{layout.header()}, store::Erase{layout.setup()}, store::Erase{layout.timers()},
                 store::Erase{layout.controller()}, store::EraseLog{layout.history()},
                 store::RemoveMember{RunLayout::listing(std::nullopt), layout.id()},
                 store::RemoveMember{RunLayout::listing(from_stored(header.state())), layout.id()}}};
}

std::vector<std::string> possible_nested_runs(const std::string& id, const StoredRun& run) {
  std::vector<std::string> ids;
  for (const auto& [task, record] : run.tasks) {
    std::string nested = RunLayout::nested_id(id, task);
    if (record.state() == messages::RUNNING && nested.size() <= limits::name_size.most)
      ids.push_back(std::move(nested));
  }
  return ids;
}

Future<std::optional<store::LeaseState>> end_if_unowned(StorePtr store, RunLayout layout,
                                                        std::optional<std::string> parent) {
  const HeaderRead first = co_await read_header(store, layout);
  if (first.header.state() != messages::RUNNING || (parent && first.header.parent() != *parent))
    co_return std::nullopt;
  constexpr Duration long_enough = std::chrono::seconds{10};
  const store::LeaseGrant grant =
      co_await store->acquire(layout.scope(), layout.lease(), "a client", long_enough, std::nullopt);
  if (!grant.fence) co_return grant.state;

  co_await erase_lines(store, layout, *grant.fence);
  const RunRead read = co_await read_run(store, layout, false);
  store::Commit commit{layout.scope()};
  if (read.run.header && read.run.header->state() == messages::RUNNING) {
    commit = cancellation(layout, read, grant.state.now, "it had no owner");
  }
  commit.owner =
      store::Ownership{.lease = layout.lease(), .fence = *grant.fence, .sequence = 1, .release = true};
  co_await store->commit(std::move(commit));
  for (const std::string& id : possible_nested_runs(layout.id(), read.run)) {
    const RunLayout nested{id};
    co_await end_if_unowned(store, nested, layout.id());
  }
  co_return std::nullopt;
}

}  // namespace weir
