#pragma once

// What any process can ask of a job's instance. Each is a guarded commit, and needs no owner. They fail as
// the methods of JobInstance do.

#include <cstdint>
#include <optional>
#include <string>

#include "persistence/job/job_queries.hpp"

namespace weir::job {

Future<std::uint64_t> submit_start(StorePtr store, RunLayout layout, std::string job, Params parameters);
Future<std::uint64_t> submit_restart(StorePtr store, RunLayout layout, Params parameters,
                                     std::optional<std::uint64_t> execution);
Future<void> request_stop(StorePtr store, RunLayout layout);
Future<void> abandon_execution(StorePtr store, RunLayout layout, std::optional<std::uint64_t> execution);
/// In steps that are safe to repeat.
Future<void> remove_instance(StorePtr store, RunLayout layout);

}  // namespace weir::job
