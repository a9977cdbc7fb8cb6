#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <cctz/time_zone.h>

#include <weir/schedule.hpp>

#include "core/schedule/cron.hpp"

namespace weir {

/// The due times of a valid schedule. An interval's are its multiples, counted from 1970 in UTC. A local time
/// that a change of the clocks skips is due at the change, and one that it repeats is due the first time.
class Timetable {
 public:
  /// Throws InvalidArgument for a schedule that is not valid. It may read the zone's file.
  explicit Timetable(const Schedule& schedule);

  /// Timetables with the same rule have the same due times.
  const std::string& rule() const { return rule_; }

  Time next_after(Time time) const;
  /// The latest due time up to `now`, given one that is no later.
  Time latest(Time due, Time now) const;

  /// Such as "nightly@2027-01-02T03:00:00Z".
  std::string run_id(Time due) const;

 private:
  void read(const Schedule& schedule);

  std::string name_;
  std::string rule_;
  std::chrono::milliseconds every_ = {};
  std::optional<Cron> cron_;
  cctz::time_zone zone_;
};

}  // namespace weir
