#include "controllers/schedule/schedule_controller.hpp"

#include <algorithm>

#include "core/pipeline/records.hpp"

namespace weir {
namespace {

/// For a wait on another node or on a run, whose end nothing announces to the schedule.
ScheduleDecision look_again_soon(const ScheduleView& view) {
  return {.look_at = view.now + std::chrono::seconds{1}};
}

}  // namespace

ScheduleController::ScheduleController(Schedule schedule, messages::ScheduleTarget target, Duration patience)
    : schedule_{std::move(schedule)},
      timetable_{schedule_},
      target_{std::move(target)},
      patience_{patience} {}

ScheduleDecision ScheduleController::decide(const ScheduleView& view) {
  const bool rules = view.record.rule() == timetable_.rule();
  has_ruled_ = has_ruled_ || rules;
  if (view.record.last().claimed_until() != 0) return follow_claim(view);
  if (!rules) return change_rule(view);
  const Time due = time_of(view.record.next_due());
  if (view.now < due) return {.look_at = due};
  return take_due_time(view);
}

messages::ScheduleRecord ScheduleController::started(messages::ScheduleRecord record) {
  record.mutable_last()->clear_claimed_until();
  return record;
}

ScheduleDecision ScheduleController::follow_claim(const ScheduleView& view) const {
  if (view.last_run != ScheduleView::LastRun::absent) return {.record = started(view.record)};
  if (view.now < time_of(view.record.last().claimed_until())) return look_again_soon(view);
  return claim(view.record, view.now);
}

/// The rule that came last holds, from when it came. An older one returns only if nobody serves that.
ScheduleDecision ScheduleController::change_rule(const ScheduleView& view) const {
  Time from = view.now;
  if (has_ruled_ && !view.record.rule().empty()) {
    const Time due = time_of(view.record.next_due());
    if (const Time overdue = later(due, patience_); view.now < overdue) return {.look_at = overdue};
    from = due - Time::duration{1};
  }
  messages::ScheduleRecord record = view.record;
  record.set_rule(timetable_.rule());
  *record.mutable_target() = target_;
  record.set_next_due(to_stored(timetable_.next_after(std::max(from, time_of(record.last().due())))));
  return {.record = std::move(record)};
}

ScheduleDecision ScheduleController::take_due_time(const ScheduleView& view) const {
  messages::ScheduleRecord record = view.record;
  const Time earliest = time_of(record.next_due());
  if (!schedule_.overlap && view.last_run == ScheduleView::LastRun::open) {
    // A time that had passed before the open run began was missed, and waits for its turn.
    if (schedule_.catch_up && record.next_due() <= record.last().decided()) return look_again_soon(view);
    record.set_next_due(to_stored(timetable_.next_after(view.now)));
    return {.record = std::move(record)};
  }
  const Time due = schedule_.catch_up ? earliest : timetable_.latest(earliest, view.now);
  record.set_next_due(to_stored(timetable_.next_after(due)));
  record.mutable_last()->set_id(timetable_.run_id(due));
  record.mutable_last()->set_due(to_stored(due));
  return claim(std::move(record), view.now);
}

ScheduleDecision ScheduleController::claim(messages::ScheduleRecord record, Time now) const {
  messages::ScheduledRun& run = *record.mutable_last();
  *record.mutable_target() = *run.mutable_target() = target_;
  run.set_decided(to_stored(now));
  run.set_claimed_until(to_stored(later(now, patience_)));
  return {.record = std::move(record), .starts = true};
}

}  // namespace weir
