// The calls of a Client that tell what a store holds.

#include <algorithm>

#include <weir/client.hpp>
#include <weir/schedule.hpp>

#include "actors/schedule/scheduler.hpp"
#include "actors/services.hpp"
#include "core/names.hpp"
#include "messages/schedule.pb.h"
#include "persistence/cluster/census.hpp"
#include "persistence/flow/shard_layout.hpp"
#include "persistence/listing.hpp"
#include "persistence/pipeline/run_layout.hpp"
#include "persistence/processor/log_queries.hpp"

namespace weir {
namespace {

/// `listing` names the index that each scope has for a state, from the first state to `last`.
template <class AnyState, class Listing>
Future<std::map<AnyState, std::size_t>> count_by_state(const Services& services,
                                                       std::vector<store::Scope> scopes, AnyState last,
                                                       Listing listing) {
  std::vector<std::string> indexes;
  for (int state = 0; state <= static_cast<int>(last); ++state)
    indexes.push_back(listing(static_cast<AnyState>(state)));
  return services.hand_over(store::count_listings(services.store, std::move(scopes), std::move(indexes))
                                .then([](const std::vector<std::size_t>& counts) {
                                  std::map<AnyState, std::size_t> by_state;
                                  for (const std::size_t count : counts)
                                    by_state.emplace(static_cast<AnyState>(by_state.size()), count);
                                  return by_state;
                                }));
}

Future<std::vector<std::string>> read_log_names(std::shared_ptr<store::Store> store) {
  using processor::catalogue;
  const auto appended = store::read_names(store, catalogue, processor::logs_index);
  const auto processors = co_await store::read_names(store, catalogue, processor::catalogue_index);
  const auto their_logs = co_await store->get(catalogue, processors);
  std::vector<std::string> names = co_await appended;
  for (const std::optional<std::string>& log : their_logs) {
    if (log) names.push_back(*log);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  co_return names;
}

ScheduleStatus schedule_in(const std::string& name, const std::string& bytes) {
  messages::ScheduleRecord record;
  if (!record.ParseFromString(bytes)) return {.name = name, .rule = "unknown, as its record is damaged"};
  return {.name = name,
          .rule = record.rule(),
          .target = record.target().name(),
          .starts_flows = record.target().kind() == messages::ScheduleTarget::FLOW,
          .next_due = time_of(record.next_due()),
          .last_id = record.last().id(),
          .last_due = record.has_last() ? std::optional{time_of(record.last().due())} : std::nullopt};
}

Future<std::vector<ScheduleStatus>> read_schedules(std::shared_ptr<store::Store> store) {
  const auto names = co_await store::read_names(store, scheduler::scope, scheduler::names_index);
  std::vector<ScheduleStatus> schedules;
  co_await store::for_each_record(store, scheduler::scope, names,
                                  [&](std::size_t at, const std::string& record) {
                                    schedules.push_back(schedule_in(names[at], record));
                                  });
  co_return schedules;
}

}  // namespace

Future<std::map<State, std::size_t>> Client::count_runs() const {
  std::vector<store::Scope> scopes(RunLayout::scope_count);
  for (std::size_t at = 0; at < scopes.size(); ++at) scopes[at] = RunLayout::scope_at(at);
  return count_by_state(*services_, std::move(scopes), State::cancelled, RunLayout::listing);
}

Future<std::map<FlowState, std::size_t>> Client::count_flows(const std::string& type) const {
  using flow::ShardLayout;
  check_name(type, "the flow type's name");
  std::vector<store::Scope> scopes(ShardLayout::shard_count);
  for (std::size_t at = 0; at < scopes.size(); ++at) scopes[at] = ShardLayout{type, at}.scope();
  return count_by_state(*services_, std::move(scopes), FlowState::timed_out, ShardLayout::listing);
}

Future<std::vector<std::string>> Client::logs() const {
  return services_->hand_over(read_log_names(services_->store));
}

Future<std::vector<ScheduleStatus>> Client::schedules() const {
  return services_->hand_over(read_schedules(services_->store));
}

Future<bool> Client::forget_schedule(const std::string& name) const {
  check_name(name, "the schedule's name");
  store::Commit erasure{.scope = scheduler::scope,
                        .guards = {store::RecordExists{name}},
                        .writes = {store::Erase{name}, store::RemoveMember{scheduler::names_index, name}}};
  return services_->hand_over(
      services_->store->commit(std::move(erasure)).then([](const store::CommitResult& result) {
        return result.status == store::CommitStatus::applied;
      }));
}

Future<std::vector<NodeStatus>> Client::nodes() const {
  return services_->hand_over(census::read(services_->store));
}

std::string Client::store_name() const { return services_->store->name(); }

}  // namespace weir
