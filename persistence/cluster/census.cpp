#include "persistence/cluster/census.hpp"

#include <algorithm>

#include "messages/node.pb.h"
#include "persistence/listing.hpp"
#include "persistence/request.hpp"

namespace weir::census {
namespace {

constexpr auto scope = "nodes";
/// The ids of the nodes, by when they count as dead. Each has a record of the same name.
constexpr auto alive = "alive";

NodeStatus to_status(const messages::NodeRecord& record) {
  NodeStatus node{record.name(), Time{Time::duration{record.started()}}};
  for (const auto& hosted : record.hosts())
    node.hosts.push_back({hosted.kind(), hosted.name(), hosted.held()});
  return node;
}

store::Score score_of(Time time) { return time.time_since_epoch() / std::chrono::milliseconds{1}; }

}  // namespace

store::Commit entry(const std::string& id, const NodeStatus& node, Duration period) {
  messages::NodeRecord record;
  record.set_name(node.name);
  record.set_started(node.started.time_since_epoch().count());
  for (const HostedWork& work : node.hosts) {
    auto& hosted = *record.add_hosts();
    hosted.set_kind(work.kind);
    hosted.set_name(work.name);
    hosted.set_held(work.held);
  }
  return {.scope = scope,
          .writes = {store::Put{id, record.SerializeAsString()},
                     store::SetScore{alive, id, store::to_millis(period), true}}};
}

store::Commit removal(const std::string& id) {
  return {.scope = scope, .writes = {store::Erase{id}, store::RemoveMember{alive, id}}};
}

Future<void> sweep(std::shared_ptr<store::Store> store) {
  const Time now = co_await store->now();
  const store::IndexRange expired{.max = score_of(now)};
  const std::vector<store::Member> dead = co_await store->range(scope, alive, expired);
  for (const store::Member& node : dead) {
    store::Commit commit = removal(node.name);
    commit.guards = {store::ScoreIs{alive, node.name, node.score}};
    store->commit(std::move(commit));
  }
}

Future<std::vector<NodeStatus>> read(std::shared_ptr<store::Store> store) {
  const Time now = co_await store->now();
  const store::IndexRange unexpired{.min = score_of(now) + 1, .limit = SIZE_MAX};
  const std::vector<store::Member> members = co_await store->range(scope, alive, unexpired);
  std::vector<std::string> ids(members.size());
  std::ranges::transform(members, ids.begin(), &store::Member::name);
  const store::Values records = co_await store->get(scope, std::move(ids));
  std::vector<NodeStatus> nodes;
  for (const auto& record : records) {
    if (record) nodes.push_back(to_status(store::decode<messages::NodeRecord>(record)));
  }
  std::ranges::sort(nodes, {}, &NodeStatus::started);
  co_return nodes;
}

}  // namespace weir::census
