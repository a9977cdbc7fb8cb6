#pragma once

#include <optional>
#include <string>

#include <weir/time.hpp>

namespace weir {

/// When to start runs. Give either `every` or `cron`.
struct Schedule {
  /// It is stored, and begins the ids of the runs.
  std::string name = {};
  Duration every = {};
  /// Minute, hour, day of the month, month and day of the week.
  std::string cron = {};
  /// A name from the IANA database.
  std::string time_zone = "UTC";
  /// Starts a run even while the previous one is open, where otherwise that time is skipped.
  bool overlap = false;
  /// After downtime, starts a run for every time that was missed, and not only for the latest.
  bool catch_up = false;
};

/// A schedule as it is stored. One that no process serves any more stays, and its `next_due` passes.
struct ScheduleStatus {
  std::string name = {};
  /// Such as "every 60000 ms" or "0 3 * * * in UTC".
  std::string rule = {};
  /// The pipeline, job or flow type that it starts.
  std::string target = {};
  bool starts_flows = false;
  Time next_due = {};
  /// The last run that it started, if any.
  std::string last_id = {};
  std::optional<Time> last_due = {};
};

}  // namespace weir
