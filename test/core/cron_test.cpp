#include <cmath>
#include <string>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <weir/error.hpp>
#include <weir/limits.hpp>

#include "core/schedule/timetable.hpp"

using namespace weir;
using namespace std::chrono_literals;

namespace {

using Times = std::vector<std::string>;

constexpr auto utc_format = "%Y-%m-%d %H:%M";

Time utc(const std::string& text) {
  Time time;
  BOOST_REQUIRE(cctz::parse(utc_format, text, cctz::utc_time_zone(), &time));
  return time;
}

Schedule by_cron(std::string expression, std::string zone = "UTC") {
  return {.name = "s", .cron = std::move(expression), .time_zone = std::move(zone)};
}

/// All times are in UTC.
void check_due(const Schedule& schedule, const std::string& after, const Times& expected) {
  const Timetable timetable{schedule};
  Times found;
  for (Time time = utc(after); found.size() < expected.size();) {
    time = timetable.next_after(time);
    found.push_back(cctz::format(utc_format, time, cctz::utc_time_zone()));
  }
  BOOST_TEST_INFO_SCOPE(schedule.cron);
  BOOST_TEST(found == expected, boost::test_tools::per_element());
}

void check_refused(const Schedule& schedule, std::string_view cause) {
  try {
    const Timetable timetable{schedule};
    BOOST_ERROR("accepted: " << timetable.rule());
  } catch (const InvalidArgument& error) {
    BOOST_TEST(std::string_view{error.what()}.contains(cause), error.what());
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cron)

// The first of January 2027 is a Friday.

BOOST_AUTO_TEST_CASE(fields_take_lists_ranges_and_steps) {
  check_due(by_cron("5,10-11 3 * * *"), "2027-01-01 03:05",
            {"2027-01-01 03:10", "2027-01-01 03:11", "2027-01-02 03:05"});
  check_due(by_cron("*/25 * * * *"), "2027-01-01 00:00",
            {"2027-01-01 00:25", "2027-01-01 00:50", "2027-01-01 01:00"});
  check_due(by_cron(" 0\t9-17/8  * * * "), "2027-01-01 00:00",
            {"2027-01-01 09:00", "2027-01-01 17:00", "2027-01-02 09:00"});
  check_due(by_cron("50/5 0 * * *"), "2027-01-01 00:00",
            {"2027-01-01 00:50", "2027-01-01 00:55", "2027-01-02 00:50"});
}

BOOST_AUTO_TEST_CASE(names_are_read_in_any_letter_case) {
  check_due(by_cron("0 0 1 Mar,DECEMBER *"), "2027-01-01 00:00", {"2027-03-01 00:00", "2027-12-01 00:00"});
  check_due(by_cron("0 0 * * SAT-sun"), "2027-01-01 00:00",
            {"2027-01-02 00:00", "2027-01-03 00:00", "2027-01-09 00:00"});
  for (const char* sunday : {"0 0 * * 0", "0 0 * * 7", "0 0 * * Sunday", "@Weekly"}) {
    check_due(by_cron(sunday), "2027-01-01 00:00", {"2027-01-03 00:00", "2027-01-10 00:00"});
  }
}

BOOST_AUTO_TEST_CASE(shorthands_stand_for_expressions) {
  check_due(by_cron("@hourly"), "2027-01-05 10:30", {"2027-01-05 11:00"});
  check_due(by_cron("@daily"), "2027-01-05 10:30", {"2027-01-06 00:00"});
  check_due(by_cron("@midnight"), "2027-01-05 10:30", {"2027-01-06 00:00"});
  check_due(by_cron("@monthly"), "2027-01-05 10:30", {"2027-02-01 00:00"});
  check_due(by_cron("@yearly"), "2027-01-05 10:30", {"2028-01-01 00:00"});
  check_due(by_cron("@annually"), "2027-01-05 10:30", {"2028-01-01 00:00"});
}

BOOST_AUTO_TEST_CASE(a_day_matches_either_field_unless_one_begins_with_a_star) {
  check_due(by_cron("0 0 5 * mon"), "2027-01-01 00:00",
            {"2027-01-04 00:00", "2027-01-05 00:00", "2027-01-11 00:00"});
  check_due(by_cron("0 0 */2 * mon"), "2027-01-01 00:00", {"2027-01-11 00:00", "2027-01-25 00:00"});
}

BOOST_AUTO_TEST_CASE(rare_days_are_found) {
  check_due(by_cron("0 0 31 * *"), "2027-01-31 00:00", {"2027-03-31 00:00", "2027-05-31 00:00"});
  check_due(by_cron("0 0 29 2 *"), "2096-01-01 00:00", {"2096-02-29 00:00", "2104-02-29 00:00"});
  check_due(by_cron("0 0 29 2 */7"), "2027-01-01 00:00", {"2032-02-29 00:00", "2060-02-29 00:00"});
  check_due(by_cron("0 0 30 2 mon"), "2027-01-01 00:00", {"2027-02-01 00:00"});
}

BOOST_AUTO_TEST_CASE(a_bad_expression_is_refused_with_its_cause) {
  check_refused(by_cron("* * * *"), R"(schedule "s": cron expression "* * * *": it needs 5 fields)");
  check_refused(by_cron("0 * * * * *"), "and has 6");
  check_refused(by_cron("60 * * * *"), R"(the minute "60" is not a number from 0 to 59)");
  check_refused(by_cron("-1 * * * *"), R"(the minute "-1")");
  check_refused(by_cron("* 24 * * *"), R"(the hour "24")");
  check_refused(by_cron("* * 0 * *"), R"(the day of the month "0")");
  check_refused(by_cron("* * * janu *"), R"(the month "janu" is not a number from 1 to 12, or a name)");
  check_refused(by_cron("* * * * 8"), R"(the day of the week "8")");
  check_refused(by_cron("1,,2 * * * *"), R"(the minute "")");
  check_refused(by_cron("*/0 * * * *"), R"(the minute's step "0")");
  check_refused(by_cron("*/90 * * * *"), R"(the minute's step "90")");
  check_refused(by_cron("* 9-5 * * *"), "runs backwards");
  check_refused(by_cron("@reboot"), "none of @hourly");
  check_refused(by_cron("0 0 30 feb *"), "never fires");
  check_refused(by_cron("0 0 31 4,6 *"), "never fires");
}

BOOST_AUTO_TEST_CASE(a_bad_schedule_is_refused_with_its_cause) {
  check_refused({.every = 1s}, "name is empty");
  check_refused({.name = "s"}, "either `every` or `cron`");
  check_refused({.name = "s", .every = 1s, .cron = "@daily"}, "either `every` or `cron`");
  for (const Duration every :
       {Duration{-1s}, Duration{999us}, Duration{std::chrono::years{10} + 1s}, Duration{NAN}}) {
    check_refused({.name = "s", .every = every}, "between 1 ms and 10 years");
  }
  for (const char* zone : {"Mars/Olympus", "", "localtime", "/usr/share/zoneinfo/UTC", "Europe/../UTC"}) {
    check_refused(by_cron("@daily", zone), "time zone");
  }
}

BOOST_AUTO_TEST_CASE(a_run_id_is_the_name_and_the_due_time_and_must_fit) {
  const Time due = utc("2027-01-02 03:00");
  BOOST_TEST(Timetable{by_cron("@daily", "Asia/Tokyo")}.run_id(due) == "s@2027-01-02T03:00:00Z");
  const std::string longest(limits::name_size.most - 25, 'n');
  BOOST_TEST(Timetable({.name = longest, .every = 1ms}).run_id(due + 1ms).size() == limits::name_size.most);
  check_refused({.name = longest + 'n', .every = 1ms}, "name size");
}

BOOST_AUTO_TEST_CASE(an_interval_is_due_at_its_multiples) {
  check_due({.name = "s", .every = 15min}, "2027-01-01 00:07", {"2027-01-01 00:15", "2027-01-01 00:30"});
}

// New York goes from 02:00 to 03:00 at 07:00 UTC on 14 March 2027, and from 02:00 to 01:00 at 06:00 UTC on
// 7 November.

BOOST_AUTO_TEST_CASE(a_skipped_local_time_is_due_once_at_the_change) {
  check_due(by_cron("30 2 * * *", "America/New_York"), "2027-03-13 00:00",
            {"2027-03-13 07:30", "2027-03-14 07:00", "2027-03-15 06:30"});
  check_due(by_cron("*/30 * * * *", "America/New_York"), "2027-03-14 06:00",
            {"2027-03-14 06:30", "2027-03-14 07:00", "2027-03-14 07:30"});
}

BOOST_AUTO_TEST_CASE(a_repeated_local_time_is_due_once) {
  const Schedule schedule = by_cron("30 1 * * *", "America/New_York");
  check_due(schedule, "2027-11-07 00:00", {"2027-11-07 05:30", "2027-11-08 06:30"});
  check_due(schedule, "2027-11-07 06:10", {"2027-11-08 06:30"});
}

BOOST_AUTO_TEST_CASE(the_latest_due_time_is_the_one_that_stepping_reaches) {
  for (const Schedule& schedule :
       {by_cron("7,8 */5 * * *", "America/New_York"), Schedule{.name = "s", .every = 37min}}) {
    const Timetable timetable{schedule};
    const Time first = timetable.next_after(utc("2027-11-05 00:00"));
    Time stepped = first;
    for (Time now = first; now < first + 100h; now += 11min) {
      while (timetable.next_after(stepped) <= now) stepped = timetable.next_after(stepped);
      BOOST_REQUIRE(timetable.latest(first, now) == stepped);
    }
  }
  const Time end = utc("2047-01-01 00:00");
  BOOST_CHECK(Timetable({.name = "s", .every = 1ms}).latest(utc("2027-01-01 00:00"), end) == end);
}

BOOST_AUTO_TEST_SUITE_END()
