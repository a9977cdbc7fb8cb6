#pragma once

#include "cli/command_line.hpp"

namespace weir::cli {

void add_node_verb(const Verb& weir);
void add_start_verb(const Verb& weir);
void add_nodes_verb(const Verb& weir);
void add_store_verb(const Verb& weir);
void add_serve_verb(const Verb& weir);

}  // namespace weir::cli
