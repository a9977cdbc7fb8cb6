#include <fmt/format.h>

#include <weir/nodes.hpp>

#include "cli/cluster/cluster_verbs.hpp"
#include "cli/text.hpp"
#include "json/runs.hpp"

namespace weir::cli {
namespace {

std::string_view unit_held(std::string_view kind) {
  if (kind == "flow") return "shard";
  if (kind == "queue") return "message";
  return kind == "processor" ? "segment" : "run";
}

std::string nodes_table(const std::vector<NodeStatus>& nodes) {
  if (nodes.empty()) return "no nodes\n";
  std::vector<Row> rows{{"NODE", "STATE", "AGE", "LABELS", "REGIONS", "HOSTS", "HOLDS"}};
  for (const NodeStatus& node : nodes) {
    Row about{node.name, json::state_of(node),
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
                       const auto nodes = connect(common).nodes().get();
                       print(common.json ? json::line(json::of(nodes)) : nodes_table(nodes));
                       return exit_code::completed;
                     })
      .with_watch();
}

}  // namespace weir::cli
