#pragma once

#include <optional>

#include <weir/schedule.hpp>

#include "core/schedule/timetable.hpp"
#include "messages/schedule.pb.h"

namespace weir {

/// What a node finds in the store when it looks at a schedule.
struct ScheduleView {
  enum class LastRun { absent, open, closed };

  /// Empty if there is none.
  messages::ScheduleRecord record = {};
  LastRun last_run = LastRun::absent;
  Time now = {};
};

/// Either a record to store, unless the stored one has changed, and then to look again; or a time to look.
struct ScheduleDecision {
  std::optional<messages::ScheduleRecord> record = {};
  /// Whether the node that stores the record is to start its last run.
  bool starts = false;
  Time look_at = {};
};

/// One node's decisions about a schedule that any number of nodes have.
///
/// A run and the record are in different scopes, so a due time takes three commits: a claim in the record,
/// the start, and the claim's removal. If a claim runs out and its run does not exist, any node takes it
/// over. The run's id comes from the due time, so a start that is repeated starts nothing.
class ScheduleController {
 public:
  /// `patience` is how long another node is given to do its part. Throws InvalidArgument for a schedule that
  /// is not valid.
  ScheduleController(Schedule schedule, messages::ScheduleTarget target, Duration patience);

  const std::string& name() const { return schedule_.name; }

  ScheduleDecision decide(const ScheduleView& view);

  /// The record once its last run is known to have started.
  static messages::ScheduleRecord started(messages::ScheduleRecord record);

 private:
  ScheduleDecision follow_claim(const ScheduleView& view) const;
  ScheduleDecision change_rule(const ScheduleView& view) const;
  ScheduleDecision take_due_time(const ScheduleView& view) const;
  ScheduleDecision claim(messages::ScheduleRecord record, Time now) const;

  Schedule schedule_;
  Timetable timetable_;
  messages::ScheduleTarget target_;
  Duration patience_;
  /// Whether the record has had this node's rule, so that any other is a newer one.
  bool has_ruled_ = false;
};

}  // namespace weir
