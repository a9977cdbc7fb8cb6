#include "persistence/job/job_requests.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/trace.hpp>

#include "core/names.hpp"
#include "persistence/pipeline/run_requests.hpp"

namespace weir::job {
namespace {

using Change = std::function<void(Instance&, Time)>;

/// Makes the change to the instance as it is stored, again if that moves on meanwhile. An execution that it
/// adds is offered to the job's hosts. Answers with the latest execution's id.
Future<std::uint64_t> apply(StorePtr store, RunLayout layout, Change change) {
  for (;;) {
    const Future<Time> clock = store->now();
    InstanceRead read = co_await read_instance(store, layout);
    const Time now = co_await clock;
    change(read.instance, now);
    const InstanceUpdate update = read.instance.take_update();
    store::Commit commit = commit_of(layout, update);
    commit.guards.emplace_back(store::RecordIs{layout.header(), read.header_bytes});
    if (update.added)
      std::ranges::move(layout.offer(update.run.header->pipeline()), std::back_inserter(commit.writes));
    const store::CommitResult result = co_await store->commit(std::move(commit));
    if (result.status == store::CommitStatus::applied) co_return read.instance.latest().id();
  }
}

Future<void> delete_flow(StorePtr store, std::string run, std::uint64_t execution) {
  using flow::ShardLayout;
  const std::optional<flow::RunPlace> place = co_await find_flow(store, run, execution);
  if (!place) co_return;
  // An execution that was ended without its owner has left its flow open.
  messages::FlowHead closed;
  closed.set_run(place->run);
  closed.set_state(messages::FLOW_TERMINATED);
  store::Commit commit{.scope = place->layout.scope()};
  commit.writes.emplace_back(store::Put{ShardLayout::head(run), closed.SerializeAsString()});
  for (const char* const log : {ShardLayout::inbox, ShardLayout::news, ShardLayout::ends})
    commit.writes.emplace_back(store::EraseLog{log});
  co_await store->commit(std::move(commit));
  co_await flow::delete_run(*place, run);
}

store::Commit erasure(const RunLayout& layout, const InstanceRead& read) {
  const messages::RunHeader& header = read.instance.header();
  store::Commit commit = erasure_of(layout, header, read.header_bytes);
  commit.writes.emplace_back(store::Erase{outline_record(layout.id())});
  for (const std::uint64_t execution : header.executions())
    commit.writes.emplace_back(store::Erase{execution_record(execution)});
  for (const std::string& index : {instances_index(header.pipeline()), instances_index({})})
    commit.writes.emplace_back(store::RemoveMember{index, layout.id()});
  return commit;
}

}  // namespace

Future<std::uint64_t> submit_start(StorePtr store, RunLayout layout, std::string job, Params parameters) {
  check_name(job, "the job's name");
  return apply(std::move(store), std::move(layout),
               [job = std::move(job), parameters = std::move(parameters)](Instance& instance, Time now) {
                 if (instance.exists())
                   throw Conflict{fmt::format(R"(there is a run "{}" already)", instance.id())};
                 instance.identify(job, {}, {});
                 instance.trace_as(TraceContext::current().text());
                 instance.start(new_execution_id(instance.id()), parameters, now);
               });
}

Future<std::uint64_t> submit_restart(StorePtr store, RunLayout layout, Params parameters,
                                     std::optional<std::uint64_t> execution) {
  return apply(std::move(store), std::move(layout),
               [execution, parameters = std::move(parameters)](Instance& instance, Time now) {
                 instance.check_restart(execution);
                 check_identity(instance.id(), instance.header(), instance.header().pipeline(), {});
                 instance.trace_as(TraceContext::current().text());
                 instance.restart(new_execution_id(instance.id()), parameters, now);
               });
}

Future<void> request_stop(StorePtr store, RunLayout layout) {
  const InstanceRead read = co_await read_instance(store, layout);
  read.instance.check_is_job();
  const bool accepted = co_await send_request(store, layout, messages::Request::CANCEL);
  if (!accepted) throw WrongState{fmt::format(R"(run "{}" is not running)", layout.id())};
}

Future<void> abandon_execution(StorePtr store, RunLayout layout, std::optional<std::uint64_t> execution) {
  return apply(std::move(store), std::move(layout),
               [execution](Instance& instance, Time now) { instance.abandon(execution, now); })
      .then([](std::uint64_t /*latest*/) {});
}

Future<void> remove_instance(StorePtr store, RunLayout layout) {
  for (;;) {
    // So that an instance that has lost some of its steps can never be restarted.
    co_await abandon_execution(store, layout, std::nullopt);
    const InstanceRead read = co_await read_instance(store, layout);
    if (!read.instance.exists()) co_return;
    if (read.instance.executions().empty() || read.instance.latest().status() != messages::BATCH_ABANDONED)
      continue;
    for (const std::uint64_t execution : read.instance.header().executions())
      co_await delete_flow(store, layout.id(), execution);
    const store::CommitResult result = co_await store->commit(erasure(layout, read));
    if (result.status == store::CommitStatus::applied) co_return;
  }
}

}  // namespace weir::job
