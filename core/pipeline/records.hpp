#pragma once

// A run as it is stored, and the conversions between that and the public types.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <weir/graph.hpp>
#include <weir/status.hpp>

#include "core/stored_time.hpp"
#include "messages/run.pb.h"

namespace weir {

/// The figures of a task that only rise, but for the custom ones.
inline constexpr std::array task_counters{&TaskMetrics::workers_started, &TaskMetrics::workers_completed,
                                          &TaskMetrics::workers_stopped, &TaskMetrics::workers_failed,
                                          &TaskMetrics::consumed,        &TaskMetrics::produced,
                                          &TaskMetrics::waits,           &TaskMetrics::stalls};

/// All of a run but its history and inbox.
struct StoredRun {
  /// Absent for an id that was never used.
  std::optional<messages::RunHeader> header = {};
  messages::RunSetup setup = {};
  std::unordered_map<TaskId, messages::TaskRecord> tasks = {};
  std::unordered_map<TaskId, messages::Checkpoint> checkpoints = {};
  messages::Timers timers = {};
  std::string controller = {};
};

/// The records that one commit replaces. A task or checkpoint without a value is erased.
struct RunUpdate {
  /// Set whenever anything else is.
  std::optional<messages::RunHeader> header = {};
  std::optional<messages::RunSetup> setup = {};
  std::map<TaskId, std::optional<messages::TaskRecord>> tasks = {};
  std::map<TaskId, std::optional<messages::Checkpoint>> checkpoints = {};
  std::optional<messages::Timers> timers = {};
  std::optional<std::string> controller = {};
  std::vector<messages::HistoryEntry> history = {};

  /// Becomes the one update that has the effect of this and then `next`.
  void add(RunUpdate next);
};

/// Numbers an entry and counts it in the header.
messages::HistoryEntry next_history_entry(messages::RunHeader& header, HistoryEntry entry);

inline messages::State to_stored(State state) { return static_cast<messages::State>(state); }
messages::HistoryEntry to_stored(HistoryEntry entry);
/// The same in bytes.
std::string encode(HistoryEntry entry);
messages::Failure to_stored(const Failure& failure);
messages::TaskFigures to_stored(const TaskMetrics& metrics);
messages::RunSetup::Shape shape_of(const TaskInfo& task);
/// Throws LimitExceeded.
messages::RunSetup to_stored(const Params& params);

/// Throws DecodeError for a state that this version does not know.
State from_stored(messages::State state);
Failure from_stored(const messages::Failure& failure);
HistoryEntry from_stored(const messages::HistoryEntry& entry);
TaskMetrics from_stored(const messages::TaskFigures& figures);
/// Of the task at that index. Throws DecodeError.
TaskShape shape_of(const messages::RunSetup& setup, int task);
Params params_of(const messages::RunSetup& setup);
Outcome outcome_of(const messages::RunHeader& header);
RunSummary summary_of(const std::string& id, const messages::RunHeader& header);
TaskStatus status_of(const TaskId& task, const messages::TaskRecord& record);

}  // namespace weir
