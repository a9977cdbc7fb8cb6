#include "cli/commands.hpp"

#include "cli/cluster/cluster_verbs.hpp"

namespace weir::cli {

void add_cluster_verbs(const Verb& weir) {
  add_node_verb(weir);
  add_start_verb(weir);
  add_nodes_verb(weir);
  add_store_verb(weir);
  add_serve_verb(weir);
}

}  // namespace weir::cli
