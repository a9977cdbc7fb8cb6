#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/status.hpp>

namespace weir {

/// The runtime's word on a job or step. No exit status changes it.
enum class BatchStatus { starting, started, stopping, completed, failed, stopped, abandoned };

/// In capitals, such as "COMPLETED".
std::string_view to_string(BatchStatus status);

constexpr bool has_ended(BatchStatus status) { return status >= BatchStatus::completed; }

/// They start at zero in each execution. Skips count errors, not items.
struct StepMetrics {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  std::uint64_t filtered = 0;
  std::uint64_t commits = 0;
  std::uint64_t rollbacks = 0;
  std::uint64_t read_skips = 0;
  std::uint64_t process_skips = 0;
  std::uint64_t write_skips = 0;

  bool operator==(const StepMetrics&) const = default;
};

/// One attempt at a step. While it runs, this is as of its last checkpoint.
struct StepExecution {
  std::uint64_t id = 0;
  std::string name = {};
  BatchStatus batch_status = BatchStatus::started;
  /// Empty while it is unset.
  std::string exit_status = {};
  Time started = {};
  std::optional<Time> ended = {};
  /// For a partitioned step, the partitions' sums.
  StepMetrics metrics = {};
  std::optional<std::string> persistent_data = {};
  std::optional<Failure> failure = {};
};

/// The start of a job's instance, or one of its restarts.
struct JobExecution {
  std::uint64_t id = 0;
  std::uint64_t instance_id = 0;
  std::string job = {};
  BatchStatus batch_status = BatchStatus::starting;
  /// Empty until it has ended.
  std::string exit_status = {};
  Params params = {};
  Time created = {};
  std::optional<Time> started = {};
  std::optional<Time> ended = {};
  std::optional<Failure> failure = {};
  /// In the order that they started. A step that was passed over has none.
  std::vector<StepExecution> steps = {};
};

struct JobQuery {
  /// Every job's instances, if this is empty.
  std::string name = {};
  std::optional<State> state = {};
  std::size_t limit = 50;
  /// A page's `next`.
  std::string page = {};
};

}  // namespace weir
