#include "core/schedule/timetable.hpp"

#include <fmt/core.h>

#include "core/names.hpp"

namespace weir {
namespace {

cctz::time_zone load_zone(const std::string& name) {
  // cctz would also take a path, or the machine's own zone, which need not be the same on every node.
  const bool is_name =
      !name.starts_with('/') && name.find_first_of(".:") == std::string::npos && name != "localtime";
  cctz::time_zone zone;
  if (is_name && cctz::load_time_zone(name, &zone)) return zone;
  throw InvalidArgument{fmt::format(R"(the time zone "{}" is not in this machine's IANA database)", name)};
}

}  // namespace

Timetable::Timetable(const Schedule& schedule) : name_{schedule.name} {
  check_name(name_, "the schedule's name");
  limits::name_size.check(run_id(Time{std::chrono::milliseconds{1}}).size(),
                          "the schedule's name with a due time");
  try {
    read(schedule);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format(R"(schedule "{}": {})", name_, error.what())};
  }
}

void Timetable::read(const Schedule& schedule) {
  if ((schedule.every == Duration::zero()) == schedule.cron.empty()) {
    throw InvalidArgument{"give either `every` or `cron`"};
  }
  zone_ = load_zone(schedule.time_zone);
  if (!schedule.cron.empty()) {
    cron_.emplace(schedule.cron);
    rule_ = fmt::format("{} in {}", schedule.cron, schedule.time_zone);
    return;
  }
  // On the count, since chrono's >= holds for a NaN.
  if (!(schedule.every.count() >= 0.001) || schedule.every > std::chrono::years{10}) {
    throw InvalidArgument{"`every` must be between 1 ms and 10 years"};
  }
  every_ = std::chrono::round<std::chrono::milliseconds>(schedule.every);
  rule_ = fmt::format("every {} ms", every_.count());
}

Time Timetable::next_after(Time time) const {
  if (!cron_) return time - time.time_since_epoch() % every_ + every_;
  for (cctz::civil_minute local{cctz::convert(time, zone_)};;) {
    local = cron_->next_after(local);
    // In the second pass of a repeated hour, this is in the first.
    if (const Time due = cctz::convert(local, zone_); due > time) return due;
  }
}

Time Timetable::latest(Time due, Time now) const {
  // By bisection, since downtime may have passed over millions. Nothing is due after `end`, up to `now`.
  for (Time end = now; next_after(due) <= end;) {
    const Time middle = due + (end - due) / 2;
    if (const Time next = next_after(middle); next <= end) {
      due = next;
    } else {
      end = middle;
    }
  }
  return due;
}

std::string Timetable::run_id(Time due) const {
  return name_ + cctz::format("@%Y-%m-%dT%H:%M:%E*SZ", due, cctz::utc_time_zone());
}

}  // namespace weir
