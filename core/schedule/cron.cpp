#include "core/schedule/cron.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/detail/text.hpp>

#include "core/names.hpp"

namespace weir {
namespace cron_syntax {
namespace {

struct Field {
  std::string_view what;
  std::size_t least;
  std::size_t most;
  /// Of the values from `least` up.
  std::span<const std::string_view> names = {};
};

constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{"sunday",   "monday", "tuesday", "wednesday",
                                                        "thursday", "friday", "saturday"};
constexpr std::size_t sunday = 7;

constexpr Field minute{"minute", 0, 59};
constexpr Field hour{"hour", 0, 23};
constexpr Field day{"day of the month", 1, 31};
constexpr Field month{"month", 1, 12, month_names};
constexpr Field weekday{"day of the week", 0, sunday, weekday_names};

std::string_view expand(std::string_view shorthand) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> known{{{"@hourly", "0 * * * *"},
                                                                                {"@daily", "0 0 * * *"},
                                                                                {"@midnight", "0 0 * * *"},
                                                                                {"@weekly", "0 0 * * 0"},
                                                                                {"@monthly", "0 0 1 * *"},
                                                                                {"@yearly", "0 0 1 1 *"},
                                                                                {"@annually", "0 0 1 1 *"}}};
  for (const auto& [name, expression] : known) {
    if (name == shorthand) return expression;
  }
  throw InvalidArgument{"it is none of @hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually"};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  }
  return parts;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> parts = split(text, " \t\r\n");
  std::erase(parts, "");
  return parts;
}

std::size_t read_value(std::string_view text, const Field& field) {
  for (std::size_t index = 0; index < field.names.size(); ++index) {
    if (text == field.names[index] || text == field.names[index].substr(0, 3)) return field.least + index;
  }
  const auto value = detail::parse_number<std::size_t>(text);
  if (value >= field.least && value <= field.most) return *value;
  throw InvalidArgument{fmt::format(R"(the {} "{}" is not a number from {} to {}{})", field.what, text,
                                    field.least, field.most, field.names.empty() ? "" : ", or a name")};
}

std::pair<std::size_t, std::size_t> read_range(std::string_view text, const Field& field, bool has_step) {
  if (text == "*") return {field.least, field.most};
  const std::size_t dash = text.find('-', 1);
  const std::size_t first = read_value(text.substr(0, dash), field);
  if (dash == std::string_view::npos) return {first, has_step ? field.most : first};
  const std::size_t last = read_value(text.substr(dash + 1), field);
  if (first <= last) return {first, last};
  if (&field == &weekday && last == 0) return {first, sunday};
  throw InvalidArgument{fmt::format(R"(the range "{}" of the {} runs backwards)", text, field.what)};
}

Cron::Values read_field(std::string_view text, const Field& field) {
  Cron::Values values;
  for (const std::string_view item : split(text, ",")) {
    const std::size_t slash = item.find('/');
    const bool has_step = slash != std::string_view::npos;
    const std::size_t step =
        has_step ? read_value(item.substr(slash + 1), {fmt::format("{}'s step", field.what), 1, field.most})
                 : 1;
    const auto [first, last] = read_range(item.substr(0, slash), field, has_step);
    for (std::size_t value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

bool has(const Cron::Values& values, int value) { return values[static_cast<std::size_t>(value)]; }

}  // namespace
}  // namespace cron_syntax

Cron::Cron(std::string_view expression) {
  check_name(expression, "the cron expression");
  try {
    parse(detail::lower_case(expression));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument{fmt::format(R"(cron expression "{}": {})", expression, error.what())};
  }
}

void Cron::parse(std::string_view expression) {
  using namespace cron_syntax;
  std::vector<std::string_view> fields = words(expression);
  if (fields.size() == 1 && fields[0].starts_with('@')) fields = words(expand(fields[0]));
  if (fields.size() != 5) {
    throw InvalidArgument{
        fmt::format("it needs 5 fields (minute, hour, day of the month, month, day of the week), and has {}",
                    fields.size())};
  }
  minutes_ = read_field(fields[0], minute);
  hours_ = read_field(fields[1], hour);
  days_ = read_field(fields[2], day);
  months_ = read_field(fields[3], month);
  weekdays_ = read_field(fields[4], weekday);
  if (weekdays_[0]) weekdays_.set(sunday);
  either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');

  // In these 28 years every date falls on every day of the week.
  for (cctz::civil_day date{2000}; date.year() < 2028; ++date) {
    if (names(date)) return;
  }
  throw InvalidArgument{"it never fires, as none of its months has such a day"};
}

bool Cron::names(cctz::civil_day day) const {
  using cron_syntax::has;
  if (!has(months_, day.month())) return false;
  const bool by_date = has(days_, day.day());
  const bool by_weekday = has(weekdays_, static_cast<int>(cctz::get_weekday(day)) + 1);
  return either_day_ ? by_date || by_weekday : by_date && by_weekday;
}

cctz::civil_minute Cron::next_after(cctz::civil_minute minute) const {
  using cron_syntax::has;
  for (++minute;;) {
    if (!names(cctz::civil_day{minute})) {
      minute = cctz::civil_day{minute} + 1;
    } else if (!has(hours_, minute.hour())) {
      minute = cctz::civil_hour{minute} + 1;
    } else if (!has(minutes_, minute.minute())) {
      ++minute;
    } else {
      return minute;
    }
  }
}

}  // namespace weir
