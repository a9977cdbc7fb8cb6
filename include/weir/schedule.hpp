#pragma once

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

}  // namespace weir
