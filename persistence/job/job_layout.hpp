#pragma once

// Where a job lies in the store. This is part of the stored format.
//
// An instance is a run, whose header names its executions. Each execution has a record beside that header,
// and a flow of a type of its own, so that whoever owns the run can serve that flow and no other.

#include <cstdint>
#include <optional>
#include <string>

#include "core/job/instance.hpp"
#include "persistence/pipeline/run_layout.hpp"

namespace weir::job {

// In each scope of runs.

inline std::string execution_record(std::uint64_t execution) {
  return "execution:" + std::to_string(execution);
}
inline std::string outline_record(const std::string& run) { return "outline:" + run; }
/// An index of the jobs' names.
inline constexpr const char* names_index = "jobs";
/// An index of runs by time of creation: one job's or, without a name, all jobs'.
inline std::string instances_index(const std::string& job) { return "instances:" + job; }

/// The type of an execution's flow, whose id is the run's.
inline std::string flow_type(std::uint64_t execution) { return "job/" + std::to_string(execution); }

/// A random id below 2^46. It names the run's scope, where a guard can therefore make sure that it is unique.
std::uint64_t new_execution_id(const std::string& run);

/// The commit that stores an update.
store::Commit commit_of(const RunLayout& layout, const InstanceUpdate& update);

}  // namespace weir::job
