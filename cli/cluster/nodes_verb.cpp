#include <fmt/format.h>

#include <weir/nodes.hpp>

#include "cli/cluster/cluster_verbs.hpp"
#include "cli/json_parts.hpp"
#include "cli/tables.hpp"
#include "messages/cluster_output.pb.h"

namespace weir::cli {
namespace {

std::string state_of_node(const NodeStatus& node) {
  return node.overdue ? "overdue" : node.draining ? "draining" : "up";
}

std::string nodes_json(const std::vector<NodeStatus>& nodes) {
  messages::output::Nodes out;
  for (const NodeStatus& node : nodes) {
    auto& added = *out.add_nodes();
    added.set_name(valid_utf8(node.name));
    *added.mutable_started() = timestamp(node.started);
    added.set_id(valid_utf8(node.id));
    for (const std::string& label : node.labels) added.add_labels(valid_utf8(label));
    added.set_regions(static_cast<double>(node.regions));
    added.set_state(state_of_node(node));
    for (const HostedWork& work : node.hosts) {
      auto& hosted = *added.add_hosts();
      hosted.set_kind(work.kind);
      hosted.set_name(valid_utf8(work.name));
      hosted.set_held(static_cast<double>(work.held));
    }
  }
  return to_json(out);
}

std::string_view unit_held(std::string_view kind) {
  if (kind == "flow") return "shard";
  if (kind == "queue") return "message";
  return kind == "processor" ? "segment" : "run";
}

std::string nodes_table(const std::vector<NodeStatus>& nodes) {
  if (nodes.empty()) return "no nodes\n";
  std::vector<Row> rows{{"NODE", "STATE", "AGE", "LABELS", "REGIONS", "HOSTS", "HOLDS"}};
  for (const NodeStatus& node : nodes) {
    Row about{node.name, state_of_node(node),
              format_duration(std::max<Duration>(current_time() - node.started, Duration::zero())),
              fmt::to_string(fmt::join(node.labels, ",")), std::to_string(node.regions)};
    if (node.hosts.empty()) rows.push_back(about);
    for (const HostedWork& work : node.hosts) {
      Row& row = rows.emplace_back(std::exchange(about, Row(about.size())));
      row.insert(row.end(), {work.kind + ' ' + work.name, counted(work.held, unit_held(work.kind))});
    }
  }
  return format_table(std::move(rows));
}

}  // namespace

void add_nodes_verb(const Verb& weir) {
  weir.printing_verb("nodes", "List the nodes that are alive, with what each hosts and holds",
                     "--json | jq '.nodes[].name'",
                     [](const Common& common) {
                       const auto nodes =
                           Client{{.store = common.store, .create_store = false}}.nodes().get();
                       print(common.json ? nodes_json(nodes) : nodes_table(nodes));
                       return exit_code::completed;
                     })
      .with_watch();
}

}  // namespace weir::cli
