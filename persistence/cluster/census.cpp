#include "persistence/cluster/census.hpp"

#include <algorithm>

#include "messages/node.pb.h"
#include "persistence/request.hpp"

namespace weir::census {
namespace {

constexpr auto scope = "nodes";
/// The ids of the nodes, by when they count as dead. Each has a record of the same name.
constexpr auto alive = "alive";

NodeStatus to_status(const store::Member& member, const messages::NodeRecord& record, store::Score now) {
  NodeStatus node{record.name(), Time{Time::duration{record.started()}}};
  for (const auto& hosted : record.hosts())
    node.hosts.push_back({hosted.kind(), hosted.name(), hosted.held(), hosted.definition()});
  node.id = member.name;
  node.labels.assign(record.labels().begin(), record.labels().end());
  node.regions = record.regions();
  node.draining = record.draining();
  node.overdue = member.score - now < record.period_milliseconds() / 2;
  return node;
}

store::Score score_of(Time time) { return time.time_since_epoch() / std::chrono::milliseconds{1}; }

/// In a Cluster, each scope has its primary's clock.
Future<Time> census_time(store::Store& store) {
  return store.look({.scope = scope}).then([](const store::Snapshot& seen) { return seen.now; });
}

}  // namespace

store::Commit entry(const NodeStatus& node, Duration period) {
  messages::NodeRecord record;
  record.set_name(node.name);
  record.set_started(node.started.time_since_epoch().count());
  for (const HostedWork& work : node.hosts) {
    auto& hosted = *record.add_hosts();
    hosted.set_kind(work.kind);
    hosted.set_name(work.name);
    hosted.set_held(work.held);
    hosted.set_definition(work.definition);
  }
  for (const std::string& label : node.labels) record.add_labels(label);
  record.set_regions(node.regions);
  record.set_draining(node.draining);
  record.set_period_milliseconds(store::to_millis(period));
  return {.scope = scope,
          .writes = {store::Put{node.id, record.SerializeAsString()},
                     store::SetScore{alive, node.id, store::to_millis(period), true}}};
}

store::Commit removal(const std::string& id) {
  return {.scope = scope, .writes = {store::Erase{id}, store::RemoveMember{alive, id}}};
}

Future<void> sweep(std::shared_ptr<store::Store> store) {
  const Time now = co_await census_time(*store);
  const store::IndexRange expired{.max = score_of(now)};
  const std::vector<store::Member> dead = co_await store->range(scope, alive, expired);
  for (const store::Member& node : dead) {
    store::Commit commit = removal(node.name);
    commit.guards = {store::ScoreIs{alive, node.name, node.score}};
    store->commit(std::move(commit));
  }
}

Future<std::vector<NodeStatus>> read(std::shared_ptr<store::Store> store) {
  const Time now = co_await census_time(*store);
  const store::IndexRange unexpired{.min = score_of(now) + 1, .limit = SIZE_MAX};
  const std::vector<store::Member> members = co_await store->range(scope, alive, unexpired);
  std::vector<std::string> ids(members.size());
  std::ranges::transform(members, ids.begin(), &store::Member::name);
  const store::Values records = co_await store->get(scope, std::move(ids));
  std::vector<NodeStatus> nodes;
  for (std::size_t at = 0; at < members.size(); ++at) {
    // A damaged record is its node's to write again.
    messages::NodeRecord record;
    if (records[at] && record.ParseFromString(*records[at]))
      nodes.push_back(to_status(members[at], record, score_of(now)));
  }
  std::ranges::sort(nodes, {}, &NodeStatus::started);
  co_return nodes;
}

}  // namespace weir::census
