#pragma once

#include "cli/command_line.hpp"

namespace weir::cli {

// Each adds the verbs of one kind of work.

void add_pipeline_verbs(const Verb& weir);
void add_flow_verbs(const Verb& weir);
void add_queue_verbs(const Verb& weir);
void add_log_verbs(const Verb& weir);
void add_processor_verbs(const Verb& weir);
void add_job_verbs(const Verb& weir);
void add_cluster_verbs(const Verb& weir);

}  // namespace weir::cli
