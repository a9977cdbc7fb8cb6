#pragma once

#include <future>

#include "actors/job/artifacts.hpp"

namespace weir::job {

/// What a partition tells the step's thread: its progress, with what it has collected and perhaps its end.
struct PartitionReport {
  std::uint32_t partition = 0;
  std::optional<std::string> collected = {};
  messages::StepProgress progress = {};
  std::optional<BatchStatus> end = {};
  std::optional<Failure> failure = {};
  std::promise<void> handled = {};
};

/// All that running one partition takes, on any node.
struct PartitionWork {
  detail::JobScope job;
  std::uint64_t step_id = 0;
  std::uint32_t partition = 0;
  Params properties = {};
  messages::StepProgress progress = {};
};

/// Runs a partition on this thread, and gives its end. `send` returns once a report has been handled.
PartitionReport run_partition(const StepSite& site, PartitionWork own,
                              const std::function<void(PartitionReport)>& send);

/// Runs the partitions of a step that have not completed, each on a thread of its own, with the mapper,
/// analyzer and reducer on this one. It keeps the record up to date, and tells the trial of every failure.
void run_partitions(const StepSite& site, const Workshop& workshop, messages::StepRecord& record,
                    Trial& trial);

}  // namespace weir::job
